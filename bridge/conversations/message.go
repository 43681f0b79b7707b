package conversations

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// message is the part of a transcript's entry that the bridge reads. A field of an unexpected type counts as absent.
type message struct {
	id   string
	role string
	// text is the content if that is a string, and otherwise the text of its first block.
	text   string
	fields wire.Object
}

func parseMessage(raw jsontext.Value) message {
	fields, _ := wire.ParseObject(raw)
	m := message{
		id:     cmp.Or(fields.Text("id"), fields.Object("__openclaw").Text("id")),
		role:   fields.Text("role"),
		text:   fields.Text("content"),
		fields: fields,
	}
	if blocks := fields.Array("content"); len(blocks) > 0 {
		first, _ := wire.ParseObject(blocks[0])
		m.text = first.Text("text")
	}
	return m
}

// attachments returns the blocks that are not text, and the media that OpenClaw keeps beside the content.
func (m message) attachments() []jsontext.Value {
	found := slices.DeleteFunc(m.fields.Array("content"), func(raw jsontext.Value) bool {
		block, err := wire.ParseObject(raw)
		return err != nil || block.Text("type") == "text"
	})
	media := m.fields.Object("__openclaw").Array("media")
	if len(media) == 0 {
		media = m.legacyMedia()
	}
	for _, item := range media {
		found = append(found, wire.Object{}.With("type", wire.Quote("openclaw_media")).With("media", item).JSON())
	}
	return found
}

// legacyMedia converts the parallel arrays of OpenClaw 2026.7.1 into the shape that 2026.9.6 uses.
func (m message) legacyMedia() []jsontext.Value {
	paths := m.fields.Array("MediaPaths")
	types := m.fields.Array("MediaTypes")
	if len(paths) == 0 && m.fields.Has("MediaPath") {
		paths = []jsontext.Value{m.fields.Get("MediaPath")}
		types = []jsontext.Value{m.fields.Get("MediaType")}
	}
	var media []jsontext.Value
	for i, path := range paths {
		item := wire.Object{}.With("path", path)
		if i < len(types) && types[i] != nil {
			item = item.With("contentType", types[i])
		}
		media = append(media, item.JSON())
	}
	return media
}
