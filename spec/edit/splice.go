// Package edit changes config files. An edit touches only the bytes concerned,
// goes to the file that defines the value, and is validated before it is written.
package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// Change sets the value at a path, creating the objects that lead to it. A nil Value deletes.
// Within a list, a key is an index, and the index past the end appends.
type Change struct {
	Path  []string
	Value jsontext.Value
}

// Splice returns content with the changes made to one of its documents. The file's name says whether
// it is YAML or JSON5. Setting an object or list over another rewrites only the members that
// differ. Deleting the empty path removes the document. The result is checked by parsing it.
func Splice(name string, content []byte, index int, changes ...Change) ([]byte, error) {
	text, documents, err := parse(name, content)
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= max(1, len(documents)) {
		return nil, fmt.Errorf("%s has no document %d", name, index+1)
	}
	var old *document.Node
	if len(documents) > 0 {
		old = documents[index]
	}
	want, err := changed(old, changes)
	if err != nil || document.Equal(old, want) {
		return content, err
	}
	if document.IsYAML(name) {
		text, err = rewriteYAML(name, text, index, old, want)
	} else {
		text = rewriteJSON5(text, old, want)
	}
	if err != nil {
		return nil, err
	}
	intended := slices.Concat(documents[:index], []*document.Node{want}, documents[min(index+1, len(documents)):])
	got, err := document.Parse(name, text)
	if err != nil || !slices.EqualFunc(slices.DeleteFunc(got, (*document.Node).Absent), slices.DeleteFunc(intended, (*document.Node).Absent), document.Equal) {
		return nil, fmt.Errorf("%s cannot take this change without disturbing what stands around it; make the change by hand", name)
	}
	return document.Encode(text, content)
}

func parse(name string, content []byte) (string, []*document.Node, error) {
	text, err := document.Decode(name, content)
	if err != nil {
		return "", nil, err
	}
	documents, err := document.Parse(name, text)
	return text, documents, err
}

// changed returns the tree that results from changes. It shares what they leave alone, and alters no node.
func changed(root *document.Node, changes []Change) (*document.Node, error) {
	for _, change := range changes {
		value, err := document.ParseJSON5("", string(change.Value))
		if err != nil {
			return nil, fmt.Errorf("the value for %s: %w", load.FormatPath(change.Path), err)
		}
		if value == nil && root.Get(change.Path...) == nil {
			continue
		}
		if root, err = graft(root, change.Path, 0, value); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func graft(n *document.Node, path []string, depth int, value *document.Node) (*document.Node, error) {
	if depth == len(path) {
		return value, nil
	}
	if n.Absent() {
		n = &document.Node{Kind: document.Object}
	}
	key := path[depth]
	index := n.Index(key)
	if index < 0 && n.Kind != document.Object && (n.Kind != document.Array || key != strconv.Itoa(len(n.Children))) {
		return nil, fmt.Errorf("%s cannot be set, because %s is %s with no %q; set that as a whole",
			load.FormatPath(path), cmp.Or(load.FormatPath(path[:depth]), "the document"), n.Kind, key)
	}
	child, err := graft(n.Get(key), path, depth+1, value)
	children := slices.Clone(n.Children)
	switch {
	case err != nil:
		return nil, err
	case child == nil:
		children = slices.Delete(children, index, index+1)
	case index < 0:
		children = append(children, child.WithKey(key))
	default:
		children[index] = child.WithKey(key)
	}
	return n.WithChildren(children), nil
}
