package load

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// Memory holds the last good form of every source, with references unexpanded.
// It can be stored as JSON. The zero Memory remembers nothing.
type Memory struct {
	// Sources is keyed by path.
	Sources map[string]*record `json:"sources,omitempty"`
	// inForce is the Config that came with this Memory. It stands in for a last good
	// form whose variable has since lost its value, and is never stored, as it holds secrets.
	inForce *spec.Config
}

// record is what was last good in one source. The parts age apart: a file that parses can hold an invalid entry.
type record struct {
	Text     string              `json:"text,omitempty"`
	Sections map[string]fragment `json:"sections,omitzero"`
	Servers  map[string]fragment `json:"servers,omitzero"`
}

// fragment is a section or an entry.
type fragment struct {
	// File is where it stood, against which its relative paths resolve.
	File  string         `json:"file,omitempty"`
	Value jsontext.Value `json:"value,omitzero"`
	// Included gives the file of each value that came from another, by its number in the order of the text.
	Included map[int]string `json:"included,omitempty"`
	// Disabled says that the entry has been disabled since.
	Disabled bool `json:"disabled,omitzero"`
}

func (m Memory) record(source string) record {
	if found := m.Sources[source]; found != nil {
		return *found
	}
	return record{}
}

func newFragment(n *document.Node) fragment {
	if n == nil {
		return fragment{}
	}
	f := fragment{File: n.File, Value: n.JSON()}
	walk(n, 0, func(number int, value *document.Node) {
		if value.File == f.File {
			return
		}
		if f.Included == nil {
			f.Included = map[int]string{}
		}
		f.Included[number] = value.File
	})
	return f
}

// walk visits n and the values within it, numbering them from first. It returns the next number.
func walk(n *document.Node, first int, visit func(int, *document.Node)) int {
	visit(first, n)
	next := first + 1
	for _, child := range n.Children {
		next = walk(child, next, visit)
	}
	return next
}

// node parses the fragment. It is nil for an absent section.
func (f fragment) node() (*document.Node, error) {
	n, err := document.ParseJSON5(f.File, string(f.Value))
	if n != nil {
		walk(n, 0, func(number int, value *document.Node) {
			// The lines of the stored JSON are not those of any file.
			value.Position = spec.Position{File: cmp.Or(f.Included[number], f.File)}
		})
	}
	return n, err
}

// remember returns the record of a source in the next Memory, or one that is thrown away.
func (l *loader) remember(source string) *record {
	if l.next == nil {
		return &record{}
	}
	if l.next.Sources[source] == nil {
		l.next.Sources[source] = &record{}
	}
	return l.next.Sources[source]
}

func put(fragments *map[string]fragment, name string, value fragment) {
	if *fragments == nil {
		*fragments = map[string]fragment{}
	}
	(*fragments)[name] = value
}
