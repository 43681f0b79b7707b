package pool

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// MaxDefinition bounds the definition of one tool.
const MaxDefinition = 1 << 20

var seed = maphash.MakeSeed()

// definition is one tool as its server lists it.
type definition struct {
	ownName string
	// listed is as it came, and raw the same with the few repairs that clients demand.
	listed, raw jsontext.Value
	sum         uint64
	headers     []wire.ParamHeader
	// modernOutput marks an output schema that is no object's, which revisions before 2026-07-28 forbid.
	modernOutput      bool
	forModel, forApps bool
}

// parseDefinition refuses a tool that would make a strict client reject the whole list.
func parseDefinition(raw jsontext.Value) (definition, error) {
	d := definition{listed: raw, raw: raw, sum: maphash.Bytes(seed, raw), forModel: true, forApps: true}
	tool, _ := wire.ParseObject(raw)
	if d.ownName = tool.Text("name"); d.ownName == "" {
		return d, errors.New("it has no name")
	}
	if len(raw) > MaxDefinition {
		return d, fmt.Errorf("its definition is larger than %d MiB", MaxDefinition>>20)
	}
	if isNull := func(m wire.Member) bool { return m.Value.Kind() == 'n' && toolKinds(string(m.Name)) != "" }; slices.ContainsFunc(tool, isNull) {
		tool = slices.DeleteFunc(tool, isNull)
		d.raw = tool.JSON()
	}
	schema := tool.Object("inputSchema")
	if err := errors.Join(tool.CheckUnique(), checkKinds(tool, "", toolKinds), checkKinds(tool.Object("annotations"), "annotations.", annotationKinds),
		checkSchema(schema, "inputSchema."), checkSchema(tool.Object("outputSchema"), "outputSchema.")); err != nil {
		return d, err
	}
	objectType := wire.Object{}.With("type", wire.Quote("object"))
	switch {
	case schema == nil:
		d.raw = wire.Prepend(d.raw, wire.Object{}.With("inputSchema", objectType.JSON()))
	case schema.Get("type") == nil && (schema.Has("anyOf") || schema.Has("oneOf") || schema.Has("allOf")):
		return d, errors.New(`its inputSchema is a root anyOf, oneOf or allOf with no "type"`)
	case schema.Get("type") == nil:
		d.raw = wire.Replace(d.raw, "inputSchema", wire.Prepend(tool.Get("inputSchema"), objectType))
	case schema.Text("type") != "object":
		return d, errors.New(`the "type" of its inputSchema is not "object"`)
	}
	d.modernOutput = tool.Has("outputSchema") && tool.Object("outputSchema").Text("type") != "object"
	if ui := tool.Object("_meta").Object("ui"); ui.Has("visibility") {
		lists := func(who string) bool {
			return slices.ContainsFunc(ui.Array("visibility"), func(v jsontext.Value) bool { return wire.Unquote(v) == who })
		}
		d.forModel, d.forApps = lists("model"), lists("app")
	}
	var err error
	d.headers, err = wire.ParamHeaders(tool.Get("inputSchema"))
	return d, err
}

// toolKinds and annotationKinds give the first characters that a member's value may have, or "" for any.
func toolKinds(name string) string {
	switch name {
	case "title", "description":
		return `"`
	case "inputSchema", "outputSchema", "annotations", "execution", "_meta":
		return "{"
	case "icons":
		return "["
	}
	return ""
}

func annotationKinds(name string) string {
	switch name {
	case "title":
		return `"`
	case "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint":
		return "tf"
	}
	return ""
}

func checkKinds(object wire.Object, path string, kinds func(name string) string) error {
	for _, m := range object {
		if allowed := kinds(string(m.Name)); allowed != "" && !bytes.ContainsAny(m.Value[:1], allowed) {
			return fmt.Errorf("its %s%s has the wrong type", path, m.Name)
		}
	}
	return nil
}

func checkSchema(schema wire.Object, path string) error {
	if slices.ContainsFunc(schema.Array("required"), func(name jsontext.Value) bool { return name.Kind() != '"' }) {
		return fmt.Errorf("its %srequired is not a list of names", path)
	}
	return checkKinds(schema, path, func(name string) string {
		switch name {
		case "properties":
			return "{"
		case "required":
			return "["
		}
		return ""
	})
}

// digest is what a pin records. It ignores spacing and key order.
func (d *definition) digest() string {
	canonical := d.listed.Clone()
	_ = canonical.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.ReorderRawObjects(true)) // It was validated on arrival.
	sum := sha256.Sum256(canonical)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Pins returns the digest of each tool of a server's list, by its own name.
func Pins(tools []jsontext.Value) map[string]string {
	pins := make(map[string]string, len(tools))
	for _, raw := range slices.Backward(tools) {
		if d, _ := parseDefinition(raw); d.ownName != "" {
			pins[d.ownName] = d.digest()
		}
	}
	return pins
}
