package edit

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The YAML library says where a value starts, but not where it ends. The functions here walk the
// text beside the parsed tree to find out. They stay within the text whatever it holds; where they
// misjudge a rare form, the check of the result refuses the edit.

func (w *rewriter) measureRoot(n *yaml.Node) *span {
	offset := 0
	for range n.Line - 1 {
		offset = w.nextLine(w.lineEnd(offset))
	}
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(w.text[offset:])
		offset += size
	}
	s := &span{first: offset}
	w.measure(s, n, offset)
	return s
}

// nextLine passes the line break at offset.
func (w *rewriter) nextLine(offset int) int {
	if strings.HasPrefix(w.text[offset:], "\r\n") {
		offset++
	}
	return min(offset+1, len(w.text))
}

// token passes space and comments, and then the given indicator if it is there.
func (w *rewriter) token(offset int, indicator string) int {
	if next := w.skip(offset, len(w.text)); strings.HasPrefix(w.text[next:], indicator) {
		return next + len(indicator)
	}
	return offset
}

// propertiesEnd returns the offset past the anchor and tag of a value, or zero if it has neither.
func (w *rewriter) propertiesEnd(s *span) (end int) {
	offset := s.start
	anchor, tag := s.node.Anchor != "", s.node.Style&yaml.TaggedStyle != 0
	for range 2 {
		offset = w.skip(offset, len(w.text))
		switch rest := w.text[offset:]; {
		case anchor && strings.HasPrefix(rest, "&"):
			anchor, end = false, min(offset+1+len(s.node.Anchor), len(w.text))
		case tag && strings.HasPrefix(rest, "!"):
			tag, end = false, len(w.text)
			if index := strings.IndexAny(rest, whitespace); index >= 0 {
				end = offset + index
			}
		default:
			return end
		}
		offset = end
	}
	return end
}

// measure fills s for the value n, which is the next thing from offset on.
func (w *rewriter) measure(s *span, n *yaml.Node, offset int) {
	s.node, s.start = n, w.skip(offset, len(w.text))
	properties := w.propertiesEnd(s)
	s.body = w.skip(max(s.start, properties), len(w.text))
	switch {
	case n.Kind == yaml.AliasNode:
		s.end = min(s.body+1+len(n.Value), len(w.text))
	case n.Kind != yaml.ScalarNode:
		w.measureCollection(s)
	case n.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		s.end = w.quotedEnd(s.body)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		s.end = w.blockScalarEnd(s.body, n.Value)
	case n.Value != "":
		s.end = w.wordsEnd(s.body, n.Value)
	case properties > 0:
		s.body, s.end = properties, properties
	default:
		s.start, s.body, s.end = offset, offset, offset
	}
}

func (w *rewriter) measureCollection(s *span) {
	n := s.node
	s.block, s.end = n.Style&yaml.FlowStyle == 0, s.body
	opener, closer := "[", "]"
	if n.Kind == yaml.MappingNode {
		opener, closer = "{", "}"
	}
	if !s.block {
		s.end = w.token(s.end, opener)
	}
	for i := 0; i < len(n.Content); i++ {
		if !s.block && i > 0 {
			s.end = w.token(s.end, ",")
		}
		child := &span{first: w.skip(s.end, len(w.text))}
		switch child.lead = child.first; {
		case n.Kind == yaml.MappingNode:
			var key span
			w.measure(&key, n.Content[i], child.first)
			child.key, child.merge, child.lead = n.Content[i].Value, n.Content[i].Tag == "!!merge", w.token(key.end, ":")
			i++
		case s.block:
			child.lead = w.token(child.first, "-")
		}
		w.measure(child, n.Content[i], child.lead)
		s.children, s.end = append(s.children, child), child.end
	}
	if !s.block && strings.HasPrefix(w.text[s.body:], opener) {
		s.end = w.token(w.token(s.end, ","), closer)
	}
}

func (w *rewriter) quotedEnd(start int) int {
	for i := start + 1; i < len(w.text); i++ {
		switch quote := w.text[start]; {
		case quote == '"' && w.text[i] == '\\', quote == '\'' && strings.HasPrefix(w.text[i:], "''"):
			i++
		case w.text[i] == quote:
			return i + 1
		}
	}
	return len(w.text)
}

// wordsEnd passes the words of an unquoted value. Only the space between them differs from the text.
func (w *rewriter) wordsEnd(offset int, value string) int {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(whitespace, r) }) {
		offset = min(w.past(offset, whitespace)+len(word), len(w.text))
	}
	return offset
}

// blockScalarEnd passes a | or > value, with the blank lines after it if they are part of it.
func (w *rewriter) blockScalarEnd(header int, value string) int {
	end := w.lineEnd(w.wordsEnd(w.lineEnd(header), value))
	for blank := strings.TrimSuffix(value, "\n"); strings.HasSuffix(blank, "\n"); blank = blank[:len(blank)-1] {
		end = w.lineEnd(w.nextLine(end))
	}
	return end
}
