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

// maxBisectSize is the size of the largest text in which the line of a syntax error is searched for.
// The search parses the text about twenty more times.
const maxBisectSize = 1 << 20

// YAMLDocuments returns the root of each document of a YAML text, as the YAML library represents it.
// An error is a spec.Problem.
func YAMLDocuments(name, text string) ([]*yaml.Node, error) {
	roots, failure := decodeYAML(text)
	if failure == (yamlError{}) {
		return roots, nil
	}
	if len(text) <= maxBisectSize {
		failure.line = bisectErrorLine(text)
	}
	if strings.HasPrefix(failure.message, "unknown anchor") {
		// The anchor's name is left out, because it may be a password that starts with an asterisk.
		failure.message = "an alias has no anchor before it"
	}
	return nil, spec.Problem{
		Position: spec.Position{File: name, Line: failure.line},
		Message:  "invalid YAML: " + failure.message,
		Remedy:   syntaxRemedy(text),
	}
}

// syntaxRemedy returns the advice for a text that has a syntax error.
func syntaxRemedy(text string) string {
	const general = "indent with spaces, evenly, and quote values that hold any of : # * { ["
	before, _, found := strings.Cut(text, "\u00a0")
	if !found {
		return general
	}
	// A no-break space is invisible, and the error that it causes often shows only on a later line.
	line := 1 + strings.Count(before, "\n")
	return fmt.Sprintf("replace the no-break space on line %d with a plain one, %s", line, general)
}

// yamlError is a syntax error of the YAML library. The zero value means that there is no error.
type yamlError struct {
	line    int
	message string
}

// parseYAMLError splits the text of err, which is the only place where the library gives the line.
func parseYAMLError(err error) yamlError {
	parsed := yamlError{message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if _, err := fmt.Sscanf(parsed.message, "line %d:", &parsed.line); err == nil {
		_, parsed.message, _ = strings.Cut(parsed.message, ": ")
	}
	return parsed
}

func decodeYAML(text string) ([]*yaml.Node, yamlError) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var parsed yaml.Node
		err := decoder.Decode(&parsed)
		if errors.Is(err, io.EOF) {
			return roots, yamlError{}
		}
		if err != nil {
			return nil, parseYAMLError(err)
		}
		roots = append(roots, parsed.Content[0])
	}
}

// bisectErrorLine returns the last line of the shortest prefix of text that fails with the same error as the
// whole. The library itself reports the line of the enclosing block or the one before it, or no line at all.
func bisectErrorLine(text string) int {
	// For a block on its very first line, the library reports where it stopped reading instead, which differs
	// from prefix to prefix. A blank line in front avoids that.
	lines := strings.SplitAfter("\n"+text, "\n")
	errorUpTo := func(line int) yamlError {
		_, failure := decodeYAML(strings.Join(lines[:line+1], ""))
		return failure
	}
	lastLine := len(lines) - 1
	wholeError := errorUpTo(lastLine)
	line := sort.Search(lastLine, func(line int) bool { return errorUpTo(line) == wholeError })
	return max(1, line)
}
