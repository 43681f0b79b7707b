// Package wire frames and splits JSON-RPC messages without decoding their payloads.
// A message is scanned once, and its values are slices of the bytes that arrived.
package wire

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient admits what real peers send though I-JSON forbids it: repeated keys and lone surrogates.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

// MaxMembers bounds the keys of an object that is checked for repeats.
const MaxMembers = 256

// Member is one key of an object, unescaped, and its value as it arrived.
type Member struct {
	Name  []byte
	Value jsontext.Value
}

// Object is a JSON object split into its members, in their order. No method changes its receiver.
type Object []Member

// ParseObject splits a JSON object.
func ParseObject(raw []byte) (Object, error) {
	s := scan(raw)
	defer s.close()
	object, err := s.object(make(Object, 0, 4))
	if err == nil {
		err = s.end()
	}
	return object, err
}

// ParseArray splits a JSON array.
func ParseArray(raw []byte) ([]jsontext.Value, error) {
	s := scan(raw)
	defer s.close()
	if err := s.open('[', "an array"); err != nil {
		return nil, err
	}
	var items []jsontext.Value
	for s.PeekKind() != ']' {
		item, err := s.value()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := s.ReadToken(); err != nil {
		return nil, err
	}
	return items, s.end()
}

// Get returns a member's value, or nil.
func (o Object) Get(name string) jsontext.Value {
	if i := o.index(name); i >= 0 {
		return o[i].Value
	}
	return nil
}

// Has reports whether a member is present and not null.
func (o Object) Has(name string) bool {
	value := o.Get(name)
	return value != nil && value[0] != 'n'
}

// Text returns a member that is a string, or "".
func (o Object) Text(name string) string { return Unquote(o.Get(name)) }

// True reports whether a member is true.
func (o Object) True(name string) bool { return string(o.Get(name)) == "true" }

// Object returns a member that is an object, or nil.
func (o Object) Object(name string) Object {
	value := o.Get(name)
	if value.Kind() != '{' {
		return nil
	}
	object, _ := ParseObject(value) // The value was validated with its parent.
	return object
}

// Array returns a member that is an array, or nil.
func (o Object) Array(name string) []jsontext.Value {
	value := o.Get(name)
	if value.Kind() != '[' {
		return nil
	}
	items, _ := ParseArray(value) // The value was validated with its parent.
	return items
}

// With returns the object with one member replaced in place, or added at the end.
func (o Object) With(name string, value jsontext.Value) Object {
	i := o.index(name)
	if i < 0 {
		return append(slices.Clip(o), Member{[]byte(name), value})
	}
	o = slices.Clone(o)
	o[i].Value = value
	return o
}

// Without returns the object less the named members.
func (o Object) Without(names ...string) Object {
	named := func(m Member) bool { return slices.Contains(names, string(m.Name)) }
	if !slices.ContainsFunc(o, named) {
		return o
	}
	return slices.DeleteFunc(slices.Clone(o), named)
}

// JSON encodes the object.
func (o Object) JSON() jsontext.Value { return o.AppendTo(make([]byte, 0, o.size())) }

// AppendTo appends the encoded object to b.
func (o Object) AppendTo(b []byte) []byte {
	b = append(b, '{')
	for i, m := range o {
		if i > 0 {
			b = append(b, ',')
		}
		b, _ = jsontext.AppendQuote(b, m.Name) // Invalid UTF-8 is replaced.
		b = append(append(b, ':'), m.Value...)
	}
	return append(b, '}')
}

// CheckUnique refuses keys that repeat, in any letter case: parsers disagree on
// which of them counts, so policy and a server could each read a different one.
func (o Object) CheckUnique() error {
	if len(o) > MaxMembers {
		return fmt.Errorf("an object has more than %d keys", MaxMembers)
	}
	for i, m := range o {
		for _, earlier := range o[:i] {
			if bytes.EqualFold(m.Name, earlier.Name) {
				return fmt.Errorf("the key %.64q is repeated", m.Name)
			}
		}
	}
	return nil
}

func (o Object) size() int {
	size := 2
	for _, m := range o {
		size += len(m.Name) + len(m.Value) + 4
	}
	return size
}

// index finds the last member of a name, which is the one that JSON parsers keep.
func (o Object) index(name string) int {
	for i := len(o) - 1; i >= 0; i-- {
		if string(o[i].Name) == name {
			return i
		}
	}
	return -1
}

// Replace returns a JSON object with the value of one member exchanged, and every other byte as it was.
func Replace(raw jsontext.Value, name string, value jsontext.Value) jsontext.Value {
	s := scan(raw)
	defer s.close()
	edited, copied := make([]byte, 0, len(raw)+len(value)), 0
	for err := s.open('{', "an object"); err == nil && s.PeekKind() != '}'; {
		key, _ := s.value()
		var old jsontext.Value
		if old, err = s.value(); err == nil && string(unquote(key)) == name {
			end := int(s.InputOffset())
			edited, copied = append(append(edited, raw[copied:end-len(old)]...), value...), end
		}
	}
	return append(edited, raw[copied:]...)
}

// Prepend returns a JSON object with the members of more ahead of its own.
func Prepend(raw jsontext.Value, more Object) jsontext.Value {
	rest := bytes.TrimSpace(raw[1:])
	if len(more) == 0 {
		return raw
	}
	edited := more.AppendTo(make([]byte, 0, more.size()+len(raw)))
	if rest[0] == '}' {
		return edited
	}
	edited[len(edited)-1] = ','
	return append(edited, raw[1:]...)
}

// Array encodes values as a JSON array.
func Array(items []jsontext.Value) jsontext.Value {
	size := 2
	for _, item := range items {
		size += len(item) + 1
	}
	b := append(make([]byte, 0, size), '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, item...)
	}
	return append(b, ']')
}

// Quote encodes text as a JSON string.
func Quote[Text ~string | ~[]byte](text Text) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+2), text) // Invalid UTF-8 is replaced.
	return quoted
}

// Unquote decodes a JSON string. Any other value gives "".
func Unquote(value jsontext.Value) string { return string(unquote(value)) }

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

// Encode marshals a value whose type is known to have a JSON form.
func Encode[T any](value T) jsontext.Value {
	data, err := json.Marshal(value, Lenient, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("wire: encode %T: %v", value, err))
	}
	return data
}
