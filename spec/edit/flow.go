package edit

import (
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// rewriteFlow makes the edits to a collection in brackets. It has a trailing comma afterwards only if it had one.
func (w *rewriter) rewriteFlow(s *span, kind document.Kind, edits []memberEdit) {
	if len(s.children) == 0 {
		w.fillEmptyFlow(s, kind, edits)
		return
	}
	_, trailingComma := w.skipComma(s.children[len(s.children)-1].end)
	lastRemaining := len(edits) - 1
	for lastRemaining >= 0 && edits[lastRemaining].isRemoved() {
		lastRemaining--
	}

	// previous is the latest member of the original text, whether it is kept or removed.
	var previous *span
	anyKept := false
	for i, edit := range edits {
		needsComma := trailingComma || i < lastRemaining
		switch {
		case edit.isAdded():
			w.addFlowMember(s, previous, kind, edit.want, needsComma)
			continue
		case edit.isRemoved():
			followsKept := i > 0 && edits[i-1].isKept() && !w.hasCommentBetween(previous.end, edit.span.memberStart)
			w.removeFlowMember(edit.span, !anyKept, followsKept)
		default:
			anyKept = true
			w.rewriteValue(edit.span, s, edit.old, edit.want)
			w.setComma(edit.span, needsComma)
		}
		previous = edit.span
	}
}

// setComma adds or removes the comma after a member.
func (w *rewriter) setComma(member *span, wanted bool) {
	after, found := w.skipComma(member.end)
	switch {
	case found && !wanted:
		w.remove(after-1, after)
	case !found && wanted:
		w.insert(after, ",")
	}
}

// fillEmptyFlow adds members to brackets that hold only comments. They go below the comments, one on each line.
func (w *rewriter) fillEmptyFlow(s *span, kind document.Kind, edits []memberEdit) {
	outerIndent := w.indentAt(s.memberStart)
	indent := outerIndent + w.style.indentUnit
	var lines []string
	for _, edit := range edits {
		lines = append(lines, w.style.newline+indent+w.style.multilineMember(kind, edit.want, indent))
	}
	text := strings.Join(lines, ",")

	closer := s.end - 1
	if !w.startsLine(closer) {
		text += w.style.newline + outerIndent
	}
	w.insert(w.skipAnyBackward(closer, whitespace), text)
}

// addFlowMember writes a new member after previous, or in first place if previous is nil.
// The member gets a line of its own if its neighbour has one.
func (w *rewriter) addFlowMember(s, previous *span, kind document.Kind, member *document.Node, needsComma bool) {
	neighbour := previous
	if previous == nil {
		neighbour = s.children[0]
	}
	ownLine := w.startsLine(neighbour.memberStart)

	var text, separator string
	if ownLine {
		indent := w.indentAt(neighbour.memberStart)
		text = w.style.multilineMember(kind, member, indent)
		separator = w.style.newline + indent
	} else {
		text = w.style.inlineMember(kind, member)
		separator = w.style.space
	}
	if needsComma {
		text += ","
	}

	if previous == nil {
		w.insert(neighbour.memberStart, text+separator)
		return
	}
	offset, _ := w.skipComma(previous.end)
	if ownLine && w.endsLine(offset) {
		// A comment at the end of the line stays with the previous member.
		offset = w.lineEnd(offset)
	}
	w.insert(offset, separator+text)
}

// removeFlowMember deletes a member, its comma, and the white space that would be left over.
// isLeading says that no member before it is kept. followsKept says that the member just before it is kept, and
// that there is no comment between the two.
func (w *rewriter) removeFlowMember(member *span, isLeading, followsKept bool) {
	w.markAnchorsRemoved(member)
	start := member.memberStart
	end, _ := w.skipComma(member.end)
	next := w.skipAny(end, blanks)
	bracketFollows := strings.HasPrefix(w.text[next:], "]") || strings.HasPrefix(w.text[next:], "}")
	ownLine := w.startsLine(start)

	switch {
	case followsKept && bracketFollows:
		// The closing bracket moves up to the previous member.
		w.remove(w.skipAnyBackward(start, whitespace), end)
	case ownLine && w.endsLine(end):
		// The member has its lines to itself, so they go too, with the comment at their end.
		w.remove(w.previousLineEnd(start), w.lineEnd(end))
	case ownLine, isLeading:
		// What follows on the line takes the member's place.
		w.remove(start, next)
	default:
		w.remove(w.skipAnyBackward(start, blanks), end)
	}
}

// hasComments reports whether a collection in brackets has comments before, between or after its members.
func (w *rewriter) hasComments(s *span) bool {
	offset := s.body + 1
	for _, member := range s.children {
		if w.hasCommentBetween(offset, member.memberStart) {
			return true
		}
		offset = member.end
	}
	closer := s.end - 1
	return w.hasCommentBetween(offset, closer)
}

// hasCommentBetween reports whether the gap between two members holds more than white space and a comma.
func (w *rewriter) hasCommentBetween(start, end int) bool {
	return start < end && strings.Trim(w.text[start:end], whitespace+",") != ""
}
