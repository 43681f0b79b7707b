package catalog

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// maxArgumentName is the longest name that Anthropic's API accepts for an argument.
const maxArgumentName = 64

// anyValue is the schema that every value satisfies.
var anyValue = jsontext.Value("{}")

// typeAliases maps the names that programming languages give to JSON's types.
var typeAliases = map[string]string{
	"str": "string", "text": "string", "int": "integer", "long": "integer", "float": "number", "double": "number",
	"bool": "boolean", "dict": "object", "map": "object", "list": "array", "none": "null",
}

// tupleStep matches the step of a reference into a tuple as drafts before 2020-12 wrote it.
var tupleStep = regexp.MustCompile(`/items(/\d+)\b`)

// keywordShape holds the mends that make a subschema valid under JSON Schema 2020-12.
// A keyword that is beyond mending is left out. That only loosens the schema, and the server still checks each call.
var keywordShape shape

// The table is filled here, because asSchema both stands in it and reads it.
func init() {
	keywordShape = shape{}
	add := func(mendValue mend, names ...string) {
		for _, name := range names {
			keywordShape[name] = mendValue
		}
	}
	add(asTypes, "type")
	add(asNames, "required")
	add(asReference, "$ref")
	add(only(isPattern), "pattern")
	add(asText, "title", "description")
	add(ofKind('"'), "$schema", "$id", "format")
	add(ofKind('['), "enum", "examples")
	add(asBoolean, "uniqueItems", "deprecated", "readOnly", "writeOnly")
	add(anyNumber, "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
	add(numberIn(math.SmallestNonzeroFloat64, math.MaxFloat64), "multipleOf")
	add(asCount, "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
	add(asSchema, "items", "contains", "additionalProperties", "propertyNames", "unevaluatedProperties")
	add(asCondition, "not", "if", "then", "else")
	add(asSchemas, "allOf", "anyOf", "oneOf", "prefixItems")
	add(mapOf(asSchema), "properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
}

// asSchema returns a subschema in a form that model providers accept. They refuse a whole request for one that is not.
func asSchema(raw jsontext.Value) jsontext.Value {
	if isBoolean(raw) {
		return raw
	}
	if raw.Kind() != '{' {
		// A type's name may stand where its schema should.
		if types := asTypes(raw); types != nil {
			return asSchema(wire.Object{}.With("type", types).JSON())
		}
		return anyValue
	}
	schema, _ := wire.ParseObject(raw)
	schema, upgraded := upgradeKeywords(schema)
	schema, changed := keywordShape.apply(schema)
	// OpenAI and Gemini demand "items" of every array.
	if !schema.Has("items") && bytes.Contains(schema.Get("type"), []byte(`"array"`)) {
		return schema.With("items", anyValue).JSON()
	}
	if !upgraded && changed == nil {
		return raw
	}
	return schema.JSON()
}

// asCondition is asSchema where a schema that admits everything would not loosen its parent.
func asCondition(raw jsontext.Value) jsontext.Value {
	if raw.Kind() != '{' && !isBoolean(raw) {
		return nil
	}
	return asSchema(raw)
}

// upgradeKeywords rewrites the forms of earlier drafts that 2020-12 forbids, and reports whether there were any.
func upgradeKeywords(schema wire.Object) (wire.Object, bool) {
	upgraded := false
	for _, bound := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		exclusive, inclusive := bound[0], bound[1]
		if schema.True(exclusive) && schema.Has(inclusive) {
			schema = schema.With(exclusive, schema.Get(inclusive)).Without(inclusive)
			upgraded = true
		}
	}
	if tuple := schema.Get("items"); tuple.Kind() == '[' {
		rest := schema.Get("additionalItems")
		schema = schema.Without("items", "additionalItems").With("prefixItems", tuple)
		if rest != nil {
			schema = schema.With("items", rest)
		}
		upgraded = true
	}
	if marked := markedRequired(schema); marked != nil {
		schema = schema.With("required", wire.Array(append(schema.Array("required"), marked...)))
		upgraded = true
	}
	return schema, upgraded
}

// markedRequired returns the names of the properties that say "required": true themselves, as in draft 3.
func markedRequired(schema wire.Object) []jsontext.Value {
	if !bytes.Contains(schema.Get("properties"), []byte(`"required"`)) {
		return nil
	}
	var names []jsontext.Value
	for _, property := range schema.Object("properties") {
		if keywords, _ := wire.ParseObject(property.Value); keywords.True("required") {
			names = append(names, wire.Quote(property.Name))
		}
	}
	return names
}

func asSchemas(value jsontext.Value) jsontext.Value {
	if isEmpty(value) {
		return nil
	}
	return listOf(asSchema)(value)
}

func asTypes(value jsontext.Value) jsontext.Value {
	if value.Kind() != '[' {
		return asType(value)
	}
	names := itemsOf(value)
	if len(names) == 0 || slices.ContainsFunc(names, func(name jsontext.Value) bool { return asType(name) == nil }) {
		return nil
	}
	return asNames(listOf(asType)(value))
}

func asType(value jsontext.Value) jsontext.Value {
	name := wire.Unquote(value)
	if slices.Contains(jsonTypes, name) {
		return value
	}
	name = strings.ToLower(name)
	if slices.Contains(jsonTypes, name) {
		return wire.Quote(name)
	}
	if alias, known := typeAliases[name]; known {
		return wire.Quote(alias)
	}
	return nil
}

// asNames mends a list of distinct strings. It accepts one string for a list of one.
func asNames(value jsontext.Value) jsontext.Value {
	if value.Kind() == '"' {
		return wire.Array([]jsontext.Value{value})
	}
	seen := map[string]bool{}
	return listOf(only(func(item jsontext.Value) bool {
		name := wire.Unquote(item)
		isNew := item.Kind() == '"' && !seen[name]
		seen[name] = true
		return isNew
	}))(value)
}

func asCount(value jsontext.Value) jsontext.Value {
	count := numberIn(0, math.MaxFloat64)(value)
	if _, fraction, _ := bytes.Cut(count, []byte(".")); len(bytes.Trim(fraction, "0")) > 0 {
		return nil
	}
	return count
}

// asReference keeps a reference into a tuple valid, since upgradeKeywords moves the tuple.
func asReference(value jsontext.Value) jsontext.Value {
	if value.Kind() != '"' {
		return nil
	}
	if !tupleStep.Match(value) {
		return value
	}
	return tupleStep.ReplaceAll(value, []byte("/prefixItems$1"))
}

// isPattern reports whether a value is a regular expression in JavaScript's dialect or in Go's.
func isPattern(value jsontext.Value) bool {
	pattern := wire.Unquote(value)
	if checkPattern(pattern) == nil {
		return value.Kind() == '"'
	}
	_, err := regexp.Compile(pattern)
	return err == nil
}

// checkArgumentNames returns an error for an argument whose name makes Anthropic's API refuse a request.
// Such an argument is not renamed, because rules, hooks and the tool's description know it by its own name.
func checkArgumentNames(properties wire.Object) error {
	isRefused := func(r rune) bool { return !isNameCharacter(r) && r != '.' }
	for _, property := range properties {
		name := property.Name
		if len(name) == 0 || len(name) > maxArgumentName || bytes.ContainsFunc(name, isRefused) {
			const format = "its argument %.80q is not named with 1 to %d letters, digits, _, . or -"
			return fmt.Errorf(format, string(name), maxArgumentName)
		}
	}
	return nil
}
