package wire

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// headerKeyword is the annotation by which a schema asks for a property to be mirrored into a header.
	headerKeyword = "x-mcp-header"
	// maxParamDepth bounds the search of a schema for headerKeyword.
	maxParamDepth = 32
)

// mirrorableTypes are the types of the properties that can be mirrored.
var mirrorableTypes = []string{"string", "integer", "boolean"}

// ParamHeader is a tool argument that MCP 2026-07-28 mirrors into an HTTP header.
type ParamHeader struct {
	// Name is the whole header name, in canonical form.
	Name string
	// path leads from the arguments to the property. It is never empty.
	path []string
}

// ParamHeaders finds the x-mcp-header annotations of an input schema.
// It returns the valid ones, and an error for those that the protocol forbids.
func ParamHeaders(schema jsontext.Value) ([]ParamHeader, error) {
	var search headerSearch
	err := search.visit(schema, schemaPosition{plain: true})
	return search.found, err
}

// schemaPosition is the place of a subschema within an input schema.
type schemaPosition struct {
	depth int
	// plain is set if only "properties" keywords lead here. An annotation is not allowed anywhere else.
	plain bool
	// path holds the names of those properties.
	path []string
}

// property returns the position of one of the subschema's properties.
func (p schemaPosition) property(name string) schemaPosition {
	return schemaPosition{
		depth: p.depth + 1,
		plain: p.plain,
		path:  append(slices.Clip(p.path), name),
	}
}

// nested returns the position of anything else within the subschema.
func (p schemaPosition) nested() schemaPosition { return schemaPosition{depth: p.depth + 1} }

// headerSearch collects the annotations of one input schema.
type headerSearch struct {
	found []ParamHeader
}

// visit searches a subschema, or an array of them.
func (s *headerSearch) visit(schema jsontext.Value, at schemaPosition) error {
	if !bytes.Contains(schema, []byte(headerKeyword)) {
		return nil
	}
	if at.depth > maxParamDepth {
		return fmt.Errorf("%s is nested deeper than %d", headerKeyword, maxParamDepth)
	}
	var errs []error
	items, _ := ParseArray(schema)
	for _, item := range items {
		errs = append(errs, s.visit(item, at.nested()))
	}
	object, _ := ParseObject(schema)
	for _, keyword := range object {
		switch string(keyword.Name) {
		case headerKeyword:
			errs = append(errs, s.add(object, at))
		case "properties":
			for _, property := range object.Object("properties") {
				errs = append(errs, s.visit(property.Value, at.property(string(property.Name))))
			}
		case "const", "default", "enum", "examples":
			// These hold data, not schemas.
		default:
			errs = append(errs, s.visit(keyword.Value, at.nested()))
		}
	}
	return errors.Join(errs...)
}

// add records the annotation of a property, if it is valid.
func (s *headerSearch) add(property Object, at schemaPosition) error {
	name := property.Text(headerKeyword)
	header := ParamHeader{Name: http.CanonicalHeaderKey(HeaderParamPrefix + name), path: at.path}
	switch {
	case name == "" || strings.ContainsFunc(name, forbiddenInHeaderName):
		return fmt.Errorf("%s %.64q is no header name", headerKeyword, name)
	case !at.plain || len(at.path) == 0:
		return fmt.Errorf("%s %.64q is not on a plain property", headerKeyword, name)
	case !slices.Contains(mirrorableTypes, property.Text("type")):
		return fmt.Errorf("%s %.64q is not on a string, integer or boolean", headerKeyword, name)
	case slices.ContainsFunc(s.found, func(other ParamHeader) bool { return other.Name == header.Name }):
		return fmt.Errorf("%s %.64q is used twice", headerKeyword, name)
	}
	s.found = append(s.found, header)
	return nil
}

func forbiddenInHeaderName(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
}

// Value returns the text that the header carries for a call's params.
// It returns false if the argument is missing, or is not a string, a number or a boolean.
func (h ParamHeader) Value(params Object) (string, bool) {
	last := len(h.path) - 1
	parent := params.Object("arguments")
	for _, name := range h.path[:last] {
		parent = parent.Object(name)
	}
	value := parent.Get(h.path[last])
	switch value.Kind() {
	case kindString:
		return Unquote(value), true
	case kindNumber:
		return plainDecimal(value), true
	case kindTrue, kindFalse:
		return string(value), true
	default:
		return string(value), false
	}
}

// plainDecimal writes a JSON number without an exponent or trailing zeros, so that 42.0 becomes 42.
func plainDecimal(number jsontext.Value) string {
	if !bytes.ContainsAny(number, ".eE") {
		return string(number)
	}
	// A number that is out of range becomes infinite, and then matches no header.
	parsed, _ := strconv.ParseFloat(string(number), 64)
	return strconv.FormatFloat(parsed, 'f', -1, 64)
}
