package edit

import (
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// The methods in this file find their way around the original text. Each takes a byte offset into it.

const (
	blanks     = " \t"
	lineBreaks = "\r\n"
	whitespace = blanks + lineBreaks
)

// clamp limits an offset to the length of the text.
func (w *rewriter) clamp(offset int) int { return min(offset, len(w.text)) }

func (w *rewriter) lineStart(offset int) int {
	return strings.LastIndexAny(w.text[:offset], lineBreaks) + 1
}

// lineEnd returns the offset of the next line break, or of the end of the text.
func (w *rewriter) lineEnd(offset int) int {
	if index := strings.IndexAny(w.text[offset:], lineBreaks); index >= 0 {
		return offset + index
	}
	return len(w.text)
}

// previousLineEnd returns the offset of the line break before the line that holds offset.
func (w *rewriter) previousLineEnd(offset int) int {
	before := w.text[:w.lineStart(offset)]
	before = strings.TrimSuffix(before, "\n")
	before = strings.TrimSuffix(before, "\r")
	return len(before)
}

// nextLineStart returns the offset of the line after the one that holds offset, or of the end of the text.
func (w *rewriter) nextLineStart(offset int) int {
	end := w.lineEnd(offset)
	if strings.HasPrefix(w.text[end:], "\r\n") {
		return end + len("\r\n")
	}
	return w.clamp(end + 1)
}

// column returns how many bytes precede offset on its line.
func (w *rewriter) column(offset int) int { return offset - w.lineStart(offset) }

// startsLine reports whether only blanks precede offset on its line.
func (w *rewriter) startsLine(offset int) bool {
	before := strings.TrimRight(w.text[:offset], blanks)
	return before == "" || strings.HasSuffix(before, "\n") || strings.HasSuffix(before, "\r")
}

// endsLine reports whether only white space and comments follow offset on its line.
func (w *rewriter) endsLine(offset int) bool {
	end := w.lineEnd(offset)
	return w.skipSpaceUpTo(offset, end) == end
}

// indentAt returns the indentation of the line that holds offset.
func (w *rewriter) indentAt(offset int) string {
	line := w.text[w.lineStart(offset):offset]
	width := len(line) - len(strings.TrimLeft(line, blanks))
	return line[:width]
}

// skipAny moves forward from offset over any of the characters.
func (w *rewriter) skipAny(offset int, characters string) int {
	return len(w.text) - len(strings.TrimLeft(w.text[offset:], characters))
}

// skipAnyBackward moves backward from offset over any of the characters.
func (w *rewriter) skipAnyBackward(offset int, characters string) int {
	return len(strings.TrimRight(w.text[:offset], characters))
}

// skipSpace moves forward from offset over white space and comments.
func (w *rewriter) skipSpace(offset int) int { return w.skipSpaceUpTo(offset, len(w.text)) }

// skipSpaceUpTo is like skipSpace, but goes no further than limit.
func (w *rewriter) skipSpaceUpTo(offset, limit int) int {
	if !w.style.isYAML {
		return document.SkipSpace(w.text[:limit], offset)
	}
	offset = w.skipAny(offset, whitespace)
	for offset < limit && w.text[offset] == '#' {
		offset = w.skipAny(w.lineEnd(offset), whitespace)
	}
	return min(offset, limit)
}

// skipToken returns the offset past token if only white space and comments precede it, and otherwise offset.
func (w *rewriter) skipToken(offset int, token string) int {
	next := w.skipSpace(offset)
	if strings.HasPrefix(w.text[next:], token) {
		return next + len(token)
	}
	return offset
}

// skipComma returns the offset past the comma that follows offset, or offset itself if none does.
func (w *rewriter) skipComma(offset int) (after int, found bool) {
	after = w.skipToken(offset, ",")
	return after, after != offset
}
