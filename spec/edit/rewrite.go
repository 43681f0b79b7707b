package edit

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// span is where a member stands in the text, as byte offsets.
type span struct {
	key string
	// first is its key, its dash, or else its value. start and end enclose the value.
	first, start, end int
	children          []*span

	// The rest is for YAML. lead is just past the colon or dash, and body is past any anchor and tag.
	lead, body int
	// block marks a collection that is laid out by indentation.
	block bool
	// merge marks a << member.
	merge bool
	node  *yaml.Node
}

type patch struct {
	start, end int
	text       string
}

// rewriter gathers the patches that turn the text of one tree into that of another.
type rewriter struct {
	text string
	style
	patches []patch
	// moved holds the YAML anchors whose values change or go. Their aliases must keep the value that they had.
	moved map[*yaml.Node]bool
}

func (w *rewriter) replace(start, end int, text string) {
	w.patches = append(w.patches, patch{start, end, text})
}

func (w *rewriter) insert(at int, text string) { w.replace(at, at, text) }

// result applies the patches. Neighbouring removals may both claim the space between them.
func (w *rewriter) result() string {
	slices.SortStableFunc(w.patches, func(a, b patch) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	offset := 0
	for _, p := range w.patches {
		out.WriteString(w.text[offset:max(offset, p.start)])
		out.WriteString(p.text)
		offset = max(offset, p.end)
	}
	return out.String() + w.text[offset:]
}

// step is what becomes of one member: with no span it is new, and with no want it goes.
type step struct {
	span      *span
	old, want *document.Node
}

func (s step) kept() bool { return s.span != nil && s.want != nil }

// steps pairs the members of a collection with those that it should have, in the order of the result.
func (w *rewriter) steps(s *span, old, want *document.Node) []step {
	if old.Kind == document.Array {
		return listSteps(s.children, old.Children, want.Children)
	}
	had, wanted := byKey(old), byKey(want)
	var steps []step
	var inherited map[string]bool
	for _, member := range s.children {
		if !member.merge {
			key := member.key
			if wanted[key] == nil {
				key = w.respell(member, old, wanted)
			}
			steps = append(steps, step{member, had[member.key], wanted[key]})
			delete(wanted, key)
			continue
		}
		if inherited = w.inherited(member, want); inherited == nil {
			steps = append(steps, step{span: member})
		} else {
			steps = append(steps, step{member, old, old})
		}
	}
	for _, member := range want.Children {
		if wanted[member.Key] != nil && (!inherited[member.Key] || !document.Equal(had[member.Key], member)) {
			steps = append(steps, step{want: member})
		}
	}
	return steps
}

// respell renames a member that goes to our spelling of it, if that is new, so that it keeps its place and
// its comments. It returns the member's key from then on.
func (w *rewriter) respell(member *span, object *document.Node, wanted map[string]*document.Node) string {
	old, at := object.Get(member.key), w.past(member.first, `"'`)
	if old == nil || !strings.HasPrefix(w.text[at:], member.key) {
		return member.key
	}
	// Where one key becomes two, the last has its value.
	for _, ours := range slices.Backward(load.Respell(object.WithChildren([]*document.Node{old})).Children) {
		if wanted[ours.Key].Is(old.Kind) && object.Get(ours.Key) == nil {
			w.replace(at, at+len(member.key), ours.Key)
			return ours.Key
		}
	}
	return member.key
}

func byKey(object *document.Node) map[string]*document.Node {
	members := make(map[string]*document.Node, len(object.Children))
	for _, member := range object.Children {
		members[member.Key] = member
	}
	return members
}

func listSteps(spans []*span, old, want []*document.Node) (steps []step) {
	has := func(items []*document.Node, item *document.Node) bool {
		return slices.ContainsFunc(items, func(other *document.Node) bool { return document.Equal(item, other) })
	}
	for len(old)+len(want) > 0 {
		differ := len(old) > 0 && len(want) > 0 && !document.Equal(old[0], want[0])
		switch {
		case len(old) == 0, differ && len(want) > len(old) && has(want, old[0]):
			steps, want = append(steps, step{want: want[0]}), want[1:]
		case len(want) == 0, differ && len(old) > len(want) && has(old, want[0]):
			steps, spans, old = append(steps, step{span: spans[0]}), spans[1:], old[1:]
		default:
			steps, spans, old, want = append(steps, step{spans[0], old[0], want[0]}), spans[1:], old[1:], want[1:]
		}
	}
	return steps
}

// value makes the text at s say want in place of old. parent is nil at the root.
func (w *rewriter) value(s, parent *span, old, want *document.Node) {
	same := document.Equal(old, want)
	if same && !w.stale(s) {
		return
	}
	if !same && s.node != nil && s.node.Anchor != "" {
		w.moved[s.node] = true
	}
	collection := old.Kind == want.Kind && want.Kind >= document.Array && (s.node == nil || s.node.Kind != yaml.AliasNode)
	if collection && s.block && (len(want.Children) > 0 || parent == nil || w.startsLine(s.body)) {
		w.block(s, want, w.steps(s, old, want))
		return
	}
	if collection && !s.block {
		if steps := w.steps(s, old, want); slices.ContainsFunc(steps, step.kept) || w.commented(s) {
			w.flow(s, want.Kind, steps)
			return
		}
	}
	w.forget(s)
	if w.yaml && (parent == nil || parent.block) {
		w.replaceInBlock(s, parent, want)
	} else if parent == nil || w.startsLine(s.first) && !w.yaml {
		w.replace(s.start, s.end, w.spread(want, w.indentAt(s.first)))
	} else {
		w.replace(s.start, s.end, w.inline(want))
	}
}

func (w *rewriter) lineStart(offset int) int {
	return strings.LastIndexAny(w.text[:offset], "\r\n") + 1
}

// lineEnd returns the offset of the next line break, or of the end of the text.
func (w *rewriter) lineEnd(offset int) int {
	if index := strings.IndexAny(w.text[offset:], "\r\n"); index >= 0 {
		return offset + index
	}
	return len(w.text)
}

// previousLineEnd returns the offset of the line break before the line that holds offset.
func (w *rewriter) previousLineEnd(offset int) int {
	return len(strings.TrimSuffix(strings.TrimSuffix(w.text[:w.lineStart(offset)], "\n"), "\r"))
}

func (w *rewriter) startsLine(offset int) bool {
	before := strings.TrimRight(w.text[:offset], " \t")
	return before == "" || strings.HasSuffix(before, "\n") || strings.HasSuffix(before, "\r")
}

func (w *rewriter) indentAt(offset int) string {
	line := w.text[w.lineStart(offset):offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// past returns the first offset from offset on that holds none of the characters.
func (w *rewriter) past(offset int, characters string) int {
	return len(w.text) - len(strings.TrimLeft(w.text[offset:], characters))
}

// skip passes space and comments, up to limit.
func (w *rewriter) skip(offset, limit int) int {
	if !w.yaml {
		return document.SkipSpace(w.text[:limit], offset)
	}
	for offset = w.past(offset, whitespace); offset < limit && w.text[offset] == '#'; {
		offset = w.past(w.lineEnd(offset), whitespace)
	}
	return min(offset, limit)
}

// endsLine reports whether only space and comments follow offset on its line.
func (w *rewriter) endsLine(offset int) bool {
	end := w.lineEnd(offset)
	return w.skip(offset, end) == end
}
