package edit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

func rewriteYAML(name, text string, index int, old, want *document.Node) (string, error) {
	w := &rewriter{text: text, moved: map[*yaml.Node]bool{}}
	w.style = w.plainStyle()
	w.yaml = true
	if old == nil {
		w.appendDocument(w.blockValue(want, ""))
		return w.result(), nil
	}
	roots, err := document.YAMLDocuments(name, text)
	if err != nil {
		return "", err
	}
	root := w.measureRoot(roots[index])
	if i := slices.IndexFunc(root.children, func(s *span) bool { return s.block && s.node.Kind == yaml.MappingNode }); i >= 0 {
		w.unit = strings.Repeat(" ", max(1, w.column(root.children[i].body)-w.column(root.body)))
	}
	if want == nil {
		w.removeDocument(root)
	} else {
		w.value(root, nil, old, want)
	}
	return w.result(), nil
}

func (w *rewriter) column(offset int) int { return offset - w.lineStart(offset) }

// block carries out the steps on a collection that is laid out by indentation.
func (w *rewriter) block(s *span, want *document.Node, steps []step) {
	indent := strings.Repeat(" ", w.column(s.body))
	if len(want.Children) == 0 && s.lead == 0 {
		// An emptied root has no key after which to write its brackets.
		w.forget(s)
		w.replace(s.body, w.lineEnd(s.children[0].end), w.inline(want))
		steps = steps[1:]
	} else if len(want.Children) == 0 {
		w.forget(s)
		w.replace(s.lead, max(s.lead, w.propertiesEnd(s)), " "+w.inline(want))
	}
	var previous *span
	for _, step := range steps {
		switch {
		case step.span == nil && previous == nil:
			w.insert(s.body, w.blockMember(want.Kind, step.want, indent)+w.newline+indent)
			continue
		case step.span == nil:
			w.insert(w.lineEnd(previous.end), w.newline+indent+w.blockMember(want.Kind, step.want, indent))
			continue
		case step.want == nil:
			w.removeLines(step.span, s)
		default:
			w.value(step.span, s, step.old, step.want)
		}
		previous = step.span
	}
}

// removeLines deletes a member of a block, with the comment on its last line.
func (w *rewriter) removeLines(member, block *span) {
	w.forget(member)
	end := w.lineEnd(member.end)
	switch {
	case w.startsLine(member.first) && w.lineStart(member.first) > 0:
		w.replace(w.previousLineEnd(member.first), end, "")
	case member.end < block.end:
		// It starts the file or follows a dash, so what comes next moves up to its place.
		w.replace(member.first, w.past(end, whitespace), "")
	default:
		w.replace(member.first, end, "")
	}
}

// replaceInBlock writes a new value for the root or a member of a block. A comment after a scalar stays on its line.
func (w *rewriter) replaceInBlock(s, parent *span, want *document.Node) {
	if parent == nil {
		text := w.blockValue(want, "")
		if w.column(s.start) > 0 {
			text = w.newline + text
		}
		if s.start == s.end {
			text += w.newline
		}
		w.replace(s.start, s.end, text)
		return
	}
	indent := strings.Repeat(" ", w.column(s.first))
	switch {
	case w.short(want) && !s.block && s.start < s.end:
		w.replace(s.start, s.end, w.inline(want))
	case w.short(want) || parent.node.Kind == yaml.SequenceNode:
		w.replace(s.lead, s.end, " "+w.blockValue(want, indent+"  "))
	default:
		w.replace(s.lead, s.end, "")
		w.insert(w.lineEnd(s.end), w.newline+indent+w.unit+w.blockValue(want, indent+w.unit))
	}
}

// removeDocument deletes a document from the marker before it to the next one.
// The first document leaves the comments above it, which may speak for the whole file.
func (w *rewriter) removeDocument(root *span) {
	start, end := w.lineStart(root.start), len(w.text)
	if index := strings.Index(w.text[root.end:], "\n---"); index >= 0 {
		end = root.end + index + 1
	}
	if marker := strings.LastIndex("\n"+w.text[:root.start], "\n---"); marker >= 0 {
		start = marker
	} else if w.endsLine(min(end+len("---"), len(w.text))) {
		end = w.past(w.lineEnd(end), "\r\n")
	}
	w.replace(start, end, "")
}

// forget records that the anchors within s are gone.
func (w *rewriter) forget(s *span) {
	if s.node == nil {
		return
	}
	if s.node.Anchor != "" {
		w.moved[s.node] = true
	}
	for _, child := range s.children {
		w.forget(child)
	}
}

// stale reports whether s holds an alias of a value that changes or goes. An anchor
// comes before its aliases, so that value has been dealt with by now.
func (w *rewriter) stale(s *span) bool {
	return len(w.moved) > 0 && (w.moved[s.node.Alias] || slices.ContainsFunc(s.children, w.stale))
}

// inherited returns the keys that a << member supplies. It returns nil if the member
// has to go, because its source changes or it supplies a key that is not wanted.
func (w *rewriter) inherited(merge *span, want *document.Node) map[string]bool {
	keys := map[string]bool{}
	suppliedKeys(merge.node, keys)
	for key := range keys {
		if want.Get(key) == nil {
			return nil
		}
	}
	if w.stale(merge) || len(keys) == 0 {
		return nil
	}
	return keys
}

func suppliedKeys(n *yaml.Node, keys map[string]bool) {
	if n.Alias != nil {
		n = n.Alias
	}
	for i, child := range n.Content {
		switch {
		case n.Kind == yaml.SequenceNode:
			suppliedKeys(child, keys)
		case i%2 == 1:
		case child.Tag == "!!merge":
			suppliedKeys(n.Content[i+1], keys)
		default:
			keys[child.Value] = true
		}
	}
}
