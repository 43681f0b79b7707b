package document

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// YAMLDocuments returns the top value of each document of a YAML text. An error is a spec.Problem.
func YAMLDocuments(name, text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, yamlProblem(name, text, err)
		}
		roots = append(roots, parsed.Content[0])
	}
}

// yamlProblem moves the line into the position. The library reports it only within its message.
func yamlProblem(name, text string, err error) spec.Problem {
	problem := spec.Problem{
		Position: spec.Position{File: name},
		Message:  strings.TrimPrefix(err.Error(), "yaml: "),
		Remedy:   "indent with spaces, evenly, and quote values that hold any of : # * { [",
	}
	if _, err := fmt.Sscanf(problem.Message, "line %d:", &problem.Line); err == nil {
		_, problem.Message, _ = strings.Cut(problem.Message, ": ")
	}
	if rest, ok := strings.CutPrefix(problem.Message, "unknown anchor '"); ok {
		// The name is left out, for it may be a password that starts with a star.
		anchor, _, _ := strings.Cut(rest, "'")
		before, _, _ := strings.Cut(text, "*"+anchor)
		problem.Line, problem.Message = 1+strings.Count(before, "\n"), "an alias has no anchor before it"
	}
	problem.Message = "invalid YAML: " + problem.Message
	return problem
}

func parseYAML(name, text string) ([]*Node, error) {
	sources, err := YAMLDocuments(name, text)
	if err != nil {
		return nil, err
	}
	c := converter{file: name}
	roots := make([]*Node, len(sources))
	for i, source := range sources {
		roots[i] = &Node{Position: c.position(source)}
		if err := c.fill(roots[i], source, 0, false); err != nil {
			return nil, err
		}
	}
	return roots, nil
}

// converter turns YAML nodes into Nodes, with aliases and merge keys expanded.
type converter struct {
	file            string
	values, aliased int
}

func (c *converter) position(source *yaml.Node) spec.Position {
	return spec.Position{File: c.file, Line: source.Line, Column: source.Column}
}

func (c *converter) fill(n *Node, source *yaml.Node, depth int, aliased bool) error {
	if source.Kind == yaml.AliasNode {
		source, aliased = source.Alias, true
	}
	if c.values++; c.values > MaxValues {
		return tooMany(n.Position)
	}
	if aliased {
		if c.aliased++; c.aliased > MaxAliased {
			return spec.Problem{Position: n.Position, Message: fmt.Sprintf("aliases expand to more than %d values", MaxAliased), Remedy: "use fewer aliases inside anchored values"}
		}
	}
	switch {
	case source.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(source.Tag, "!!"):
		return spec.Problem{Position: n.Position, Message: "a value that starts with ! is a YAML tag, which has no meaning here", Remedy: "put the value in quotes"}
	case source.Kind == yaml.ScalarNode:
		fillScalar(n, source)
		return nil
	case depth == MaxDepth:
		return tooDeep(n.Position)
	case source.Kind == yaml.MappingNode:
		return c.fillObject(n, source, depth+1, aliased)
	}
	n.Kind, n.Children = Array, make([]*Node, len(source.Content))
	for i, item := range source.Content {
		n.Children[i] = &Node{Position: c.position(item), Parent: n}
		if err := c.fill(n.Children[i], item, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}

// fillScalar keeps the text as typed: only what JSON spells the same way is a number or a boolean.
func fillScalar(n *Node, source *yaml.Node) {
	n.Kind, n.Text, n.Plain = String, source.Value, source.Style == 0
	switch {
	case source.Tag == "!!null":
		n.Kind, n.Text = Null, ""
	case source.Tag == "!!str" && !n.Plain:
	case n.Text == "true", n.Text == "false":
		n.Kind = Bool
	case n.Text != "" && n.Text[0] <= '9' && isNumber(n.Text):
		n.Kind = Number
	}
}

func (c *converter) fillObject(n *Node, source *yaml.Node, depth int, aliased bool) error {
	n.Kind, n.Children = Object, make([]*Node, 0, len(source.Content)/2)
	var bases []*Node
	for i := 0; i < len(source.Content); i += 2 {
		key := source.Content[i]
		child := &Node{Position: c.position(key), Key: key.Value, Parent: n}
		if key.Kind != yaml.ScalarNode {
			return spec.Problem{Position: child.Position, Message: "a key must be plain text", Remedy: "put it, or a value that starts with {, in quotes"}
		}
		if err := c.fill(child, source.Content[i+1], depth, aliased); err != nil {
			return err
		}
		switch {
		case key.Tag != "!!merge":
			n.Children = append(n.Children, child)
		case child.Kind == Array:
			bases = append(bases, child.Children...)
		default:
			bases = append(bases, child)
		}
	}
	if err := repeatedKey(n.Children); err != nil || bases == nil {
		return err
	}
	return inherit(n, bases)
}

// inherit adds to n the members of bases that it lacks. An earlier base wins.
func inherit(n *Node, bases []*Node) error {
	seen := make(map[string]bool)
	for _, child := range n.Children {
		seen[child.Key] = true
	}
	for _, base := range bases {
		if base.Kind != Object {
			return spec.Problem{Position: base.Position, Message: "<< merges " + base.Kind.String(), Remedy: "give it the alias of an object"}
		}
		for _, child := range base.Children {
			if !seen[child.Key] {
				seen[child.Key], child.Parent = true, n
				n.Children = append(n.Children, child)
			}
		}
	}
	return nil
}
