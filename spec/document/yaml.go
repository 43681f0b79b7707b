package document

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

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

// converter turns the YAML library's nodes into Nodes, with aliases and merge keys expanded.
type converter struct {
	file       string
	valueCount int
	// aliasedCount is how many of the values came from expanding an alias.
	aliasedCount int
}

func (c *converter) position(source *yaml.Node) spec.Position {
	return spec.Position{File: c.file, Line: source.Line, Column: source.Column}
}

// fill gives n the value of source. depth is the number of collections around it, and inAlias says whether it
// was reached through an alias.
func (c *converter) fill(n *Node, source *yaml.Node, depth int, inAlias bool) error {
	if source.Kind == yaml.AliasNode {
		source = source.Alias
		inAlias = true
	}
	if err := c.countValue(n.Position, inAlias); err != nil {
		return err
	}
	hasCustomTag := source.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(source.Tag, "!!")
	switch {
	case hasCustomTag:
		return spec.Problem{
			Position: n.Position,
			Message:  "a value that starts with ! is a YAML tag, which has no meaning here",
			Remedy:   "put the value in quotes",
		}
	case source.Kind == yaml.ScalarNode:
		fillScalar(n, source)
		return nil
	case depth == MaxDepth:
		return tooDeepError(n.Position)
	case source.Kind == yaml.MappingNode:
		return c.fillObject(n, source, depth+1, inAlias)
	default:
		return c.fillArray(n, source, depth+1, inAlias)
	}
}

// countValue counts one more value, and returns an error if that exceeds a limit.
func (c *converter) countValue(at spec.Position, inAlias bool) error {
	c.valueCount++
	if c.valueCount > MaxValues {
		return tooManyValuesError(at)
	}
	if inAlias {
		c.aliasedCount++
	}
	if c.aliasedCount > MaxAliased {
		return spec.Problem{
			Position: at,
			Message:  fmt.Sprintf("aliases expand to more than %d values", MaxAliased),
			Remedy:   "use fewer aliases inside anchored values",
		}
	}
	return nil
}

// fillScalar keeps the text as typed. A scalar is a number or a boolean only if JSON spells it the same way,
// so 0755 and off are strings.
func fillScalar(n *Node, source *yaml.Node) {
	n.Plain = source.Style == 0
	if source.Tag == "!!null" {
		n.Kind = Null
		return
	}
	n.Text = source.Value
	// Digits and the minus sign sort before letters, so this spares most words the full check.
	mayBeNumber := n.Text != "" && n.Text[0] <= '9'
	switch {
	case source.Tag == "!!str" && !n.Plain:
		n.Kind = String
	case n.Text == "true", n.Text == "false":
		n.Kind = Bool
	case mayBeNumber && isJSONNumber(n.Text):
		n.Kind = Number
	default:
		n.Kind = String
	}
}

func (c *converter) fillArray(n *Node, source *yaml.Node, depth int, inAlias bool) error {
	n.Kind = Array
	n.Children = make([]*Node, len(source.Content))
	for i, item := range source.Content {
		n.Children[i] = &Node{
			Position: c.position(item),
			Parent:   n,
		}
		if err := c.fill(n.Children[i], item, depth, inAlias); err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) fillObject(n *Node, source *yaml.Node, depth int, inAlias bool) error {
	n.Kind = Object
	n.Children = make([]*Node, 0, len(source.Content)/2)

	// bases holds the values that merge keys (<<) name.
	var bases []*Node
	for i := 0; i < len(source.Content); i += 2 {
		key, value := source.Content[i], source.Content[i+1]
		child := &Node{
			Position: c.position(key),
			Key:      key.Value,
			Parent:   n,
		}
		if key.Kind != yaml.ScalarNode {
			return spec.Problem{
				Position: child.Position,
				Message:  "a key must be plain text",
				Remedy:   "put it, or a value that starts with {, in quotes",
			}
		}
		if err := c.fill(child, value, depth, inAlias); err != nil {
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
	if err := checkUniqueKeys(n.Children); err != nil {
		return err
	}
	return inheritMembers(n, bases)
}

// inheritMembers adds to n the members of bases that it lacks. An earlier base wins over a later one.
func inheritMembers(n *Node, bases []*Node) error {
	if len(bases) == 0 {
		return nil
	}
	seen := make(map[string]bool)
	for _, child := range n.Children {
		seen[child.Key] = true
	}
	for _, base := range bases {
		if base.Kind != Object {
			return spec.Problem{
				Position: base.Position,
				Message:  "<< merges " + base.Kind.String(),
				Remedy:   "give it the alias of an object",
			}
		}
		for _, child := range base.Children {
			if seen[child.Key] {
				continue
			}
			seen[child.Key] = true
			child.Parent = n
			n.Children = append(n.Children, child)
		}
	}
	return nil
}
