package document

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// The byte order mark, and the bytes that it has in each encoding.
const (
	byteOrderMark = '\uFEFF'
	utf8Mark      = string(byteOrderMark)
	utf16LEMark   = "\xff\xfe"
	utf16BEMark   = "\xfe\xff"
)

// Decode turns the bytes of a file into text. They are UTF-8 unless a byte order mark says otherwise.
// An error is a spec.Problem.
func Decode(name string, content []byte) (string, error) {
	if len(content) > MaxSize {
		return "", spec.Problem{
			Position: spec.Position{File: name},
			Message:  fmt.Sprintf("the file is larger than %d MiB", MaxSize>>20),
			Remedy:   "split it",
		}
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	text := string(decoded)
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return "", spec.Problem{
			Position: spec.Position{File: name, Line: firstInvalidLine(text)},
			Message:  "the file is not UTF-8 text",
			Remedy:   "save it as UTF-8",
		}
	}
	return text, nil
}

// firstInvalidLine returns the line of the first NUL or invalid byte in text, or 1 if it has none.
func firstInvalidLine(text string) int {
	// In IndexAny, the replacement character matches invalid UTF-8 as well as itself.
	offset := max(0, strings.IndexAny(text, "\x00\uFFFD"))
	return 1 + strings.Count(text[:offset], "\n")
}

// Encode turns text into bytes in the encoding of original, with a byte order mark if original has one.
func Encode(text string, original []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(original, []byte(utf16LEMark)):
		return encodeUTF16(text, unicode.LittleEndian)
	case bytes.HasPrefix(original, []byte(utf16BEMark)):
		return encodeUTF16(text, unicode.BigEndian)
	case bytes.HasPrefix(original, []byte(utf8Mark)):
		return []byte(utf8Mark + text), nil
	default:
		return []byte(text), nil
	}
}

func encodeUTF16(text string, order unicode.Endianness) ([]byte, error) {
	return unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
}
