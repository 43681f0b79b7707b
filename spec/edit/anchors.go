package edit

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// An edit to an anchored YAML value must not reach the places that refer to it. The rewriter records each anchor
// whose value it changes or removes, and replaces the aliases of that anchor with the value that they had.

// markAnchorChanged records that the value at s changes, if it has an anchor.
func (w *rewriter) markAnchorChanged(s *span) {
	if s.node != nil && s.node.Anchor != "" {
		w.changedAnchors[s.node] = true
	}
}

// markAnchorsRemoved records that the anchors at and within s are gone.
func (w *rewriter) markAnchorsRemoved(s *span) {
	if !w.style.isYAML {
		return
	}
	w.markAnchorChanged(s)
	for _, child := range s.children {
		w.markAnchorsRemoved(child)
	}
}

// hasStaleAlias reports whether s holds an alias of a value that is changed or removed.
// An anchor comes before its aliases in the text, so it has been marked by the time that s is reached.
func (w *rewriter) hasStaleAlias(s *span) bool {
	if len(w.changedAnchors) == 0 {
		return false
	}
	return w.changedAnchors[s.node.Alias] || slices.ContainsFunc(s.children, w.hasStaleAlias)
}

// inheritedKeys returns the keys that a << member supplies to its object. It returns nil if the member has to
// be removed, because its source changes, or because it supplies nothing or a key that want does not have.
func (w *rewriter) inheritedKeys(merge *span, want *document.Node) map[string]bool {
	keys := map[string]bool{}
	collectMergedKeys(merge.node, keys)
	if len(keys) == 0 || w.hasStaleAlias(merge) {
		return nil
	}
	for key := range keys {
		if want.Get(key) == nil {
			return nil
		}
	}
	return keys
}

// collectMergedKeys adds the keys that the value of a << member supplies. The value is a mapping, an alias of
// one, or a list of those.
func collectMergedKeys(n *yaml.Node, keys map[string]bool) {
	if n.Alias != nil {
		n = n.Alias
	}
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			collectMergedKeys(item, keys)
		}
		return
	}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if isMergeKey(key) {
			collectMergedKeys(value, keys)
		} else {
			keys[key.Value] = true
		}
	}
}

func isMergeKey(key *yaml.Node) bool { return key.Tag == "!!merge" }
