package document

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// maxSearched is the largest text that is parsed again, some twenty times, to find the line of a syntax error.
const maxSearched = 1 << 20

// YAMLDocuments returns the top value of each document of a YAML text. An error is a spec.Problem.
func YAMLDocuments(name, text string) ([]*yaml.Node, error) {
	roots, fault := decodeYAML(text)
	if fault == (yamlFault{}) {
		return roots, nil
	}
	if len(text) <= maxSearched {
		fault.line = faultyLine(text)
	}
	if strings.HasPrefix(fault.message, "unknown anchor") {
		// The name is left out, for it may be a password that starts with a star.
		fault.message = "an alias has no anchor before it"
	}
	remedy := "indent with spaces, evenly, and quote values that hold any of : # * { ["
	if before, _, pasted := strings.Cut(text, "\u00a0"); pasted {
		// It cannot be seen, and the fault that it causes often shows only on a later line.
		remedy = fmt.Sprintf("replace the no-break space on line %d with a plain one, %s", 1+strings.Count(before, "\n"), remedy)
	}
	return nil, spec.Problem{Position: spec.Position{File: name, Line: fault.line}, Message: "invalid YAML: " + fault.message, Remedy: remedy}
}

// yamlFault is an error of the library, which gives the line only within its message.
type yamlFault struct {
	line    int
	message string
}

func decodeYAML(text string) (roots []*yaml.Node, fault yamlFault) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return roots, fault
		} else if err != nil {
			fault.message = strings.TrimPrefix(err.Error(), "yaml: ")
			if _, err := fmt.Sscanf(fault.message, "line %d:", &fault.line); err == nil {
				_, fault.message, _ = strings.Cut(fault.message, ": ")
			}
			return nil, fault
		}
		roots = append(roots, parsed.Content[0])
	}
}

// faultyLine returns the first line with which the text fails as it does whole. The library's own
// line is that of the enclosing block or the one before it, and some faults have none.
func faultyLine(text string) int {
	// The library takes its first line for no line, and then names the end of what it has read.
	lines := strings.SplitAfter("\n"+text, "\n")
	upTo := func(line int) yamlFault {
		_, fault := decodeYAML(strings.Join(lines[:line+1], ""))
		return fault
	}
	last := len(lines) - 1
	whole := upTo(last)
	return max(1, sort.Search(last, func(line int) bool { return upTo(line) == whole }))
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
