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

// Decode turns the bytes of a file into text: UTF-8, or what its byte order mark says. An error is a spec.Problem.
func Decode(name string, content []byte) (string, error) {
	if len(content) > MaxSize {
		return "", spec.Problem{Position: spec.Position{File: name}, Message: fmt.Sprintf("the file is larger than %d MiB", MaxSize>>20), Remedy: "split it"}
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	text := string(decoded)
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		before := text[:max(0, strings.IndexAny(text, "\x00\uFFFD"))]
		at := spec.Position{File: name, Line: 1 + strings.Count(before, "\n")}
		return "", spec.Problem{Position: at, Message: "the file is not UTF-8 text", Remedy: "save it as UTF-8"}
	}
	return text, nil
}

// Encode turns text into bytes in the encoding of original, byte order mark included.
func Encode(text string, original []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(original, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
	case bytes.HasPrefix(original, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
	case bytes.HasPrefix(original, []byte("\uFEFF")):
		return []byte("\uFEFF" + text), nil
	}
	return []byte(text), nil
}
