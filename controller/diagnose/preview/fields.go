package preview

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// value is a part of a config in two forms of one shape: plain to compare, and masked to show.
type value struct{ plain, masked *document.Node }

func written(path []string, raw jsontext.Value) value {
	// The loader wrote this JSON. An absent section has none, and gives no node.
	plain, _ := document.ParseJSON5("", string(raw))
	masked, _ := document.ParseJSON5("", string(redact.JSONAt(path, raw, redact.Mask)))
	return value{plain, masked}
}

func (v value) member(key string) value { return value{v.plain.Get(key), v.masked.Get(key)} }

func (v value) equal(other value) bool { return document.Equal(v.plain, other.plain) }

// keys returns the keys of an object. ok is false for a value that is present and no object.
func (v value) keys() (keys []string, ok bool) {
	if !v.plain.Is(document.Object) {
		return nil, v.plain == nil
	}
	for _, member := range v.plain.Children {
		keys = append(keys, member.Key)
	}
	return keys, true
}

// differences descends through objects, and takes a list as one value.
func differences(path []string, old, now value) (fields []control.FieldChange) {
	if old.equal(now) {
		return nil
	}
	oldKeys, oldOK := old.keys()
	newKeys, newOK := now.keys()
	keys := slices.Compact(slices.Sorted(slices.Values(slices.Concat(oldKeys, newKeys))))
	if !oldOK || !newOK || len(keys) == 0 {
		return []control.FieldChange{{Path: load.FormatPath(path), Old: old.masked.JSON(), New: now.masked.JSON()}}
	}
	for _, key := range keys {
		fields = append(fields, differences(append(slices.Clip(path), key), old.member(key), now.member(key))...)
	}
	return fields
}
