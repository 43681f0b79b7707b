package redact

import (
	"encoding/hex"
	"html"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

const (
	// maxEscapeDepth is how many layers of escapes are undone, as for a URL within a URL within JSON.
	maxEscapeDepth = 3
	// maxEntityLength bounds the search for the end of an HTML entity.
	maxEntityLength = len("&#x10FFFF;")
)

// escapeEnd is where an escape ends, in the unescaped text and in the original.
type escapeEnd struct{ unescaped, original int }

// offsetMap holds the end of each escape of a text, in order.
type offsetMap []escapeEnd

// original returns the offset in the original text for one in the unescaped text.
func (m offsetMap) original(offset int) int {
	passed := sort.Search(len(m), func(i int) bool { return m[i].unescaped > offset })
	if passed == 0 {
		return offset
	}
	last := m[passed-1]
	return last.original + offset - last.unescaped
}

// unescape undoes one layer of percent, backslash and HTML escapes, and leaves malformed ones as they are.
// Libraries differ in which characters they escape and how, so decoding is surer than listing their encodings.
func unescape(text string) (string, offsetMap) {
	var unescaped strings.Builder
	var offsets offsetMap
	rest := text
	for {
		start := strings.IndexAny(rest, `%\&`)
		if start < 0 {
			return unescaped.String() + rest, offsets
		}
		unescaped.WriteString(rest[:start])
		value, after, ok := cutEscape(rest[start:])
		if !ok {
			unescaped.WriteByte(rest[start])
			rest = rest[start+1:]
			continue
		}
		unescaped.WriteString(value)
		rest = after
		offsets = append(offsets, escapeEnd{unescaped: unescaped.Len(), original: len(text) - len(rest)})
	}
}

// cutEscape reads the escape at the start of text, and reports whether there is one.
func cutEscape(text string) (value, rest string, ok bool) {
	switch text[0] {
	case '%':
		return cutPercentEscape(text)
	case '&':
		return cutEntity(text)
	default:
		return cutBackslashEscape(text)
	}
}

func cutPercentEscape(text string) (value, rest string, ok bool) {
	const length = len("%2F")
	if len(text) < length {
		return "", "", false
	}
	decoded, err := hex.DecodeString(text[1:length])
	return string(decoded), text[length:], err == nil
}

func cutEntity(text string) (value, rest string, ok bool) {
	length := strings.IndexByte(text[:min(len(text), maxEntityLength)], ';') + 1
	value = html.UnescapeString(text[:length])
	return value, text[length:], len(value) < length && !strings.HasSuffix(value, ";")
}

// cutBackslashEscape reads an escape of JSON, or of a string as Go, Python or JavaScript prints it.
func cutBackslashEscape(text string) (value, rest string, ok bool) {
	if len(text) > 1 && strings.ContainsRune(`/'"`, rune(text[1])) {
		return text[1:2], text[2:], true
	}
	high, afterHigh := cutCodeUnit(text)
	low, afterLow := cutCodeUnit(afterHigh)
	if pair := utf16.DecodeRune(high, low); pair != unicode.ReplacementChar {
		return string(pair), afterLow, true
	}
	char, isRune, rest, err := strconv.UnquoteChar(text, 0)
	if isRune {
		return string(char), rest, err == nil
	}
	return string([]byte{byte(char)}), rest, err == nil
}

// cutCodeUnit reads a \uXXXX escape, which may be half of a surrogate pair. The unit is zero if there is none.
func cutCodeUnit(text string) (unit rune, rest string) {
	const length = len(`\u0000`)
	if len(text) < length || !strings.HasPrefix(text, `\u`) {
		return 0, text
	}
	number, _ := strconv.ParseUint(text[len(`\u`):length], 16, 16)
	return rune(number), text[length:]
}
