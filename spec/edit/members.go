package edit

import (
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// memberEdit says what becomes of one member of a collection: it is added, removed or kept.
// The value of a kept member may still change from old to want.
type memberEdit struct {
	// span is nil for a member that is added.
	span *span
	old  *document.Node
	// want is nil for a member that is removed.
	want *document.Node
}

func (e memberEdit) isAdded() bool   { return e.span == nil }
func (e memberEdit) isRemoved() bool { return e.want == nil }
func (e memberEdit) isKept() bool    { return !e.isAdded() && !e.isRemoved() }

// diffMembers pairs the members of the collection at s with those that it should have.
// The edits are in the order in which the members will be written.
func (w *rewriter) diffMembers(s *span, old, want *document.Node) []memberEdit {
	if old.Kind == document.Array {
		return diffList(s.children, old.Children, want.Children)
	}
	return w.diffObject(s, old, want)
}

// diffObject keeps the written members in their order, and adds new ones at the end.
func (w *rewriter) diffObject(s *span, old, want *document.Node) []memberEdit {
	oldMembers := membersByKey(old)
	// unpaired holds the wanted members that no written member accounts for yet.
	unpaired := membersByKey(want)
	// inherited holds the keys that a YAML merge key still supplies.
	var inherited map[string]bool

	var edits []memberEdit
	for _, member := range s.children {
		edit := memberEdit{span: member}
		if member.isMerge {
			inherited = w.inheritedKeys(member, want)
			if inherited != nil {
				// The merge key has no node of its own. Any two equal values leave it as it is.
				edit.old = old
				edit.want = old
			}
		} else {
			key := member.key
			if unpaired[key] == nil {
				key = w.respellKey(member, old, unpaired)
			}
			edit.old = oldMembers[member.key]
			edit.want = unpaired[key]
			delete(unpaired, key)
		}
		edits = append(edits, edit)
	}

	for _, member := range want.Children {
		stillInherited := inherited[member.Key] && document.Equal(oldMembers[member.Key], member)
		if unpaired[member.Key] != nil && !stillInherited {
			edits = append(edits, memberEdit{want: member})
		}
	}
	return edits
}

// respellKey handles a member of object whose key is no longer wanted. If the key is another client's spelling
// and the edit adds ours, it renames the key in the text, so that the member keeps its place and its comments.
// It returns the key that the member has afterwards.
func (w *rewriter) respellKey(member *span, object *document.Node, wanted map[string]*document.Node) string {
	old := object.Get(member.key)
	keyStart := w.skipAny(member.memberStart, `"'`)
	if old == nil || !strings.HasPrefix(w.text[keyStart:], member.key) {
		return member.key
	}
	respelled := load.Respell(object.WithChildren([]*document.Node{old}))
	// When one key becomes two, the last of them carries its value.
	for _, ours := range slices.Backward(respelled.Children) {
		if wanted[ours.Key].Is(old.Kind) && object.Get(ours.Key) == nil {
			w.replace(keyStart, keyStart+len(member.key), ours.Key)
			return ours.Key
		}
	}
	return member.key
}

// diffList pairs items by position, except where that would pass over an insertion or a removal.
// spans holds the span of each old item.
func diffList(spans []*span, old, want []*document.Node) []memberEdit {
	var edits []memberEdit
	for len(old) > 0 || len(want) > 0 {
		switch {
		case startsWithExtraItem(want, old):
			edits = append(edits, memberEdit{want: want[0]})
			want = want[1:]
		case startsWithExtraItem(old, want):
			edits = append(edits, memberEdit{span: spans[0]})
			spans = spans[1:]
			old = old[1:]
		default:
			edits = append(edits, memberEdit{span: spans[0], old: old[0], want: want[0]})
			spans = spans[1:]
			old = old[1:]
			want = want[1:]
		}
	}
	return edits
}

// startsWithExtraItem reports whether the first of items has no counterpart in others. That is so when items is
// the longer list, and others is either empty or starts with something that comes later in items.
func startsWithExtraItem(items, others []*document.Node) bool {
	if len(items) <= len(others) {
		return false
	}
	if len(others) == 0 {
		return true
	}
	index := slices.IndexFunc(items, func(item *document.Node) bool { return document.Equal(others[0], item) })
	return index > 0
}
