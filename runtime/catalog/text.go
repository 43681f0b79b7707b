package catalog

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxNesting bounds the depth of an item's JSON. Some clients cannot parse a message that is over 128 deep.
	MaxNesting = 120

	escapeLength = len(`\u0000`)
)

// validText returns JSON with U+FFFD in place of invalid UTF-8 and lone surrogates, and whether it had none.
func validText(raw jsontext.Value) (jsontext.Value, bool) {
	valid := utf8.Valid(raw)
	if !valid {
		raw = bytes.ToValidUTF8(raw, []byte(string(utf8.RuneError)))
	}
	for i := 0; i < len(raw); {
		skipped := bytes.IndexByte(raw[i:], '\\')
		if skipped < 0 {
			break
		}
		i += skipped
		first := escapedRune(raw[i:])
		switch {
		case !utf16.IsSurrogate(first):
			i += len(`\n`)
		case utf16.DecodeRune(first, escapedRune(raw[i+escapeLength:])) != utf8.RuneError:
			i += 2 * escapeLength
		default:
			if valid {
				raw = raw.Clone()
				valid = false
			}
			i += copy(raw[i:], `\ufffd`)
		}
	}
	return raw, valid
}

// escapedRune returns the value of the \uXXXX with which text begins, or -1.
func escapedRune(text []byte) rune {
	if len(text) < escapeLength || !bytes.HasPrefix(text, []byte(`\u`)) {
		return -1
	}
	value, err := strconv.ParseUint(string(text[len(`\u`):escapeLength]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(value)
}

// nestsTooDeeply reports whether JSON is deeper than MaxNesting.
func nestsTooDeeply(raw jsontext.Value) bool {
	if bytes.Count(raw, []byte("{"))+bytes.Count(raw, []byte("[")) <= MaxNesting {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(raw), wire.Lenient)
	for decoder.StackDepth() <= MaxNesting {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// isEmpty reports whether a value is an array or an object with nothing in it. Some encoders confuse the two.
func isEmpty(value jsontext.Value) bool {
	isContainer := value.Kind() == '[' || value.Kind() == '{'
	return isContainer && len(bytes.TrimSpace(value[1:])) == 1
}

func isBoolean(value jsontext.Value) bool { return value.Kind() == 't' || value.Kind() == 'f' }

// same reports whether a mend has returned the very value that it was given. It does not read the bytes.
func same(a, b jsontext.Value) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
}
