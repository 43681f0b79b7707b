package catalog

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// AdaptResult makes the tool's result readable for an agent. Before 2026-07-28, structuredContent must be an object,
// so a legacy agent gets any other value as text. An ordinary result is neither scanned nor copied.
func (t *Tool) AdaptResult(reply *wire.Message, modern bool) {
	value := reply.Fields.Get("structuredContent")
	if modern || value == nil || value.Kind() == '{' {
		return
	}
	fields := reply.Fields.Without("structuredContent")
	content := fields.Array("content")
	// Many servers write null for a member that they do not have.
	isAbsent := value.Kind() == 'n' && !t.modernOutput
	if !isAbsent && !hasAsText(content, value) {
		block, _ := wire.ParseArray(wire.TextContent(value))
		content = append(content, block...)
	}
	reply.SetFields(fields.With("content", wire.Array(content)))
}

// hasAsText reports whether a block of content holds a value, as JSON or, for a string, as itself.
func hasAsText(content []jsontext.Value, value jsontext.Value) bool {
	want := canonical(value)
	return slices.ContainsFunc(content, func(raw jsontext.Value) bool {
		block, _ := wire.ParseObject(raw)
		text := block.Text("text")
		if value.Kind() == '"' && text == wire.Unquote(value) {
			return block.Has("text")
		}
		return bytes.Equal(canonical(jsontext.Value(text)), want)
	})
}
