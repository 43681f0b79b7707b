package load

import (
	"path/filepath"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// dotenvEscapes maps the character after a backslash in double quotes to the character that the two stand for.
var dotenvEscapes = map[byte]byte{
	'n':  '\n',
	'r':  '\r',
	'"':  '"',
	'\\': '\\',
}

// readEnv fills Config.Env from env, env.vars and the state folder's .env. A later one wins.
func (l *loader) readEnv(root *document.Node) {
	l.addVariables(root.Get("env"))
	l.addVariables(root.Get("env", "vars"))
	if l.src.StateDir != "" {
		l.readDotenv(filepath.Join(l.src.StateDir, ".env"))
	}
}

func (l *loader) addVariables(variables *document.Node) {
	if !variables.Is(document.Object) {
		return
	}
	for _, variable := range variables.Children {
		if variable.Text != "" {
			l.cfg.Env[variable.Key] = variable.Text
		}
	}
}

// readDotenvOrLastGood returns the text of a .env file, or its last good text if it has a fault.
func (l *loader) readDotenvOrLastGood(path string) string {
	text, err := l.readText(path)
	if err != nil && asProblem(err).Kind != spec.MissingFile {
		problem := asProblem(err)
		l.report(problem)
		if l.previous.dotenv == nil {
			if problem.Kind == spec.UnreadableFile {
				// Any variable may be set there, so no default and no generated token may take its place.
				l.cfg.Unusable = allParts
			}
			return ""
		}
		text = *l.previous.dotenv
	}
	if l.next != nil {
		l.next.dotenv = &text
	}
	return text
}

func (l *loader) readDotenv(path string) {
	text := l.readDotenvOrLastGood(path)
	for _, line := range ParseDotenv(text, l.cfg.Env) {
		l.warn(spec.Problem{
			Position: spec.Position{File: path, Line: line},
			Message:  "this line is ignored",
			Remedy:   "write NAME=value, and close any quote",
		})
	}
}

// ParseDotenv adds the variables of a .env file to env, and expands no references in them.
// It returns the numbers of the lines that it could not read.
func ParseDotenv(text string, env map[string]string) (ignored []int) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	lineNumber := 1
	for text != "" {
		name, value, rest, ok := cutDotenvStatement(text)
		if !ok {
			ignored = append(ignored, lineNumber)
		} else if value != "" {
			env[name] = value
		}
		consumed := text[:len(text)-len(rest)]
		lineNumber += strings.Count(consumed, "\n")
		text = rest
	}
	return ignored
}

// cutDotenvStatement reads the assignment, comment or blank line at the start of text, and returns the lines after it.
// Only an assignment has a value. If the first line is malformed, ok is false and only that line is skipped.
func cutDotenvStatement(text string) (name, value, rest string, ok bool) {
	line, nextLines, _ := strings.Cut(text, "\n")
	beforeEquals, _, hasEquals := strings.Cut(line, "=")
	name = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(beforeEquals), "export "))
	if strings.TrimSpace(line) == "" || strings.HasPrefix(name, "#") {
		return "", "", nextLines, true
	}
	if !hasEquals || name == "" || strings.ContainsAny(name, " \t") {
		return "", "", nextLines, false
	}
	value, afterValue, ok := cutDotenvValue(text[len(beforeEquals)+len("="):])
	if !ok {
		return "", "", nextLines, false
	}
	_, rest, _ = strings.Cut(afterValue, "\n")
	return name, value, rest, true
}

// cutDotenvValue reads the value at the start of text. Without quotes, it ends with the line or at a comment.
func cutDotenvValue(text string) (value, rest string, ok bool) {
	trimmed := strings.TrimLeft(text, " \t")
	if trimmed != "" && strings.ContainsRune("\"'`", rune(trimmed[0])) {
		return cutQuotedValue(trimmed)
	}
	line, _, _ := strings.Cut(text, "\n")
	value, _, _ = strings.Cut(line, " #")
	value, _, _ = strings.Cut(value, "\t#")
	return strings.TrimSpace(value), text[len(line):], true
}

// cutQuotedValue reads a value that starts with a quote, and reports whether the quote is closed.
// The value may span lines. Only double quotes have escapes.
func cutQuotedValue(text string) (value, rest string, closed bool) {
	quote := text[0]
	var unquoted []byte
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == quote {
			return string(unquoted), text[i+1:], true
		}
		if c == '\\' && quote == '"' && i+1 < len(text) {
			if unescaped, ok := dotenvEscapes[text[i+1]]; ok {
				c = unescaped
				i++
			}
		}
		unquoted = append(unquoted, c)
	}
	return "", "", false
}
