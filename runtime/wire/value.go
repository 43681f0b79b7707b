package wire

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient admits what real peers send though I-JSON forbids it: repeated keys and lone surrogates.
var Lenient = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.PreserveRawStrings(true),
)

// ParseArray splits a JSON array into its items.
func ParseArray(raw []byte) ([]jsontext.Value, error) {
	s := newScanner(raw)
	defer s.release()
	if err := s.beginArray(); err != nil {
		return nil, err
	}
	var items []jsontext.Value
	for s.PeekKind() != ']' {
		item, err := s.readValue()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := s.ReadToken(); err != nil {
		return nil, err
	}
	return items, s.expectEnd()
}

// Array encodes values as a JSON array.
func Array(items []jsontext.Value) jsontext.Value {
	size := len("[]")
	for _, item := range items {
		size += len(item) + len(",")
	}
	b := make([]byte, 0, size)
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, item...)
	}
	return append(b, ']')
}

// Replace returns a copy of a JSON object in which one member has a new value. Every other byte stays as it was.
func Replace(raw jsontext.Value, name string, value jsontext.Value) jsontext.Value {
	s := newScanner(raw)
	defer s.release()
	edited := make([]byte, 0, len(raw)+len(value))
	if err := s.beginObject(); err != nil {
		return append(edited, raw...)
	}
	copied := 0
	for s.PeekKind() != '}' {
		member, err := s.readMember()
		if err != nil {
			break
		}
		if string(member.Name) == name {
			end := int(s.InputOffset())
			start := end - len(member.Value)
			edited = append(edited, raw[copied:start]...)
			edited = append(edited, value...)
			copied = end
		}
	}
	return append(edited, raw[copied:]...)
}

// Prepend returns a JSON object with the members of more ahead of its own. raw must begin with its opening brace.
func Prepend(raw jsontext.Value, more Object) jsontext.Value {
	if len(more) == 0 {
		return raw
	}
	edited := more.AppendTo(make([]byte, 0, more.size()+len(raw)))
	afterBrace := raw[1:]
	if isEmpty := bytes.TrimSpace(afterBrace)[0] == '}'; isEmpty {
		return edited
	}
	edited[len(edited)-1] = ',' // It takes the place of the closing brace.
	return append(edited, afterBrace...)
}

// Quote encodes text as a JSON string.
func Quote[Text ~string | ~[]byte](text Text) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+len(`""`)), text) // Invalid UTF-8 is replaced.
	return quoted
}

// Unquote decodes a JSON string. Any other value gives "".
func Unquote(value jsontext.Value) string { return string(unquote(value)) }

// unquote is Unquote without a copy, unless the string has escapes.
func unquote(value jsontext.Value) []byte {
	if len(value) < 2 || value[0] != '"' {
		return nil
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, value) // A lone surrogate is replaced.
	return text
}

// Encode marshals a value whose type is known to have a JSON form. It panics on any other.
func Encode[T any](value T) jsontext.Value {
	data, err := json.Marshal(value, Lenient, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("wire: encode %T: %v", value, err))
	}
	return data
}
