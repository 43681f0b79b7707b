package edit

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// holder is one of the places that together make a merged value.
type holder struct {
	address
	path []string
	node *document.Node
}

// router sorts the differences between two merged trees by the file in which each must be made.
type router struct {
	*draft
	order   []address
	changes map[address][]Change
	err     error
}

// open returns the holders of a file's root. They have been read without fault, so their includes have no cycle.
func (r *router) open(file string) []holder {
	content, err := r.content(file)
	var documents []*document.Node
	if err == nil {
		_, documents, err = parse(file, content)
	}
	r.err = errors.Join(r.err, err)
	root := holder{address: address{file: file}}
	if index := slices.IndexFunc(documents, func(n *document.Node) bool { return !n.Absent() }); index >= 0 {
		root.index, root.node = index, documents[index]
	}
	return r.withIncludes(root)
}

// withIncludes lists what a place includes and then the place itself, so that a later holder wins.
func (r *router) withIncludes(h holder) (holders []holder) {
	for _, file := range load.Included(h.node) {
		holders = append(holders, r.open(file)...)
	}
	return append(holders, h)
}

func (r *router) record(h holder, value jsontext.Value, keys ...string) {
	if r.changes[h.address] == nil {
		r.order = append(r.order, h.address)
	}
	r.changes[h.address] = append(r.changes[h.address], Change{slices.Concat(h.path, keys), value})
}

func (r *router) descend(holders []holder, key string) (children []holder) {
	for _, h := range holders {
		if child := h.node.Get(key); child != nil {
			children = append(children, r.withIncludes(holder{h.address, append(slices.Clip(h.path), key), child})...)
		}
	}
	return children
}

func (r *router) diff(holders []holder, old, want *document.Node) {
	if document.Equal(old, want) || r.err != nil {
		return
	}
	// A place that does nothing but include one file stands for that file.
	holders = slices.DeleteFunc(holders, func(h holder) bool { return len(load.Included(h.node)) == 1 && len(h.node.Children) == 1 })
	if len(holders) == 0 {
		r.err = errChanged
		return
	}
	home := holders[len(holders)-1]
	switch {
	case old.Is(document.Object) && want.Is(document.Object):
		r.diffMembers(holders, old, want)
	case old.Is(document.Array) && want.Is(document.Array) && len(holders) == 1 && len(old.Children) == len(want.Children):
		for i := range old.Children {
			r.diff(r.descend(holders, old.Step(i)), old.Children[i], want.Children[i])
		}
	default:
		r.record(home, want.JSON())
		for _, h := range holders[:len(holders)-1] {
			// Lists are joined, not replaced, so the earlier parts must go.
			if h.node.Is(document.Array) && want.Is(document.Array) && home.node.Is(document.Array) {
				r.record(h, jsontext.Value("[]"))
			}
		}
	}
}

func (r *router) diffMembers(holders []holder, old, want *document.Node) {
	had, wanted := byKey(old), byKey(want)
	for _, member := range old.Children {
		if now := wanted[member.Key]; now != nil {
			if !document.Equal(member, now) {
				r.diff(r.descend(holders, member.Key), member, now)
			}
			continue
		}
		for _, h := range holders {
			if h.node.Get(member.Key) != nil {
				r.record(h, nil, member.Key)
			}
		}
	}
	for _, member := range want.Children {
		if had[member.Key] == nil {
			r.record(holders[len(holders)-1], member.JSON(), member.Key)
		}
	}
}

// prune removes mcp.servers, and then mcp, where a deletion has left it empty. One that holds comments stays.
func (r *router) prune() error {
	for _, part := range r.order {
		for _, path := range [][]string{{"mcp", "servers"}, {"mcp"}} {
			if !slices.ContainsFunc(r.changes[part], func(c Change) bool {
				return c.Value == nil && len(c.Path) > len(path) && slices.Equal(c.Path[:len(path)], path)
			}) {
				continue
			}
			text, documents, err := parse(part.file, r.after[part.file])
			if err != nil {
				return err
			}
			if n := documents[part.index].Get(path...); n.Is(document.Object) && len(n.Children) == 0 && strings.Trim(text[n.Start:n.End], "{}"+whitespace) == "" {
				if err := r.splice(part.file, part.index, Change{Path: path}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
