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
	headerKeyword = "x-mcp-header"
	// maxParamDepth bounds the search of a schema for headerKeyword.
	maxParamDepth = 32
)

// ParamHeader is a tool argument that MCP 2026-07-28 mirrors into an HTTP header.
type ParamHeader struct {
	// Name is the whole header name, in canonical form.
	Name string
	path []string
}

// ParamHeaders finds the x-mcp-header annotations of an input schema, and refuses those that the protocol forbids.
func ParamHeaders(schema jsontext.Value) ([]ParamHeader, error) {
	var found []ParamHeader
	err := findParamHeaders(schema, nil, true, 0, &found)
	return found, err
}

// findParamHeaders walks a schema. It is reachable while the way to it has led through "properties" alone.
func findParamHeaders(schema jsontext.Value, path []string, reachable bool, depth int, found *[]ParamHeader) error {
	if !bytes.Contains(schema, []byte(headerKeyword)) {
		return nil
	}
	if depth > maxParamDepth {
		return fmt.Errorf("%s is nested deeper than %d", headerKeyword, maxParamDepth)
	}
	var errs []error
	items, _ := ParseArray(schema)
	for _, item := range items {
		errs = append(errs, findParamHeaders(item, nil, false, depth+1, found))
	}
	object, _ := ParseObject(schema)
	for _, m := range object {
		switch string(m.Name) {
		case headerKeyword:
			errs = append(errs, addParamHeader(object, path, reachable, found))
		case "properties":
			for _, property := range object.Object("properties") {
				errs = append(errs, findParamHeaders(property.Value, append(slices.Clip(path), string(property.Name)), reachable, depth+1, found))
			}
		case "const", "default", "enum", "examples": // These hold data, not schemas.
		default:
			errs = append(errs, findParamHeaders(m.Value, nil, false, depth+1, found))
		}
	}
	return errors.Join(errs...)
}

func addParamHeader(property Object, path []string, reachable bool, found *[]ParamHeader) error {
	name := property.Text(headerKeyword)
	header := ParamHeader{Name: http.CanonicalHeaderKey(HeaderParamPrefix + name), path: path}
	switch {
	case name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }):
		return fmt.Errorf("%s %.64q is no header name", headerKeyword, name)
	case !reachable || len(path) == 0:
		return fmt.Errorf("%s %.64q is not on a plain property", headerKeyword, name)
	case !slices.Contains([]string{"string", "integer", "boolean"}, property.Text("type")):
		return fmt.Errorf("%s %.64q is not on a string, integer or boolean", headerKeyword, name)
	case slices.ContainsFunc(*found, func(other ParamHeader) bool { return other.Name == header.Name }):
		return fmt.Errorf("%s %.64q is used twice", headerKeyword, name)
	}
	*found = append(*found, header)
	return nil
}

// Value returns the text that the header carries for a call's params, if the argument is there.
func (h ParamHeader) Value(params Object) (string, bool) {
	parent := params.Object("arguments")
	for _, name := range h.path[:len(h.path)-1] {
		parent = parent.Object(name)
	}
	value := parent.Get(h.path[len(h.path)-1])
	switch kind := value.Kind(); {
	case kind == '"':
		return Unquote(value), true
	case kind == '0' && bytes.ContainsAny(value, ".eE"):
		number, _ := strconv.ParseFloat(string(value), 64) // Out of range, it is infinite and matches no header.
		return strconv.FormatFloat(number, 'f', -1, 64), true
	default:
		return string(value), kind == '0' || kind == 't' || kind == 'f'
	}
}
