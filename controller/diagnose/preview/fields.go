package preview

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// configValue is a part of a config as it was written, in two trees of the same shape.
// Both are nil if the config lacks that part.
type configValue struct {
	// plain is for comparing.
	plain *document.Node
	// masked has its secrets masked, and is for printing.
	masked *document.Node
}

// parseValue parses the JSON that a config has at a path.
func parseValue(path []string, raw jsontext.Value) configValue {
	// The loader wrote this JSON, so parsing fails only for the empty text of an absent section, which gives nil.
	plain, _ := document.ParseJSON5("", string(raw))
	masked, _ := document.ParseJSON5("", string(redact.JSONAt(path, raw, redact.Mask)))
	return configValue{plain: plain, masked: masked}
}

func (v configValue) present() bool { return v.plain != nil }

// isLeaf reports whether the value is present and is not an object.
func (v configValue) isLeaf() bool { return v.present() && !v.plain.Is(document.Object) }

func (v configValue) equal(other configValue) bool { return document.Equal(v.plain, other.plain) }

func (v configValue) member(key string) configValue {
	return configValue{plain: v.plain.Get(key), masked: v.masked.Get(key)}
}

// keys returns the keys of an object, and nil for any other value.
func (v configValue) keys() []string {
	if !v.plain.Is(document.Object) {
		return nil
	}
	var keys []string
	for _, member := range v.plain.Children {
		keys = append(keys, member.Key)
	}
	return keys
}

// diffValues returns the differences between two values. It descends into objects, and takes a list as one value.
func diffValues(path []string, before, after configValue) []control.FieldChange {
	if before.equal(after) {
		return nil
	}
	keys := slices.Concat(before.keys(), after.keys())
	if before.isLeaf() || after.isLeaf() || len(keys) == 0 {
		return []control.FieldChange{{
			Path: load.FormatPath(path),
			Old:  before.masked.JSON(),
			New:  after.masked.JSON(),
		}}
	}
	slices.Sort(keys)
	var changes []control.FieldChange
	for _, key := range slices.Compact(keys) {
		memberPath := append(slices.Clip(path), key)
		changes = append(changes, diffValues(memberPath, before.member(key), after.member(key))...)
	}
	return changes
}
