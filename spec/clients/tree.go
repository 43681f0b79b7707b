package clients

import (
	"slices"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// The helpers in this file read and change a parsed entry. The entry has not been validated yet, so they accept
// a node that is nil or of an unexpected kind.

func stringNode(text string) *document.Node {
	return &document.Node{Kind: document.String, Text: text}
}

func listNode(items []string) *document.Node {
	list := &document.Node{Kind: document.Array}
	for _, item := range items {
		list.Children = append(list.Children, stringNode(item))
	}
	return list
}

func children(n *document.Node) []*document.Node {
	if n == nil {
		return nil
	}
	return n.Children
}

func textOf(n *document.Node) string {
	if n == nil {
		return ""
	}
	return n.Text
}

func isTrue(n *document.Node) bool  { return textOf(n) == "true" }
func isFalse(n *document.Node) bool { return textOf(n) == "false" }

// stringsOf returns the items of a list. A single string counts as a list of one.
func stringsOf(n *document.Node) []string {
	if n.Is(document.String) {
		return []string{n.Text}
	}
	var items []string
	for _, item := range children(n) {
		items = append(items, item.Text)
	}
	return items
}

// firstMember returns the member for the first of the keys that n has, or nil.
func firstMember(n *document.Node, keys ...string) *document.Node {
	for _, key := range keys {
		if member := n.Get(key); member != nil {
			return member
		}
	}
	return nil
}

// put sets the value at a path, creating the objects that lead to it. It does nothing if the value is absent.
// It also does nothing if the path leads through something other than an object, which validation refuses later.
func put(n, value *document.Node, path ...string) {
	if value.Absent() || !n.Is(document.Object) {
		return
	}
	key, rest := path[0], path[1:]
	if len(rest) > 0 {
		if n.Get(key).Absent() {
			put(n, &document.Node{Kind: document.Object}, key)
		}
		put(n.Get(key), value, rest...)
		return
	}
	if index := n.Index(key); index >= 0 {
		n.Children[index] = value.WithKey(key)
	} else {
		n.Children = append(n.Children, value.WithKey(key))
	}
}

// addToList adds an item to the list at a path, unless the list has it already.
func addToList(n *document.Node, item string, path ...string) {
	if items := stringsOf(n.Get(path...)); !slices.Contains(items, item) {
		put(n, listNode(append(items, item)), path...)
	}
}

// take removes a member and returns it. It returns nil if there is no such member.
func take(n *document.Node, key string) *document.Node {
	index := n.Index(key)
	if index < 0 {
		return nil
	}
	member := n.Children[index]
	n.Children = slices.Delete(n.Children, index, index+1)
	return member
}

// walkScalars visits the scalars at and below n, except nulls. Each is passed with the nearest key above it,
// so the items of a list get the key of the list.
func walkScalars(n *document.Node, key string, visit func(scalar *document.Node, key string)) {
	if n.Absent() {
		return
	}
	switch n.Kind {
	case document.Object:
		for _, member := range n.Children {
			walkScalars(member, member.Key, visit)
		}
	case document.Array:
		for _, item := range n.Children {
			walkScalars(item, key, visit)
		}
	default:
		visit(n, key)
	}
}

// appendUnique appends an item that the list does not have yet.
func appendUnique(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
