package edit

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The YAML library says where a value starts, but not where it ends. The methods in this file find out by walking
// the text alongside the parsed tree. They stay within the text whatever it holds. If they misjudge a rare form,
// Splice refuses the edit when it checks the result.

// measureRoot returns the span of a document's root, with the spans of everything in it.
func (w *rewriter) measureRoot(n *yaml.Node) *span {
	offset := 0
	for range n.Line - 1 {
		offset = w.nextLineStart(offset)
	}
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(w.text[offset:])
		offset += size
	}
	root := &span{memberStart: offset}
	w.measureValue(root, n, offset)
	return root
}

// measureValue fills s for the value n, which is the next thing in the text from offset on.
func (w *rewriter) measureValue(s *span, n *yaml.Node, offset int) {
	s.node = n
	s.start = w.skipSpace(offset)
	propertiesEnd := w.propertiesEnd(s)
	s.body = w.skipSpace(max(s.start, propertiesEnd))
	switch {
	case n.Kind == yaml.AliasNode:
		s.end = w.clamp(s.body + len("*") + len(n.Value))
	case n.Kind != yaml.ScalarNode:
		w.measureCollection(s)
	case n.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		s.end = w.quotedEnd(s.body)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		s.end = w.blockScalarEnd(s.body, n.Value)
	case n.Value != "":
		s.end = w.wordsEnd(s.body, n.Value)
	case propertiesEnd > 0:
		// The value is empty apart from its anchor or tag.
		s.body, s.end = propertiesEnd, propertiesEnd
	default:
		// The value is empty, so the white space after offset is not part of it.
		s.start, s.body, s.end = offset, offset, offset
	}
}

// propertiesEnd returns the offset past the anchor and the tag of a value, which YAML calls its properties and
// allows in either order. It returns zero if the value has neither.
func (w *rewriter) propertiesEnd(s *span) int {
	expectAnchor := s.node.Anchor != ""
	expectTag := s.node.Style&yaml.TaggedStyle != 0
	end := 0
	for expectAnchor || expectTag {
		offset := w.skipSpace(max(s.start, end))
		switch rest := w.text[offset:]; {
		case expectAnchor && strings.HasPrefix(rest, "&"):
			expectAnchor = false
			end = w.clamp(offset + len("&") + len(s.node.Anchor))
		case expectTag && strings.HasPrefix(rest, "!"):
			expectTag = false
			end = len(w.text)
			if length := strings.IndexAny(rest, whitespace); length >= 0 {
				end = offset + length
			}
		default:
			return end
		}
	}
	return end
}

// measureCollection finds the children and the end of a list or mapping whose body is known.
func (w *rewriter) measureCollection(s *span) {
	s.isBlock = s.node.Style&yaml.FlowStyle == 0
	if s.isBlock {
		s.end = w.measureMembers(s, s.body)
		return
	}
	opener, closer := "[", "]"
	if s.node.Kind == yaml.MappingNode {
		opener, closer = "{", "}"
	}
	s.end = w.measureMembers(s, w.skipToken(s.body, opener))
	// A mapping of one member within a flow list, as in [a: 1], has no brackets of its own.
	if strings.HasPrefix(w.text[s.body:], opener) {
		afterComma := w.skipToken(s.end, ",")
		s.end = w.skipToken(afterComma, closer)
	}
}

// measureMembers fills s.children from the text at offset, and returns the offset past the last of them.
func (w *rewriter) measureMembers(s *span, offset int) int {
	isMapping := s.node.Kind == yaml.MappingNode
	// The content of a mapping alternates between keys and values.
	content := s.node.Content
	for len(content) > 0 {
		if !s.isBlock && len(s.children) > 0 {
			offset = w.skipToken(offset, ",")
		}
		member := &span{memberStart: w.skipSpace(offset)}
		switch {
		case isMapping:
			w.measureKey(member, content[0])
			content = content[1:]
		case s.isBlock:
			member.afterIndicator = w.skipToken(member.memberStart, "-")
		default:
			member.afterIndicator = member.memberStart
		}
		w.measureValue(member, content[0], member.afterIndicator)
		content = content[1:]

		s.children = append(s.children, member)
		offset = member.end
	}
	return offset
}

// measureKey fills in the key of a member, and finds the colon after it.
func (w *rewriter) measureKey(member *span, key *yaml.Node) {
	var keySpan span
	w.measureValue(&keySpan, key, member.memberStart)
	member.key = key.Value
	member.isMerge = isMergeKey(key)
	member.afterIndicator = w.skipToken(keySpan.end, ":")
}

// quotedEnd returns the offset past the quoted scalar that opens at start.
func (w *rewriter) quotedEnd(start int) int {
	for i := start + 1; i < len(w.text); i++ {
		quote := w.text[start]
		backslashEscape := quote == '"' && w.text[i] == '\\'
		doubledQuote := quote == '\'' && strings.HasPrefix(w.text[i:], "''")
		if backslashEscape || doubledQuote {
			i++
		} else if w.text[i] == quote {
			return i + 1
		}
	}
	return len(w.text)
}

// wordsEnd returns the offset past an unquoted value. The text has the same words as the parsed value, and
// differs only in the white space between them.
func (w *rewriter) wordsEnd(offset int, value string) int {
	isSpace := func(r rune) bool { return strings.ContainsRune(whitespace, r) }
	for word := range strings.FieldsFuncSeq(value, isSpace) {
		wordStart := w.skipAny(offset, whitespace)
		offset = w.clamp(wordStart + len(word))
	}
	return offset
}

// blockScalarEnd returns the offset past a scalar whose | or > is at header. The blank lines after it are
// included if they are part of its value.
func (w *rewriter) blockScalarEnd(header int, value string) int {
	lastWordEnd := w.wordsEnd(w.lineEnd(header), value)
	end := w.lineEnd(lastWordEnd)
	// The first of the trailing line breaks ends the last line of text, and each further one is a blank line.
	trailingBreaks := len(value) - len(strings.TrimRight(value, "\n"))
	for range trailingBreaks - 1 {
		end = w.lineEnd(w.nextLineStart(end))
	}
	return end
}
