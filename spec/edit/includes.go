package edit

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// layer is what one file contributes to a merged value. Through $include, a value may have several layers.
// They are always listed in the order of merging, so a later layer wins.
type layer struct {
	doc documentRef
	// path leads from the root of doc to node.
	path []string
	node *document.Node
}

// isOnlyInclude reports whether the layer does nothing but include one file.
func (l layer) isOnlyInclude() bool {
	return len(load.Included(l.node)) == 1 && len(l.node.Children) == 1
}

// router compares two merged trees, and assigns each difference to the file in which it must be made.
type router struct {
	draft  *draft
	routed changeSet
	// err ends the comparison once it is set.
	err error
}

// routeChanges returns the changes to file, and to the files that it includes, that turn its merged tree from
// old into want.
func (d *draft) routeChanges(file string, old, want *document.Node) (changeSet, error) {
	r := router{draft: d}
	r.diff(r.rootLayers(file), old, want)
	return r.routed, r.err
}

// rootLayers returns the layers of a file's root. The file has already been merged without error, so its
// includes have no cycle.
func (r *router) rootLayers(file string) []layer {
	root, err := r.readRoot(file)
	r.err = errors.Join(r.err, err)
	return r.withIncludes(root)
}

// readRoot returns the first document of a file that holds a value. The layer has no node if there is none.
func (r *router) readRoot(file string) (layer, error) {
	root := layer{doc: documentRef{file: file}}
	content, err := r.draft.content(file)
	if err != nil {
		return root, err
	}
	_, documents, err := parse(file, content)
	if err != nil {
		return root, err
	}
	for index, node := range documents {
		if !node.Absent() {
			root.doc.index = index
			root.node = node
			break
		}
	}
	return root, nil
}

// withIncludes returns the layers that l includes, followed by l itself.
func (r *router) withIncludes(l layer) []layer {
	var layers []layer
	for _, file := range load.Included(l.node) {
		layers = append(layers, r.rootLayers(file)...)
	}
	return append(layers, l)
}

// childLayers returns the layers of the member that key names, given the layers of its parent.
func (r *router) childLayers(parents []layer, key string) []layer {
	var layers []layer
	for _, parent := range parents {
		node := parent.node.Get(key)
		if node == nil {
			continue
		}
		child := layer{
			doc:  parent.doc,
			path: append(slices.Clip(parent.path), key),
			node: node,
		}
		layers = append(layers, r.withIncludes(child)...)
	}
	return layers
}

// record adds a change to the value that keys lead to within l. A nil value deletes.
func (r *router) record(l layer, value jsontext.Value, keys ...string) {
	r.routed.add(l.doc, Change{Path: slices.Concat(l.path, keys), Value: value})
}

// diff records the changes that turn old, the merged value of layers, into want.
func (r *router) diff(layers []layer, old, want *document.Node) {
	if r.err != nil || document.Equal(old, want) {
		return
	}
	// A layer that only includes one file stands for that file, so changes go to the included file.
	layers = slices.DeleteFunc(layers, layer.isOnlyInclude)
	if len(layers) == 0 {
		// The files no longer hold the value that was merged from them.
		r.err = errChanged
		return
	}

	bothObjects := old.Is(document.Object) && want.Is(document.Object)
	bothLists := old.Is(document.Array) && want.Is(document.Array)
	switch {
	case bothObjects:
		r.diffMembers(layers, old, want)
	case bothLists && len(layers) == 1 && len(old.Children) == len(want.Children):
		for i := range old.Children {
			r.diff(r.childLayers(layers, old.Step(i)), old.Children[i], want.Children[i])
		}
	default:
		r.replace(layers, want)
	}
}

// replace records want as the whole value of the last layer.
func (r *router) replace(layers []layer, want *document.Node) {
	last := layers[len(layers)-1]
	r.record(last, want.JSON())
	if !want.Is(document.Array) || !last.node.Is(document.Array) {
		return
	}
	// Merging concatenates lists, so the lists of the earlier layers must be emptied.
	for _, earlier := range layers[:len(layers)-1] {
		if earlier.node.Is(document.Array) {
			r.record(earlier, jsontext.Value("[]"))
		}
	}
}

// diffMembers compares two objects. A new member goes to the last layer.
func (r *router) diffMembers(layers []layer, old, want *document.Node) {
	wantedMembers := membersByKey(want)
	for _, member := range old.Children {
		wanted := wantedMembers[member.Key]
		if wanted == nil {
			r.deleteMember(layers, member.Key)
		} else if !document.Equal(member, wanted) {
			r.diff(r.childLayers(layers, member.Key), member, wanted)
		}
	}

	oldMembers := membersByKey(old)
	last := layers[len(layers)-1]
	for _, member := range want.Children {
		if oldMembers[member.Key] == nil {
			r.record(last, member.JSON(), member.Key)
		}
	}
}

// deleteMember deletes a member from every layer that has it, so that no earlier layer shows through.
func (r *router) deleteMember(layers []layer, key string) {
	for _, l := range layers {
		if l.node.Get(key) != nil {
			r.record(l, nil, key)
		}
	}
}
