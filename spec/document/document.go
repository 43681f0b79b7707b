// Package document parses the JSON5 and YAML that users write into one kind of tree.
// Every value in the tree records its position in the file, and keeps the text that the user typed.
package document

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Limits of one file.
const (
	// MaxSize is the most bytes that a file may hold.
	MaxSize = 16 << 20
	// MaxDepth is the most objects and lists that may be nested inside one another.
	MaxDepth = 64
	// MaxValues is the most values that a file may hold.
	MaxValues = 1_000_000
	// MaxAliased is the most values that YAML aliases may add to a file.
	MaxAliased = 200_000
)

// IsYAML reports whether a file of this name is YAML. Every other file is JSON5.
func IsYAML(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".yaml" || extension == ".yml"
}

// Parse returns the root of each document in a file's text. The name decides between YAML and JSON5.
// A text that holds only white space and comments has no documents. An error is a spec.Problem.
func Parse(name, text string) ([]*Node, error) {
	if IsYAML(name) {
		return parseYAML(name, text)
	}
	root, err := ParseJSON5(name, text)
	if root == nil {
		return nil, err
	}
	return []*Node{root}, nil
}

// checkUniqueKeys returns an error if two members of an object have the same key.
func checkUniqueKeys(members []*Node) error {
	// Most objects are small, and searching them costs less than building a map.
	const maxLinearSearch = 12
	if len(members) <= maxLinearSearch {
		for i, member := range members {
			for _, earlier := range members[:i] {
				if earlier.Key == member.Key {
					return repeatedKeyError(earlier, member)
				}
			}
		}
		return nil
	}

	seen := make(map[string]*Node, len(members))
	for _, member := range members {
		if earlier := seen[member.Key]; earlier != nil {
			return repeatedKeyError(earlier, member)
		}
		seen[member.Key] = member
	}
	return nil
}

func repeatedKeyError(first, second *Node) error {
	return spec.Problem{
		Position: second.Position,
		Message:  fmt.Sprintf("the key %q is repeated (first on line %d)", second.Key, first.Line),
		Remedy:   "keep one of them",
	}
}

func tooDeepError(at spec.Position) error {
	return spec.Problem{
		Position: at,
		Message:  fmt.Sprintf("values are nested more than %d deep", MaxDepth),
		Remedy:   "flatten them",
	}
}

func tooManyValuesError(at spec.Position) error {
	return spec.Problem{
		Position: at,
		Message:  fmt.Sprintf("the file holds more than %d values", MaxValues),
		Remedy:   "split it",
	}
}
