package edit

import (
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

const whitespace = " \t\r\n"

func rewriteJSON5(text string, old, want *document.Node) string {
	w := &rewriter{text: text}
	w.style = w.json5Style(old)
	switch {
	case old == nil:
		w.appendDocument(w.spread(want, ""))
	case want == nil:
		w.replace(old.Start, old.End, "")
	default:
		w.value(json5Span(old), nil, old, want)
	}
	return w.result()
}

func json5Span(n *document.Node) *span {
	s := &span{key: n.Key, first: n.KeyStart, start: n.Start, body: n.Start, end: n.End}
	for _, child := range n.Children {
		s.children = append(s.children, json5Span(child))
	}
	return s
}

// appendDocument writes the first value of a file, below any comments.
func (w *rewriter) appendDocument(text string) {
	if !w.startsLine(len(w.text)) {
		text = w.newline + text
	}
	w.insert(len(w.text), text+w.newline)
}

// comma returns the offset just past a member and its comma, if it has one.
func (w *rewriter) comma(member *span) (after int, ok bool) {
	next := w.skip(member.end, len(w.text))
	if strings.HasPrefix(w.text[next:], ",") {
		return next + 1, true
	}
	return member.end, false
}

// commented reports whether a collection in brackets has comments between its members.
func (w *rewriter) commented(s *span) bool {
	offset := s.body + 1
	for _, member := range append(slices.Clip(s.children), &span{first: s.end - 1}) {
		if offset < member.first && strings.Trim(w.text[offset:member.first], whitespace+",") != "" {
			return true
		}
		offset = member.end
	}
	return false
}

// flow carries out the steps on a collection in brackets, keeping its habit of a trailing comma or none.
func (w *rewriter) flow(s *span, kind document.Kind, steps []step) {
	if len(s.children) == 0 {
		w.fill(s, kind, steps)
		return
	}
	_, trailing := w.comma(s.children[len(s.children)-1])
	last := len(steps) - 1
	for last >= 0 && steps[last].want == nil {
		last--
	}
	var previous *span
	leading := true
	for i, step := range steps {
		comma := trailing || i < last
		switch {
		case step.span == nil:
			w.add(s, previous, kind, step.want, comma)
			continue
		case step.want == nil:
			w.remove(step.span, leading, i > 0 && steps[i-1].kept() && w.adjoins(previous, step.span))
		default:
			leading = false
			w.value(step.span, s, step.old, step.want)
			if after, has := w.comma(step.span); has && !comma {
				w.replace(after-1, after, "")
			} else if comma && !has {
				w.insert(after, ",")
			}
		}
		previous = step.span
	}
}

// fill adds members to brackets that hold only comments.
func (w *rewriter) fill(s *span, kind document.Kind, steps []step) {
	outer := w.indentAt(s.first)
	var members []string
	for _, step := range steps {
		members = append(members, w.newline+outer+w.unit+w.member(kind, step.want, outer+w.unit, true))
	}
	text := strings.Join(members, ",")
	if !w.startsLine(s.end - 1) {
		text += w.newline + outer
	}
	w.insert(len(strings.TrimRight(w.text[:s.end-1], whitespace)), text)
}

// add writes a new member after previous, or first, laid out as its neighbour is.
func (w *rewriter) add(s, previous *span, kind document.Kind, member *document.Node, comma bool) {
	neighbour := previous
	if previous == nil {
		neighbour = s.children[0]
	}
	ownLine, indent, gap := w.startsLine(neighbour.first), "", w.space
	if ownLine {
		indent = w.indentAt(neighbour.first)
		gap = w.newline + indent
	}
	text := w.member(kind, member, indent, ownLine)
	if comma {
		text += ","
	}
	if previous == nil {
		w.insert(neighbour.first, text+gap)
		return
	}
	at, _ := w.comma(previous)
	if ownLine && w.endsLine(at) {
		at = w.lineEnd(at)
	}
	w.insert(at, gap+text)
}

// remove deletes a member and its comma. One that has its lines to itself takes them along, with the comment that ends them.
// adjoins says that it follows a member that stays, with no comment between, so that a bracket after it can move up.
func (w *rewriter) remove(member *span, leading, adjoins bool) {
	w.forget(member)
	after, _ := w.comma(member)
	switch ownLine := w.startsLine(member.first); {
	case adjoins && strings.IndexAny(w.text[w.past(after, " \t"):], "]}") == 0:
		w.replace(len(strings.TrimRight(w.text[:member.first], whitespace)), after, "")
	case ownLine && w.endsLine(after):
		w.replace(w.previousLineEnd(member.first), w.lineEnd(after), "")
	case ownLine, leading:
		w.replace(member.first, w.past(after, " \t"), "")
	default:
		w.replace(len(strings.TrimRight(w.text[:member.first], " \t")), after, "")
	}
}

// adjoins reports whether only a comma and space stand between two members.
func (w *rewriter) adjoins(first, second *span) bool {
	return strings.Trim(w.text[first.end:second.first], whitespace+",") == ""
}
