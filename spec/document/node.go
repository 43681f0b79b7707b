// Package document parses the JSON5 and YAML that users write into one kind of
// tree, in which every value knows where it stands and is kept as typed.
package document

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Limits of one file.
const (
	// MaxSize is the most bytes that a file may hold.
	MaxSize = 16 << 20
	// MaxDepth is the most objects and lists that may stand inside one another.
	MaxDepth = 64
	// MaxValues is the most values that a file may hold.
	MaxValues = 1_000_000
	// MaxAliased is the most values that YAML aliases may add to a file.
	MaxAliased = 200_000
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

// String names the kind for messages.
func (k Kind) String() string {
	return [...]string{"nothing", "a boolean", "a number", "a string", "a list", "an object"}[k]
}

// Node is one value. Its methods treat a nil Node as an absent value.
type Node struct {
	// Position is that of the key for a member of an object, else that of the value.
	spec.Position
	Kind Kind
	// Plain marks a YAML scalar without quotes, such as off, whose type its reader may choose.
	Plain bool
	// Key is the name of a member of an object.
	Key string
	// Text is a string's content, or the JSON form of a boolean or number.
	Text     string
	Children []*Node
	Parent   *Node
	// KeyStart, Start and End are the byte offsets of the member and of its value. Only JSON5 has them.
	KeyStart, Start, End int
}

// Is reports whether the value is present and of the given kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Absent reports whether the value is missing or null.
func (n *Node) Absent() bool { return n == nil || n.Kind == Null }

// Get follows keys, or the indexes of lists, down from n. It returns nil if they lead nowhere.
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

// Index returns the place of a key among the children, or -1.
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

// Step returns the key or index that leads to the child at index.
func (n *Node) Step(index int) string {
	if n.Kind == Array {
		return strconv.Itoa(index)
	}
	return n.Children[index].Key
}

// WithChildren returns a copy of n that has other children.
func (n *Node) WithChildren(children []*Node) *Node {
	out := *n
	out.Children = children
	return &out
}

// WithKey returns a copy of n that is the member of another name.
func (n *Node) WithKey(key string) *Node {
	out := *n
	out.Key = key
	return &out
}

// Path leads from the root of the document to n.
func (n *Node) Path() []string {
	if n.Parent == nil {
		return make([]string, 0, 4)
	}
	if n.Parent.Kind == Array {
		return append(n.Parent.Path(), strconv.Itoa(slices.Index(n.Parent.Children, n)))
	}
	return append(n.Parent.Path(), n.Key)
}

// JSON returns the value as compact, strict JSON with its keys in order. It is nil for an absent value.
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
	case Array, Object:
	}
	brackets := "[]"
	if n.Kind == Object {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range n.Children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.Kind == Object {
			out = append(appendQuoted(out, child.Key), ':')
		}
		out = child.appendJSON(out)
	}
	return append(out, brackets[1])
}

// Quote returns text as a JSON string.
func Quote(text string) string { return string(appendQuoted(nil, text)) }

func appendQuoted(out []byte, text string) []byte {
	// The only error is invalid UTF-8, which AppendQuote has then replaced.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}

// Equal reports whether two values mean the same. The order of keys does not count.
func Equal(a, b *Node) bool {
	if a == b || a == nil || b == nil {
		return a == b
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

// IsYAML reports whether a file of this name is YAML. Every other file is JSON5.
func IsYAML(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".yaml" || extension == ".yml"
}

// Parse reads the documents of a file's text, as YAML or JSON5 by its name.
// A text of nothing but space and comments has none. An error is a spec.Problem.
func Parse(name, text string) ([]*Node, error) {
	if IsYAML(name) {
		return parseYAML(name, text)
	}
	root, err := ParseJSON5(name, text)
	if root == nil {
		return nil, err
	}
	return []*Node{root}, nil
}

// repeatedKey returns the fault of an object that has a key twice, or nil.
func repeatedKey(members []*Node) error {
	const linearSearch = 12
	var seen map[string]*Node
	if len(members) > linearSearch {
		seen = make(map[string]*Node, len(members))
	}
	for i, member := range members {
		first := seen[member.Key]
		if seen == nil {
			first = (&Node{Kind: Object, Children: members[:i]}).Get(member.Key)
		} else {
			seen[member.Key] = member
		}
		if first != nil {
			return spec.Problem{Position: member.Position, Message: fmt.Sprintf("the key %q is repeated (first on line %d)", member.Key, first.Line), Remedy: "keep one of them"}
		}
	}
	return nil
}

func tooDeep(at spec.Position) error {
	return spec.Problem{Position: at, Message: fmt.Sprintf("values are nested more than %d deep", MaxDepth), Remedy: "flatten them"}
}

func tooMany(at spec.Position) error {
	return spec.Problem{Position: at, Message: fmt.Sprintf("the file holds more than %d values", MaxValues), Remedy: "split it"}
}
