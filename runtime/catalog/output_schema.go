package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// maxSchemaDepth bounds the subschemas and references on one path, since validators compile them recursively.
const maxSchemaDepth = 200

// metaSchema is the one foreign document that the TypeScript SDK's validator knows.
const metaSchema = "http://json-schema.org/draft-07/schema"

var (
	jsonTypes   = []string{"string", "number", "integer", "boolean", "null", "object", "array"}
	validAnchor = regexp.MustCompile(`^[A-Za-z_][-A-Za-z0-9._]*$`)
)

// keywordKinds gives the kinds of value, by their first characters, with which the validator can compile a keyword.
var keywordKinds = map[string]string{
	"$ref": `"`, "pattern": `"`, "format": `"`,
	"maximum": "0", "minimum": "0", "exclusiveMaximum": "0", "exclusiveMinimum": "0", "multipleOf": "0",
	"maxLength": "0", "minLength": "0", "maxItems": "0", "minItems": "0", "maxProperties": "0", "minProperties": "0",
	"uniqueItems": "tf", "nullable": "tf",
	"required": "[", "enum": "[", "allOf": "[", "anyOf": "[", "oneOf": "[",
	"properties": "{", "patternProperties": "{", "dependencies": "{",
	"items": "{[tf", "additionalItems": "{tf", "additionalProperties": "{tf", "contains": "{tf", "propertyNames": "{tf",
	"not": "{tf", "if": "{tf", "then": "{tf", "else": "{tf",
	"formatMaximum": `"`, "formatMinimum": `"`, "formatExclusiveMaximum": `"`, "formatExclusiveMinimum": `"`,
}

// outputCheck finds what keeps the TypeScript SDK's validator, Ajv, from compiling an output schema.
// That SDK compiles every output schema when it lists tools, and one failure fails the list.
type outputCheck struct {
	pointers
	// named holds the subschemas that have an $id or an anchor, by their absolute references.
	named map[string]jsontext.Value
	// ids holds the documents that the schema declares, which a client remembers across all tools.
	ids []string
	// visited holds the targets of references that have been checked.
	visited map[*byte]bool
}

// place is where a subschema stands.
type place struct {
	// base is the document that its references are relative to.
	base  string
	depth int
	// sameValue holds the schemas on the way here that apply to the same value. A reference to one would never end.
	sameValue []*byte
}

// checkOutputSchema returns the ids that a schema declares, or why it does not compile.
func checkOutputSchema(schema jsontext.Value) ([]string, error) {
	var c outputCheck
	// Only a keyword that begins with a dollar sign, which may be escaped, declares or uses a name.
	if bytes.ContainsAny(schema, `$\`) {
		c.named = map[string]jsontext.Value{"#": schema}
		c.visited = map[*byte]bool{}
		if err := c.collectNames(schema, ""); err != nil {
			return nil, err
		}
	}
	return c.ids, c.check(schema, place{})
}

// collectNames notes the ids and anchors of a schema. The validator looks for them under unknown keywords too.
func (c *outputCheck) collectNames(raw jsontext.Value, base string) error {
	schema, _ := wire.ParseObject(raw)
	base, err := c.declare(raw, schema, base)
	if err != nil {
		return err
	}
	for _, keyword := range schema {
		for _, child := range subschemas(keyword) {
			if err := c.collectNames(child, base); err != nil {
				return err
			}
		}
	}
	return nil
}

// declare notes the names of one subschema, and returns the base within it.
func (c *outputCheck) declare(raw jsontext.Value, schema wire.Object, base string) (string, error) {
	var names []string
	if id := schema.Get("$id"); id != nil {
		document, fragment, ok := resolveReference(base, wire.Unquote(id))
		isRoot := same(raw, c.named["#"])
		if !ok || id.Kind() != '"' || isRoot && document == "" && len(fragment) <= len("#/") {
			return "", fmt.Errorf("the $id %.64s is no identifier", id)
		}
		if document != base || isRoot {
			c.ids = append(c.ids, document)
		}
		base = document
		names = append(names, document+fragment)
	}
	for _, keyword := range []string{"$anchor", "$dynamicAnchor"} {
		if anchor := schema.Get(keyword); anchor.Kind() == '"' {
			if !validAnchor.MatchString(wire.Unquote(anchor)) {
				return "", fmt.Errorf("the anchor %.64s is no name", anchor)
			}
			names = append(names, base+"#"+wire.Unquote(anchor))
		}
	}
	for _, name := range names {
		if c.named[name] != nil || strings.Contains(name, "//json-schema.org/") {
			return "", fmt.Errorf("the identifier %.64q is taken", name)
		}
		c.named[name] = raw
	}
	return base, nil
}

// subschemas returns the values within a keyword that may be schemas.
func subschemas(keyword wire.Member) []jsontext.Value {
	switch string(keyword.Name) {
	case "const", "default", "enum", "examples", "required":
		return nil
	case "properties", "patternProperties", "dependencies", "$defs", "definitions":
		members, _ := wire.ParseObject(keyword.Value)
		values := make([]jsontext.Value, len(members))
		for i, member := range members {
			values[i] = member.Value
		}
		return values
	}
	if keyword.Value.Kind() == '{' {
		return []jsontext.Value{keyword.Value}
	}
	return itemsOf(keyword.Value)
}

// itemsOf returns the items of an array, or nil for any other value.
func itemsOf(value jsontext.Value) []jsontext.Value {
	if value.Kind() != '[' {
		return nil
	}
	items, _ := wire.ParseArray(value)
	return items
}

func (c *outputCheck) check(raw jsontext.Value, at place) error {
	switch {
	case isBoolean(raw):
		return nil
	case raw.Kind() != '{':
		return fmt.Errorf("%.64s is no schema", raw)
	case at.depth > maxSchemaDepth:
		return fmt.Errorf("it is more than %d schemas deep", maxSchemaDepth)
	}
	schema, _ := wire.ParseObject(raw)
	if err := checkType(schema); err != nil {
		return err
	}
	if id := schema.Text("$id"); id != "" && !same(c.named[at.base+"#"], raw) {
		at.base, _, _ = resolveReference(at.base, id)
	}
	at.depth++
	at.sameValue = append(slices.Clip(at.sameValue), &raw[0])
	for _, keyword := range schema {
		if err := checkKeyword(schema, keyword); err != nil {
			return err
		}
		if err := c.checkWithin(keyword, at); err != nil {
			return err
		}
	}
	return nil
}

// checkWithin checks the subschemas that a keyword applies. Definitions count only where a reference leads to them.
func (c *outputCheck) checkWithin(keyword wire.Member, at place) error {
	name := string(keyword.Name)
	switch name {
	case "$ref":
		return c.checkReference(wire.Unquote(keyword.Value), at)
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependencies":
	case "properties", "patternProperties", "additionalProperties", "propertyNames",
		"items", "additionalItems", "contains":
		at.sameValue = nil
	default:
		return nil
	}
	for _, child := range subschemas(keyword) {
		if name == "dependencies" && child.Kind() == '[' {
			continue
		}
		if err := c.check(child, at); err != nil {
			return err
		}
	}
	return nil
}

func (c *outputCheck) checkReference(reference string, at place) error {
	document, fragment, ok := resolveReference(at.base, reference)
	if document == metaSchema && fragment == "#" {
		return nil
	}
	target := c.named[document+fragment]
	if target == nil {
		target = c.follow(c.named[document+"#"], fragment)
	}
	switch {
	case !ok || target == nil:
		return fmt.Errorf("the $ref %.64q leads nowhere", reference)
	case slices.Contains(at.sameValue, &target[0]):
		return fmt.Errorf("the $ref %.64q leads to itself", reference)
	case c.visited[&target[0]]:
		return nil
	}
	c.visited[&target[0]] = true
	at.base = document
	return c.check(target, at)
}

func checkType(schema wire.Object) error {
	types := typesOf(schema.Get("type"))
	for _, name := range types {
		if !slices.Contains(jsonTypes, wire.Unquote(name)) {
			return fmt.Errorf("the type %.64s is unknown", name)
		}
	}
	nullable := schema.Get("nullable")
	if nullable != nil && len(types) == 0 || nullable.Kind() == 'f' && containsText(types, "null") {
		return errors.New(`"nullable" does not agree with "type"`)
	}
	return nil
}

// typesOf returns the names in the value of "type", which is one name or a list.
func typesOf(value jsontext.Value) []jsontext.Value {
	if value == nil || value.Kind() == '[' {
		return itemsOf(value)
	}
	return []jsontext.Value{value}
}

func checkKeyword(schema wire.Object, keyword wire.Member) error {
	name := string(keyword.Name)
	kinds, known := keywordKinds[name]
	if known && !strings.ContainsRune(kinds, rune(keyword.Value.Kind())) {
		return fmt.Errorf("%q has the wrong type", name)
	}
	switch name {
	case "id", "$async":
		return fmt.Errorf("the keyword %q is not supported", name)
	case "enum":
		if isEmpty(keyword.Value) {
			return errors.New(`"enum" is empty`)
		}
	case "pattern":
		return checkPattern(wire.Unquote(keyword.Value))
	case "patternProperties":
		for _, property := range schema.Object(name) {
			if err := checkPattern(string(property.Name)); err != nil {
				return err
			}
		}
	case "formatMaximum", "formatMinimum", "formatExclusiveMaximum", "formatExclusiveMinimum":
		if !slices.Contains([]string{"date", "time", "date-time"}, schema.Text("format")) {
			return fmt.Errorf("%q needs the format of a date or a time", name)
		}
	}
	return nil
}
