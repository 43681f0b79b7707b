package load

import (
	"path/filepath"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// readEnv fills Config.Env from the env section and, over it, the state folder's .env.
func (l *loader) readEnv(root *document.Node) {
	for _, variables := range []*document.Node{root.Get("env"), root.Get("env", "vars")} {
		if !variables.Is(document.Object) {
			continue
		}
		for _, variable := range variables.Children {
			if variable.Text != "" {
				l.cfg.Env[variable.Key] = variable.Text
			}
		}
	}
	if l.src.StateDir == "" {
		return
	}
	path := filepath.Join(l.src.StateDir, ".env")
	text, err := l.text(path)
	if err != nil && asProblem(err).Kind != spec.MissingFile {
		l.report(asProblem(err))
	}
	for _, line := range ParseDotenv(text, l.cfg.Env) {
		l.cfg.Warnings = append(l.cfg.Warnings, spec.Problem{Position: spec.Position{File: path, Line: line}, Message: "this line is ignored", Remedy: "write NAME=value, and close any quote"})
	}
}

// ParseDotenv adds the variables of a .env file to env, expanding nothing. It returns the lines that it could not read.
func ParseDotenv(text string, env map[string]string) (ignored []int) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for number := 1; text != ""; number++ {
		line, rest, _ := strings.Cut(text, "\n")
		name, _, assigns := strings.Cut(line, "=")
		start := len(name) + 1
		name = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(name), "export "))
		switch {
		case strings.TrimSpace(line) == "", strings.HasPrefix(name, "#"):
		case !assigns || name == "" || strings.ContainsAny(name, " \t"):
			ignored = append(ignored, number)
		default:
			value, after, ok := dotenvValue(text[start:])
			if !ok {
				ignored = append(ignored, number)
				break
			}
			if value != "" {
				env[name] = value
			}
			number += strings.Count(text[:len(text)-len(after)], "\n")
			_, rest, _ = strings.Cut(after, "\n")
		}
		text = rest
	}
	return ignored
}

// dotenvValue reads the value at the start of text. A quoted one may span lines, and only double quotes have escapes.
func dotenvValue(text string) (value, rest string, ok bool) {
	quoted := strings.TrimLeft(text, " \t")
	if quoted == "" || !strings.ContainsRune("\"'`", rune(quoted[0])) {
		line, _, _ := strings.Cut(text, "\n")
		value, _, _ = strings.Cut(line, " #")
		value, _, _ = strings.Cut(value, "\t#")
		return strings.TrimSpace(value), text[len(line):], true
	}
	var out []byte
	for i := 1; i < len(quoted); i++ {
		c := quoted[i]
		if c == quoted[0] {
			return string(out), quoted[i+1:], true
		}
		if c == '\\' && quoted[0] == '"' && i+1 < len(quoted) {
			if index := strings.IndexByte(`nr"\`, quoted[i+1]); index >= 0 {
				c = "\n\r\"\\"[index]
				i++
			}
		}
		out = append(out, c)
	}
	return "", text, false
}
