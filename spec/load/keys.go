package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// closed reports whether n is an object, and makes a fault of each key that is not known.
func (r *reader) closed(n *document.Node, known ...string) bool {
	if !r.object(n) {
		return false
	}
	for _, member := range n.Children {
		if !slices.Contains(known, member.Key) && !r.misspelt(member, known) {
			r.fail(member, "unknown key", "use one of: "+strings.Join(known, ", "))
		}
	}
	return true
}

// open reports whether n is an object. It may have keys that are not ours, but none that looks like a slip for one of ours.
func (r *reader) open(n *document.Node, known ...string) bool {
	if !r.object(n) {
		return false
	}
	for _, member := range n.Children {
		if !slices.Contains(known, member.Key) {
			r.misspelt(member, known)
		}
	}
	return true
}

// misspelt makes a fault of a key that is close to a known one.
func (r *reader) misspelt(member *document.Node, known []string) bool {
	index := slices.IndexFunc(known, func(key string) bool { return nearMiss(member.Key, key) })
	if index >= 0 {
		r.fail(member, fmt.Sprintf("unknown key, close to %q", known[index]), fmt.Sprintf("rename it to %q, or remove it", known[index]))
	}
	return index >= 0
}

// nearMiss reports whether written differs from key only by case, separators and a slip, or two in a long key.
func nearMiss(written, key string) bool {
	const longKey = 8
	slips := 1
	if len(key) >= longKey {
		slips = 2
	}
	return spec.WithinEditDistance(fold(written), fold(key), slips)
}

func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}
