package wire

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxMembers bounds the keys of an object that is checked for repeats.
	MaxMembers = 256
	// typicalMembers is the room that parsing starts with. It is enough for most of MCP's objects.
	typicalMembers = 4
)

// Member is one key of an object, unescaped, and its value as it arrived.
type Member struct {
	Name  []byte
	Value jsontext.Value
}

// Object is a JSON object split into its members, in their order. No method changes its receiver.
type Object []Member

// ParseObject splits a JSON object into its members.
func ParseObject(raw []byte) (Object, error) {
	s := newScanner(raw)
	defer s.release()
	object, err := s.readObject(make(Object, 0, typicalMembers))
	if err != nil {
		return object, err
	}
	return object, s.expectEnd()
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
	return value != nil && value[0] != 'n' // Only null begins with n.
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

// With returns the object with one member set. A member that exists keeps its position, and a new one goes last.
func (o Object) With(name string, value jsontext.Value) Object {
	i := o.index(name)
	if i < 0 {
		return append(slices.Clip(o), Member{Name: []byte(name), Value: value})
	}
	edited := slices.Clone(o)
	edited[i].Value = value
	return edited
}

// Without returns the object without the named members.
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
		b = append(b, ':')
		b = append(b, m.Value...)
	}
	return append(b, '}')
}

// CheckUnique returns an error if a key is repeated, in any letter case. Parsers disagree on which
// of the repeats counts, so our policy and a server could each read a different one.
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

// size is about the length of the encoded object.
func (o Object) size() int {
	size := len("{}")
	for _, m := range o {
		size += len(m.Name) + len(m.Value) + len(`"":,`)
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
