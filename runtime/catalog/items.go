package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// The shapes that clients demand of what a server lists. One item of another shape makes them reject the whole list.
var (
	iconShape = shape{
		"src":      ofKind('"'),
		"mimeType": ofKind('"'),
		"sizes":    listOf(ofKind('"')),
		"theme":    oneOf("light", "dark"),
	}
	toolShape = describedShape(shape{
		"outputSchema": ofKind('{'),
		"execution":    shape{"taskSupport": oneOf("required", "optional", "forbidden")}.object(),
		"annotations": shape{
			"title":           asText,
			"readOnlyHint":    asBoolean,
			"destructiveHint": asBoolean,
			"idempotentHint":  asBoolean,
			"openWorldHint":   asBoolean,
		}.object(),
	})
	argumentShape = shape{
		"name":        asText,
		"title":       asText,
		"description": asText,
		"required":    asBoolean,
	}
	promptShape   = describedShape(shape{"arguments": listOf(argumentShape.object("name"))})
	resourceShape = describedShape(shape{
		"name":     asText,
		"mimeType": ofKind('"'),
		"size":     anyNumber,
		"annotations": shape{
			"audience":     listOf(oneOf("user", "assistant")),
			"priority":     numberIn(0, 1),
			"lastModified": only(isTimestamp),
		}.object(),
	})
	infoShape = describedShape(shape{"name": asText, "version": asText, "websiteUrl": ofKind('"')})
)

// describedShape adds the members that every kind of item may have.
func describedShape(own shape) shape {
	maps.Copy(own, shape{
		"title":       asText,
		"description": asText,
		"icons":       listOf(iconShape.object("src")),
		"_meta":       ofKind('{'),
	})
	return own
}

// draft is an item that is being mended.
type draft struct {
	members wire.Object
	// encoded is the JSON of members, or nil after an edit.
	encoded jsontext.Value
	// mends says what was wrong with the item.
	mends []string
}

// newDraft mends the text and the members of an item that the member key identifies.
// With an error, which means that the item must be hidden, it still returns what it has read.
func newDraft(raw jsontext.Value, key string, itemShape shape) (draft, error) {
	text, wasValid := validText(raw)
	members, _ := wire.ParseObject(text)
	d := draft{members: members, encoded: text}
	if members.Text(key) == "" {
		return d, errors.New("it has no " + key)
	}
	if !wasValid {
		// The server would not know the item by a mended name.
		original, _ := wire.ParseObject(raw)
		if _, valid := validText(original.Get(key)); !valid {
			return d, fmt.Errorf("its %s is not valid Unicode", key)
		}
		d.mends = append(d.mends, "its text was not valid Unicode")
	}
	if nestsTooDeeply(text) {
		return d, fmt.Errorf("its definition is nested more than %d deep", MaxNesting)
	}
	var changed []string
	d.members, changed = itemShape.apply(members)
	for _, name := range changed {
		d.encoded = nil
		d.mends = append(d.mends, "its "+name+" had a wrong type or value")
	}
	return d, nil
}

// set changes a member, or removes it if value is nil, and notes why.
func (d *draft) set(name string, value jsontext.Value, why string) {
	if same(d.members.Get(name), value) {
		return
	}
	if value == nil {
		d.members = d.members.Without(name)
	} else {
		d.members = d.members.With(name, value)
	}
	d.encoded = nil
	d.mends = append(d.mends, why)
}

func (d *draft) encode() jsontext.Value {
	if d.encoded == nil {
		d.encoded = d.members.JSON()
	}
	return d.encoded
}

// mendItem mends a prompt, resource or template. It returns an error for one that must be hidden.
func mendItem(listing upstream.Listing, raw jsontext.Value) (draft, error) {
	if listing == upstream.Prompts {
		return mendPrompt(raw)
	}
	key := identifyingKey(listing)
	d, err := newDraft(raw, key, resourceShape)
	if err == nil && !d.members.Has("name") {
		d.set("name", d.members.Get(key), "it had no name")
	}
	return d, err
}

func mendPrompt(raw jsontext.Value) (draft, error) {
	d, err := newDraft(raw, "name", promptShape)
	if err != nil || d.mends == nil {
		return d, err
	}
	// A prompt that has lost an argument could not be used.
	original, _ := wire.ParseObject(raw)
	if !original.Has("arguments") || isEmpty(original.Get("arguments")) {
		return d, nil
	}
	if !d.members.Has("arguments") || len(d.members.Array("arguments")) < len(original.Array("arguments")) {
		return d, errors.New("its arguments are not a list of objects with names")
	}
	return d, nil
}

// mendInfo mends a serverInfo, and supplies the members without which clients refuse the handshake.
func mendInfo(server string, raw jsontext.Value) jsontext.Value {
	text, _ := validText(raw)
	info := infoShape.object()(text)
	if info == nil || nestsTooDeeply(info) {
		return nil
	}
	members, _ := wire.ParseObject(info)
	var missing wire.Object
	if !members.Has("name") {
		missing = missing.With("name", wire.Quote(server))
	}
	if !members.Has("version") {
		missing = missing.With("version", wire.Quote("unknown"))
	}
	return wire.Prepend(info, missing)
}

// mendHandshake returns a catalog whose serverInfo and capabilities a client can be given.
// The instructions need no mend, since they are held as text and become valid when they are quoted.
func mendHandshake(server string, lists *upstream.Catalog) *upstream.Catalog {
	info := mendInfo(server, lists.Info)
	capabilities, wasValid := validText(lists.Capabilities)
	if wasValid && same(info, lists.Info) {
		return lists
	}
	mended := *lists
	mended.Info = info
	mended.Capabilities = capabilities
	return &mended
}

// distinct returns the texts without repeats, in their order.
func distinct(texts []string) []string {
	seen := make(map[string]bool, len(texts))
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}
