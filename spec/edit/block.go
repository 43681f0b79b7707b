package edit

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// documentMarker separates the documents of a YAML file when it starts a line.
const documentMarker = "---"

// rewriteBlock makes the edits to a YAML collection that is laid out by indentation.
func (w *rewriter) rewriteBlock(s *span, want *document.Node, edits []memberEdit) {
	if len(want.Children) == 0 {
		// A block cannot be empty, so it becomes {} or [].
		w.markAnchorsRemoved(s)
		brackets := w.style.inline(want)
		isRoot := s.afterIndicator == 0
		if isRoot {
			// The root has no key after which to write the brackets, so they replace its first member.
			w.replace(s.body, w.lineEnd(s.children[0].end), brackets)
			edits = edits[1:]
		} else {
			w.replace(s.afterIndicator, max(s.afterIndicator, w.propertiesEnd(s)), " "+brackets)
		}
	}

	// previous is the latest member of the original text, whether it is kept or removed.
	var previous *span
	for _, edit := range edits {
		switch {
		case edit.isAdded():
			w.addBlockMember(s, previous, want.Kind, edit.want)
			continue
		case edit.isRemoved():
			w.removeBlockMember(s, edit.span)
		default:
			w.rewriteValue(edit.span, s, edit.old, edit.want)
		}
		previous = edit.span
	}
}

// addBlockMember writes a new member on the lines after previous, or in first place if previous is nil.
func (w *rewriter) addBlockMember(block, previous *span, kind document.Kind, member *document.Node) {
	indent := strings.Repeat(" ", w.column(block.body))
	text := w.style.blockMember(kind, member, indent)
	if previous == nil {
		w.insert(block.body, text+w.style.newline+indent)
		return
	}
	w.insert(w.lineEnd(previous.end), w.style.newline+indent+text)
}

// removeBlockMember deletes a member of a block, with the comment on its last line.
func (w *rewriter) removeBlockMember(block, member *span) {
	w.markAnchorsRemoved(member)
	start := member.memberStart
	end := w.lineEnd(member.end)
	switch {
	case w.startsLine(start) && w.lineStart(start) > 0:
		w.remove(w.previousLineEnd(start), end)
	case member.end < block.end:
		// The member starts the file or follows a dash, so the next member moves up to its place.
		w.remove(start, w.skipAny(end, whitespace))
	default:
		w.remove(start, end)
	}
}

// replaceYAMLRoot writes a new value for a whole document.
func (w *rewriter) replaceYAMLRoot(root *span, want *document.Node) {
	text := w.style.blockValue(want, "")
	if w.column(root.start) > 0 {
		text = w.style.newline + text
	}
	if root.start == root.end {
		text += w.style.newline
	}
	w.replace(root.start, root.end, text)
}

// replaceInBlock writes a new value for a member of a block. A comment after a scalar stays on its line.
func (w *rewriter) replaceInBlock(s, parent *span, want *document.Node) {
	indent := strings.Repeat(" ", w.column(s.memberStart))
	fitsOneLine := w.style.fitsOneLine(want)
	hasInlineValue := !s.isBlock && s.start < s.end
	switch {
	case fitsOneLine && hasInlineValue:
		w.replace(s.start, s.end, w.style.inline(want))
	case fitsOneLine || parent.node.Kind == yaml.SequenceNode:
		// The value begins right after the colon or dash.
		w.replace(s.afterIndicator, s.end, " "+w.style.blockValue(want, indent+listItemIndent))
	default:
		// The value goes on the lines below the key.
		indent += w.style.indentUnit
		w.remove(s.afterIndicator, s.end)
		w.insert(w.lineEnd(s.end), w.style.newline+indent+w.style.blockValue(want, indent))
	}
}

// removeYAMLDocument deletes a document from the marker before it up to the next marker.
// A first document without a marker leaves the comments above it, which may describe the whole file.
func (w *rewriter) removeYAMLDocument(root *span) {
	end := len(w.text)
	if index := strings.Index(w.text[root.end:], "\n"+documentMarker); index >= 0 {
		end = root.end + index + 1
	}
	// The added line break matches a marker on the first line, and makes the index that of the marker itself.
	if marker := strings.LastIndex("\n"+w.text[:root.start], "\n"+documentMarker); marker >= 0 {
		w.remove(marker, end)
		return
	}
	// The next document becomes the first, so its marker goes too, unless a value follows on that line.
	if w.endsLine(w.clamp(end + len(documentMarker))) {
		end = w.skipAny(w.lineEnd(end), lineBreaks)
	}
	w.remove(w.lineStart(root.start), end)
}
