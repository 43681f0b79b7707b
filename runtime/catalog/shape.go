package catalog

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// mend returns a value in the form that clients demand, or nil if it has none. It returns a valid value itself.
type mend func(value jsontext.Value) jsontext.Value

// shape gives the mends for the members of an object that the protocol defines. Other members may hold anything.
type shape map[string]mend

// apply mends the members of an object in place, and leaves out those that are beyond that.
// It returns the object and the names of the members that have changed.
func (s shape) apply(object wire.Object) (wire.Object, []string) {
	var changed []string
	kept := object[:0]
	for _, member := range object {
		if mendValue := s[string(member.Name)]; mendValue != nil {
			if mended := mendValue(member.Value); !same(mended, member.Value) {
				changed = append(changed, string(member.Name))
				member.Value = mended
			}
		}
		if member.Value != nil {
			kept = append(kept, member)
		}
	}
	return kept, changed
}

// object returns the mend for an object of this shape that is useless without the required members.
func (s shape) object(required ...string) mend {
	return func(value jsontext.Value) jsontext.Value {
		object, err := wire.ParseObject(value)
		if err != nil {
			return nil
		}
		object, changed := s.apply(object)
		switch {
		case slices.ContainsFunc(required, func(name string) bool { return !object.Has(name) }):
			return nil
		case changed == nil:
			return value
		}
		return object.JSON()
	}
}

// listOf returns the mend for an array, which leaves out the items that cannot be mended.
func listOf(mendItem mend) mend {
	return func(value jsontext.Value) jsontext.Value {
		items, err := wire.ParseArray(value)
		if err != nil {
			return nil
		}
		changed := false
		kept := items[:0]
		for _, item := range items {
			mended := mendItem(item)
			changed = changed || !same(mended, item)
			if mended != nil {
				kept = append(kept, mended)
			}
		}
		if !changed {
			return value
		}
		return wire.Array(kept)
	}
}

// mapOf returns the mend for an object whose members are all alike. Given a value, mendValue must return one.
func mapOf(mendValue mend) mend {
	return func(value jsontext.Value) jsontext.Value {
		object, err := wire.ParseObject(value)
		if err != nil {
			return nil
		}
		changed := false
		for i, member := range object {
			object[i].Value = mendValue(member.Value)
			changed = changed || !same(object[i].Value, member.Value)
		}
		if !changed {
			return value
		}
		return object.JSON()
	}
}

// only returns the mend that keeps the values which pass a test, and no others.
func only(isValid func(jsontext.Value) bool) mend {
	return func(value jsontext.Value) jsontext.Value {
		if !isValid(value) {
			return nil
		}
		return value
	}
}

func ofKind(kind jsontext.Kind) mend {
	return only(func(value jsontext.Value) bool { return value.Kind() == kind })
}

func oneOf(words ...string) mend {
	return only(func(value jsontext.Value) bool { return slices.Contains(words, wire.Unquote(value)) })
}

// numberIn returns the mend for a number with bounds. It accepts a number that was written as a string.
func numberIn(least, most float64) mend {
	return func(value jsontext.Value) jsontext.Value {
		if value.Kind() == '"' {
			value = jsontext.Value(wire.Unquote(value))
		}
		number, err := strconv.ParseFloat(string(value), 64)
		if err != nil || !value.IsValid() || number < least || number > most {
			return nil
		}
		return value
	}
}

var anyNumber = numberIn(-math.MaxFloat64, math.MaxFloat64)

func asText(value jsontext.Value) jsontext.Value {
	if value.Kind() == '0' {
		return wire.Quote(value)
	}
	if value.Kind() != '"' {
		return nil
	}
	return value
}

func asBoolean(value jsontext.Value) jsontext.Value {
	if isBoolean(value) {
		return value
	}
	switch string(value) {
	case `"true"`, "1":
		return jsontext.Value("true")
	case `"false"`, "0":
		return jsontext.Value("false")
	}
	return nil
}

// timestampForm is stricter than time.Parse, which admits a comma and a short hour where clients do not.
var timestampForm = regexp.MustCompile(`^.{10}T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)

func isTimestamp(value jsontext.Value) bool {
	text := wire.Unquote(value)
	_, err := time.Parse(time.RFC3339, text)
	return err == nil && timestampForm.MatchString(text)
}
