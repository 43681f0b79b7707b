package catalog

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// maxBranches bounds the subschemas that are searched for the arguments of one tool.
const maxBranches = 1000

// refusedAtRoot holds the keywords that Anthropic's API or OpenAI's refuses at the root of an input schema.
var refusedAtRoot = []string{"allOf", "anyOf", "oneOf", "not", "enum", "const"}

// flattenRoot returns an input schema without the keywords that providers refuse at its root. The arguments of their
// branches become its own, and its description states the rule, so that a model can still make every valid call.
func flattenRoot(raw jsontext.Value, root wire.Object) jsontext.Value {
	var rule wire.Object
	for _, keyword := range refusedAtRoot {
		if value := root.Get(keyword); value != nil {
			rule = rule.With(keyword, value)
		}
	}
	if rule == nil {
		return raw
	}
	merger := branchMerger{root: raw, schemas: map[string][]string{}}
	required := merger.merge(root)
	const lead = "\n\nThe arguments must also satisfy this JSON Schema: "
	description := strings.TrimSpace(root.Text("description") + lead + string(rule.JSON()))
	flat := root.
		Without(refusedAtRoot...).
		With("description", wire.Quote(description)).
		With("properties", merger.properties(root.Object("properties")).JSON())
	if len(required) > 0 {
		flat = flat.With("required", wire.Encode(slices.Sorted(maps.Keys(required))))
	}
	return keepReferenced(flat, rule)
}

// keepReferenced encodes a flattened schema. If a reference leads into its rule, the rule becomes a definition.
func keepReferenced(flat, rule wire.Object) jsontext.Value {
	const name = "argumentsRule"
	withRule := flat.With("$defs", flat.Object("$defs").With(name, rule.JSON()).JSON()).JSON()
	moved := withRule
	for _, keyword := range rule {
		step := string(keyword.Name) + "/"
		moved = bytes.ReplaceAll(moved, []byte(`"#/`+step), []byte(`"#/$defs/`+name+"/"+step))
	}
	if len(moved) == len(withRule) {
		return flat.JSON()
	}
	return moved
}

// branchMerger gathers the arguments that the branches of a schema describe.
type branchMerger struct {
	pointers
	root     jsontext.Value
	branches int
	// names holds the arguments in the order in which they were met, and schemas what the branches say of each.
	names   []string
	schemas map[string][]string
}

// merge gathers the arguments of a schema and its branches, and returns those that every valid call has.
func (m *branchMerger) merge(schema wire.Object) map[string]bool {
	for _, property := range schema.Object("properties") {
		name := string(property.Name)
		if m.schemas[name] == nil {
			m.names = append(m.names, name)
		}
		m.schemas[name] = append(m.schemas[name], string(property.Value))
	}
	required := map[string]bool{}
	for _, name := range schema.Array("required") {
		required[wire.Unquote(name)] = true
	}
	if target := m.follow(m.root, schema.Text("$ref")); target != nil {
		maps.Copy(required, m.mergeBranch(target))
	}
	for _, branch := range schema.Array("allOf") {
		maps.Copy(required, m.mergeBranch(branch))
	}
	maps.Copy(required, m.mergeAlternatives(schema.Array("anyOf")))
	maps.Copy(required, m.mergeAlternatives(schema.Array("oneOf")))
	return required
}

func (m *branchMerger) mergeBranch(branch jsontext.Value) map[string]bool {
	m.branches++
	if m.branches > maxBranches {
		return nil
	}
	schema, _ := wire.ParseObject(branch)
	return m.merge(schema)
}

func (m *branchMerger) mergeAlternatives(branches []jsontext.Value) map[string]bool {
	var common map[string]bool
	for i, branch := range branches {
		required := m.mergeBranch(branch)
		if i == 0 {
			common = required
		}
		maps.DeleteFunc(common, func(name string, _ bool) bool { return !required[name] })
	}
	return common
}

// properties returns the root's own properties, followed by those that only branches have.
func (m *branchMerger) properties(own wire.Object) wire.Object {
	for _, property := range own {
		delete(m.schemas, string(property.Name))
	}
	for _, name := range m.names {
		schemas := distinct(m.schemas[name])
		if len(schemas) == 0 {
			continue
		}
		schema := schemas[0]
		if len(schemas) > 1 {
			schema = `{"anyOf":[` + strings.Join(schemas, ",") + `]}`
		}
		own = append(own, wire.Member{Name: []byte(name), Value: jsontext.Value(schema)})
	}
	return own
}
