package edit

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// The rewriter uses YAML's names for the two ways to write a list or an object. A flow collection is written in
// brackets, as every collection of JSON5 is. A block collection is laid out by indentation.

// span says where a member of a collection, or the root, is in the text. Its positions are byte offsets.
// In a YAML member they are placed like this:
//
//	key:  &anchor value
//	^   ^ ^       ^    ^
//	|   | start   body end
//	|   afterIndicator
//	memberStart
type span struct {
	key string
	// memberStart is the offset of the key, or of the dash of a list item, or otherwise of the value.
	memberStart int
	// start and end enclose the value, with any anchor and tag.
	start, end int
	// body is where the value begins after any anchor and tag.
	body     int
	children []*span

	// The remaining fields are set only for YAML.

	node *yaml.Node
	// afterIndicator is the offset just past the colon or dash. It is zero for the root.
	afterIndicator int
	// isBlock marks a value that is a block collection.
	isBlock bool
	// isMerge marks a member whose key is <<.
	isMerge bool
}

func (s *span) isAlias() bool { return s.node != nil && s.node.Kind == yaml.AliasNode }

// patch replaces the bytes from start to end of the original text.
type patch struct {
	start, end int
	text       string
}

// rewriter collects the patches that turn the text of one tree into the text of another.
type rewriter struct {
	// text is the original. It never changes, so every offset stays valid until result applies the patches.
	text    string
	style   style
	patches []patch
	// changedAnchors holds the anchored YAML values that are changed or removed.
	// Their aliases must keep the value that they had.
	changedAnchors map[*yaml.Node]bool
}

func rewriteJSON5(text string, old, want *document.Node) string {
	w := &rewriter{text: text}
	w.detectJSON5Style(old)
	switch {
	case old == nil:
		w.appendDocument(w.style.multiline(want, ""))
	case want == nil:
		w.remove(old.Start, old.End)
	default:
		w.rewriteValue(json5Span(old), nil, old, want)
	}
	return w.result()
}

func json5Span(n *document.Node) *span {
	s := &span{
		key:         n.Key,
		memberStart: n.KeyStart,
		start:       n.Start,
		end:         n.End,
		body:        n.Start,
	}
	for _, child := range n.Children {
		s.children = append(s.children, json5Span(child))
	}
	return s
}

// rewriteYAML turns the document at index from old into want.
func rewriteYAML(name, text string, index int, old, want *document.Node) (string, error) {
	w := &rewriter{
		text:           text,
		style:          defaultStyle(text),
		changedAnchors: map[*yaml.Node]bool{},
	}
	w.style.isYAML = true
	if old == nil {
		w.appendDocument(w.style.blockValue(want, ""))
		return w.result(), nil
	}

	roots, err := document.YAMLDocuments(name, text)
	if err != nil {
		return "", err
	}
	root := w.measureRoot(roots[index])
	w.detectYAMLIndent(root)
	if want == nil {
		w.removeYAMLDocument(root)
	} else {
		w.rewriteValue(root, nil, old, want)
	}
	return w.result(), nil
}

func (w *rewriter) replace(start, end int, text string) {
	w.patches = append(w.patches, patch{start: start, end: end, text: text})
}

func (w *rewriter) insert(offset int, text string) { w.replace(offset, offset, text) }

func (w *rewriter) remove(start, end int) { w.replace(start, end, "") }

// result returns the text with the patches applied. Patches may overlap, because two neighbouring removals may
// both cover the space between them.
func (w *rewriter) result() string {
	slices.SortStableFunc(w.patches, func(a, b patch) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	offset := 0
	for _, p := range w.patches {
		if offset < p.start {
			out.WriteString(w.text[offset:p.start])
		}
		out.WriteString(p.text)
		offset = max(offset, p.end)
	}
	out.WriteString(w.text[offset:])
	return out.String()
}

// appendDocument writes the first value of a file, below any comments.
func (w *rewriter) appendDocument(text string) {
	if !w.startsLine(len(w.text)) {
		text = w.style.newline + text
	}
	w.insert(len(w.text), text+w.style.newline)
}

// rewriteValue makes the text at s say want in place of old. parent is nil at the root.
// Where it can, it edits a collection member by member, which keeps the comments and layout of the rest.
func (w *rewriter) rewriteValue(s, parent *span, old, want *document.Node) {
	if !document.Equal(old, want) {
		w.markAnchorChanged(s)
	} else if !w.hasStaleAlias(s) {
		return
	}

	editInPlace := old.Kind == want.Kind && isCollection(want) && !s.isAlias()
	switch {
	case editInPlace && s.isBlock:
		// A nested block that follows a dash on the same line cannot be emptied by removing its lines.
		if len(want.Children) > 0 || parent == nil || w.startsLine(s.body) {
			w.rewriteBlock(s, want, w.diffMembers(s, old, want))
			return
		}
	case editInPlace:
		edits := w.diffMembers(s, old, want)
		if slices.ContainsFunc(edits, memberEdit.isKept) || w.hasComments(s) {
			w.rewriteFlow(s, want.Kind, edits)
			return
		}
	}
	w.replaceValue(s, parent, want)
}

// replaceValue writes want over the whole value at s.
func (w *rewriter) replaceValue(s, parent *span, want *document.Node) {
	w.markAnchorsRemoved(s)
	isRoot := parent == nil
	switch {
	case w.style.isYAML && isRoot:
		w.replaceYAMLRoot(s, want)
	case w.style.isYAML && parent.isBlock:
		w.replaceInBlock(s, parent, want)
	case !w.style.isYAML && (isRoot || w.startsLine(s.memberStart)):
		w.replace(s.start, s.end, w.style.multiline(want, w.indentAt(s.memberStart)))
	default:
		w.replace(s.start, s.end, w.style.inline(want))
	}
}
