package clients

import (
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

func stringNode(text string) *document.Node { return &document.Node{Kind: document.String, Text: text} }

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

// texts returns the items of a list, or a lone string.
func texts(n *document.Node) (items []string) {
	if n.Is(document.String) {
		return []string{n.Text}
	}
	for _, item := range children(n) {
		items = append(items, item.Text)
	}
	return items
}

// put sets the value at a path, making the objects that lead to it. It leaves a value of another kind for validation to refuse.
func put(n, value *document.Node, path ...string) {
	if value.Absent() || !n.Is(document.Object) {
		return
	}
	if len(path) > 1 {
		if n.Get(path[0]).Absent() {
			put(n, &document.Node{Kind: document.Object}, path[0])
		}
		put(n.Get(path[0]), value, path[1:]...)
	} else if index := n.Index(path[0]); index >= 0 {
		n.Children[index] = value.WithKey(path[0])
	} else {
		n.Children = append(n.Children, value.WithKey(path[0]))
	}
}

// extend adds an item to the list at a path.
func extend(n *document.Node, item string, path ...string) {
	if items := texts(n.Get(path...)); !slices.Contains(items, item) {
		put(n, listNode(append(items, item)), path...)
	}
}

// take removes a member and returns it.
func take(n *document.Node, key string) *document.Node {
	index := n.Index(key)
	if index < 0 {
		return nil
	}
	member := n.Children[index]
	n.Children = slices.Delete(n.Children, index, index+1)
	return member
}

// walk visits the scalars at and below n, each with the nearest key above it.
func walk(n *document.Node, key string, visit func(n *document.Node, key string)) {
	switch {
	case n.Absent():
	case n.Kind == document.Object:
		for _, member := range n.Children {
			walk(member, member.Key, visit)
		}
	case n.Kind == document.Array:
		for _, item := range n.Children {
			walk(item, key, visit)
		}
	default:
		visit(n, key)
	}
}

// rewrite passes the references of a text, and the runs of plain text between them, through two functions.
// An escaped reference is part of a run, without its escape.
func rewrite(text string, plain func(string) string, reference func(spec.Reference) string) string {
	var out, run strings.Builder
	offset := 0
	for _, ref := range spec.References(text) {
		run.WriteString(text[offset:ref.Start])
		if offset = ref.End; ref.Escaped {
			run.WriteString(text[ref.Start+1 : ref.End])
			continue
		}
		out.WriteString(plain(run.String()))
		out.WriteString(reference(ref))
		run.Reset()
	}
	return out.String() + plain(run.String()+text[offset:])
}

// escape returns what our config must say to mean exactly this text.
func escape(text string) string {
	var out strings.Builder
	offset := 0
	for _, ref := range spec.References(text) {
		out.WriteString(text[offset:ref.Start] + "$")
		offset = ref.Start
	}
	return out.String() + text[offset:]
}

func spell(ref spec.Reference) string {
	if ref.HasDefault {
		return "${" + ref.Name + ":-" + ref.Default + "}"
	}
	return "${" + ref.Name + "}"
}

// soleVariable returns the variable of a text that is one reference with no default, or "".
func soleVariable(text string) string {
	if refs := spec.References(text); len(refs) == 1 && refs[0].End-refs[0].Start == len(text) && !refs[0].Escaped && !refs[0].HasDefault {
		return refs[0].Name
	}
	return ""
}

// variableName joins words into a name that a reference can have, given a first word that starts with a letter.
func variableName(words ...string) string {
	return strings.Join(strings.FieldsFunc(strings.ToUpper(strings.Join(words, "_")), func(r rune) bool {
		return (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	}), "_")
}
