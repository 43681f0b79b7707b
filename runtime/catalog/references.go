package catalog

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// pointers follows JSON pointers. It splits each object or array only once, however many references lead through it.
type pointers struct {
	// children holds the members or items of a value, by the address of its first byte.
	children map[*byte]map[string]jsontext.Value
}

// follow returns the value within root that a reference such as "#/$defs/a" names, or nil.
func (p *pointers) follow(root jsontext.Value, reference string) jsontext.Value {
	if reference == "#" || reference == "#/" {
		return root
	}
	path, isPointer := strings.CutPrefix(reference, "#/")
	if !isPointer {
		return nil
	}
	for token := range strings.SplitSeq(path, "/") {
		name, err := url.PathUnescape(token)
		if err != nil || root == nil {
			return nil
		}
		root = p.childrenOf(root)[jsontext.Pointer("/"+strings.ReplaceAll(name, "/", "~1")).LastToken()]
	}
	return root
}

func (p *pointers) childrenOf(value jsontext.Value) map[string]jsontext.Value {
	if known, cached := p.children[&value[0]]; cached {
		return known
	}
	children := map[string]jsontext.Value{}
	members, _ := wire.ParseObject(value)
	for _, member := range members {
		children[string(member.Name)] = member.Value
	}
	items, _ := wire.ParseArray(value)
	for i, item := range items {
		children[strconv.Itoa(i)] = item
	}
	if p.children == nil {
		p.children = map[*byte]map[string]jsontext.Value{}
	}
	p.children[&value[0]] = children
	return children
}

// resolveReference returns the document and the fragment, with its "#", that a $ref or an $id names within base.
// It returns false for one that is no URI.
func resolveReference(base, reference string) (document, fragment string, ok bool) {
	document, fragment, _ = strings.Cut(reference, "#")
	if _, err := url.PathUnescape(fragment); err != nil {
		return "", "", false
	}
	if document == "" {
		return base, "#" + fragment, true
	}
	baseURL, _ := url.Parse(base) // An earlier call has made it.
	resolved, err := baseURL.Parse(document)
	if err != nil {
		return "", "", false
	}
	// Validators take a URN apart, and fail on one that has no namespace.
	if namespace, rest, _ := strings.Cut(resolved.Opaque, ":"); resolved.Scheme == "urn" {
		if namespace == "" || rest == "" {
			return "", "", false
		}
	}
	resolved.Host = strings.ToLower(resolved.Host)
	return resolved.String(), "#" + fragment, true
}
