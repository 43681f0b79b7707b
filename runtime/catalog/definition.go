package catalog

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

// definition is one tool as its server lists it.
type definition struct {
	// OwnName is the server's own name for the tool.
	OwnName string
	// Headers are the arguments that a call over modern HTTP mirrors in its headers.
	Headers []wire.ParamHeader

	// listed is the definition as it came, and repaired is the same with the few repairs that clients demand.
	listed   jsontext.Value
	repaired jsontext.Value
	sum      uint64
	// modernOutput marks an output schema that describes no object, which revisions before 2026-07-28 forbid.
	modernOutput bool
	// forModel and forApps say to whom the server offers the tool.
	forModel bool
	forApps  bool
}

// parseDefinition reads a tool. It returns an error for one that would make a strict client reject the whole list.
func parseDefinition(raw jsontext.Value) (definition, error) {
	tool, _ := wire.ParseObject(raw)
	d := definition{
		OwnName:  tool.Text("name"),
		listed:   raw,
		repaired: raw,
		sum:      maphash.Bytes(hashSeed, raw),
		forModel: true,
		forApps:  true,
	}
	if d.OwnName == "" {
		return d, errors.New("it has no name")
	}
	if len(raw) > MaxDefinition {
		return d, fmt.Errorf("its definition is larger than %d MiB", MaxDefinition>>20)
	}
	if slices.ContainsFunc(tool, isNullOption) {
		tool = slices.DeleteFunc(tool, isNullOption)
		d.repaired = tool.JSON()
	}
	if err := checkTool(tool); err != nil {
		return d, err
	}
	if err := d.completeInputSchema(tool); err != nil {
		return d, err
	}
	d.modernOutput = tool.Has("outputSchema") && tool.Object("outputSchema").Text("type") != "object"
	if ui := tool.Object("_meta").Object("ui"); ui.Has("visibility") {
		d.forModel = containsText(ui.Array("visibility"), "model")
		d.forApps = containsText(ui.Array("visibility"), "app")
	}
	var err error
	d.Headers, err = wire.ParamHeaders(tool.Get("inputSchema"))
	return d, err
}

// completeInputSchema supplies a missing input schema or root type, which clients require.
func (d *definition) completeInputSchema(tool wire.Object) error {
	schema := tool.Object("inputSchema")
	objectType := wire.Object{}.With("type", wire.Quote("object"))
	untyped := schema.Get("type") == nil
	switch {
	case schema == nil:
		d.repaired = wire.Prepend(d.repaired, wire.Object{}.With("inputSchema", objectType.JSON()))
	case untyped && (schema.Has("anyOf") || schema.Has("oneOf") || schema.Has("allOf")):
		return errors.New(`its inputSchema is a root anyOf, oneOf or allOf with no "type"`)
	case untyped:
		d.repaired = wire.Replace(d.repaired, "inputSchema", wire.Prepend(tool.Get("inputSchema"), objectType))
	case schema.Text("type") != "object":
		return errors.New(`the "type" of its inputSchema is not "object"`)
	}
	return nil
}

func containsText(values []jsontext.Value, text string) bool {
	return slices.ContainsFunc(values, func(value jsontext.Value) bool { return wire.Unquote(value) == text })
}

// isNullOption reports whether a member is an optional part of a tool that the server has set to null.
func isNullOption(member wire.Member) bool {
	_, known := toolKinds[string(member.Name)]
	return known && member.Value.Kind() == 'n'
}

// memberKinds gives, for the members of an object that have a fixed type, the characters that their JSON may begin with.
type memberKinds map[string]string

var (
	toolKinds = memberKinds{
		"title":        `"`,
		"description":  `"`,
		"inputSchema":  "{",
		"outputSchema": "{",
		"annotations":  "{",
		"execution":    "{",
		"_meta":        "{",
		"icons":        "[",
	}
	annotationKinds = memberKinds{
		"title":           `"`,
		"readOnlyHint":    "tf",
		"destructiveHint": "tf",
		"idempotentHint":  "tf",
		"openWorldHint":   "tf",
	}
	schemaKinds = memberKinds{
		"properties": "{",
		"required":   "[",
	}
)

func (k memberKinds) check(object wire.Object, path string) error {
	for _, member := range object {
		allowed, known := k[string(member.Name)]
		if known && !bytes.ContainsAny(member.Value[:1], allowed) {
			return fmt.Errorf("its %s%s has the wrong type", path, member.Name)
		}
	}
	return nil
}

func checkTool(tool wire.Object) error {
	return errors.Join(
		tool.CheckUnique(),
		toolKinds.check(tool, ""),
		annotationKinds.check(tool.Object("annotations"), "annotations."),
		checkSchema(tool.Object("inputSchema"), "inputSchema."),
		checkSchema(tool.Object("outputSchema"), "outputSchema."),
	)
}

func checkSchema(schema wire.Object, path string) error {
	for _, name := range schema.Array("required") {
		if name.Kind() != '"' {
			return fmt.Errorf("its %srequired is not a list of names", path)
		}
	}
	return schemaKinds.check(schema, path)
}

// HasArgument reports whether the tool's input schema has a property.
func (d *definition) HasArgument(name string) bool {
	tool, _ := wire.ParseObject(d.repaired)
	return tool.Object("inputSchema").Object("properties").Get(name) != nil
}

// digest returns what a pin records. It ignores spacing and key order.
func (d *definition) digest() string {
	canonical := d.listed.Clone()
	// Formatting cannot fail, because the JSON was validated when it arrived.
	_ = canonical.Format(
		jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true),
		jsontext.ReorderRawObjects(true),
	)
	sum := sha256.Sum256(canonical)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Pins returns the digest of each tool of a server's list, by its own name. Of two with one name, the first counts.
func Pins(tools []jsontext.Value) map[string]string {
	pins := make(map[string]string, len(tools))
	for _, raw := range slices.Backward(tools) {
		if d, _ := parseDefinition(raw); d.OwnName != "" {
			pins[d.OwnName] = d.digest()
		}
	}
	return pins
}
