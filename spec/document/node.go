package document

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Kind is the type of a value.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

var kindNames = [...]string{
	Null:   "nothing",
	Bool:   "a boolean",
	Number: "a number",
	String: "a string",
	Array:  "a list",
	Object: "an object",
}

// String names the kind for messages.
func (k Kind) String() string { return kindNames[k] }

// Node is one value. A nil Node is an absent value, on which Is, Absent, Get, Index and JSON may be called.
type Node struct {
	// Position is that of the key for a member of an object, and otherwise that of the value.
	spec.Position
	Kind Kind
	// Plain marks a YAML scalar without quotes, such as off. Its reader may decide which type it has.
	Plain bool
	// Key is the name of a member of an object.
	Key string
	// Text is a string's content, or the JSON form of a boolean or number.
	Text     string
	Children []*Node
	Parent   *Node

	// The byte offsets below are set only for JSON5.

	// KeyStart is where the key begins. For a value without a key it equals Start.
	KeyStart int
	// Start and End enclose the value.
	Start, End int
}

// Is reports whether the value is present and of the given kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Absent reports whether the value is missing or null.
func (n *Node) Absent() bool { return n == nil || n.Kind == Null }

// Get follows a path of keys and list indexes down from n. It returns nil if there is no such value.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		index := n.Index(key)
		if index < 0 {
			return nil
		}
		n = n.Children[index]
	}
	return n
}

// Index returns the index of the child that key names, or -1. In a list, the key is a decimal index.
func (n *Node) Index(key string) int {
	if n.Is(Object) {
		return slices.IndexFunc(n.Children, func(child *Node) bool { return child.Key == key })
	}
	if n.Is(Array) {
		if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(n.Children) {
			return index
		}
	}
	return -1
}

// Step returns the path element that leads to the child at index: its key, or in a list its index.
func (n *Node) Step(index int) string {
	if n.Kind == Array {
		return strconv.Itoa(index)
	}
	return n.Children[index].Key
}

// WithChildren returns a shallow copy of n with the given children.
func (n *Node) WithChildren(children []*Node) *Node {
	out := *n
	out.Children = children
	return &out
}

// WithKey returns a shallow copy of n with the given key.
func (n *Node) WithKey(key string) *Node {
	out := *n
	out.Key = key
	return &out
}

// Path returns the keys and list indexes that lead from the root of the document to n.
func (n *Node) Path() []string {
	if n.Parent == nil {
		return make([]string, 0, 4)
	}
	if n.Parent.Kind == Array {
		index := slices.Index(n.Parent.Children, n)
		return append(n.Parent.Path(), strconv.Itoa(index))
	}
	return append(n.Parent.Path(), n.Key)
}

// JSON returns the value as compact, strict JSON, with keys in their written order. It is nil if n is nil.
func (n *Node) JSON() jsontext.Value {
	if n == nil {
		return nil
	}
	return n.appendJSON(make([]byte, 0, 128))
}

func (n *Node) appendJSON(out []byte) []byte {
	switch n.Kind {
	case Null:
		return append(out, "null"...)
	case Bool, Number:
		return append(out, n.Text...)
	case String:
		return appendQuoted(out, n.Text)
	case Object:
		return n.appendCollection(out, '{', '}')
	default:
		return n.appendCollection(out, '[', ']')
	}
}

func (n *Node) appendCollection(out []byte, opener, closer byte) []byte {
	out = append(out, opener)
	for i, child := range n.Children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.Kind == Object {
			out = appendQuoted(out, child.Key)
			out = append(out, ':')
		}
		out = child.appendJSON(out)
	}
	return append(out, closer)
}

// Quote returns text as a JSON string.
func Quote(text string) string { return string(appendQuoted(nil, text)) }

func appendQuoted(out []byte, text string) []byte {
	// The only possible error is invalid UTF-8, and AppendQuote has then already replaced the bad bytes.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}

// Equal reports whether two values mean the same. The order of keys does not matter.
func Equal(a, b *Node) bool {
	if a == b {
		return true
	}
	if a == nil || b == nil {
		return false
	}
	if a.Kind != b.Kind || a.Text != b.Text || len(a.Children) != len(b.Children) {
		return false
	}
	for i, child := range a.Children {
		other := b.Children[i]
		if a.Kind == Object && other.Key != child.Key {
			other = b.Get(child.Key)
		}
		if !Equal(child, other) {
			return false
		}
	}
	return true
}
