package load

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// ErrNotSet is the error for a path at which the config has no value.
var ErrNotSet = errors.New("not set")

// Get returns the value at a path of the main file, with includes merged and references as
// written. Below mcp.servers it also finds the entries of other sources.
func Get(src Sources, path []string) (jsontext.Value, error) {
	root, problems := Merged(src.Config, nil)
	if problems != nil {
		return nil, errors.New(spec.Describe(problems))
	}
	value := root.Get(path...)
	if name, rest, ok := SplitServerPath(path); ok && value == nil {
		if server := Load(src).Servers[name]; server != nil {
			entry, err := document.ParseJSON5("", string(server.Raw))
			if err != nil {
				return nil, err
			}
			value = entry.Get(rest...)
		}
	}
	if value == nil {
		return nil, fmt.Errorf("%s is %w in %s", FormatPath(path), ErrNotSet, src.Config)
	}
	return value.JSON(), nil
}

// SplitServerPath splits a path that leads to or into an entry of mcp.servers.
func SplitServerPath(path []string) (name string, rest []string, ok bool) {
	if len(path) < 3 || path[0] != "mcp" || path[1] != "servers" {
		return "", nil, false
	}
	return path[2], path[3:], true
}

// ParsePath splits a path such as mcp.servers["a.b"].args[0] into its keys.
func ParsePath(text string) ([]string, error) {
	var path []string
	for rest := strings.TrimSpace(text); ; {
		key, after, ok := cutKey(rest)
		path = append(path, key)
		if ok && after == "" {
			return path, nil
		}
		if !ok || after[0] != '.' && after[0] != '[' {
			return nil, fmt.Errorf(`%q is not a config path: write keys with dots between them, and one that holds a dot as ["a.b"]`, text)
		}
		rest = strings.TrimPrefix(after, ".")
	}
}

func cutKey(text string) (key, rest string, ok bool) {
	switch {
	case strings.HasPrefix(text, `["`):
		quoted, err := jsontext.NewDecoder(strings.NewReader(text[1:])).ReadValue()
		if err != nil {
			return "", "", false
		}
		unquoted, err := jsontext.AppendUnquote(nil, quoted)
		rest, ok = strings.CutPrefix(text[1+len(quoted):], "]")
		return string(unquoted), rest, ok && err == nil
	case strings.HasPrefix(text, `['`):
		return strings.Cut(text[2:], `']`)
	case strings.HasPrefix(text, "["):
		key, rest, ok = strings.Cut(text[1:], "]")
		return key, rest, ok && key != ""
	}
	end := strings.IndexAny(text+".", ".[")
	return text[:end], text[end:], end > 0
}

// FormatPath is the inverse of ParsePath.
func FormatPath(path []string) string {
	var text strings.Builder
	for i, key := range path {
		switch quoted := document.Quote(key); {
		case key == "" || strings.ContainsAny(key, ".[] ") || strings.TrimSpace(key) != key || len(quoted) != len(key)+2:
			text.WriteString("[" + quoted + "]")
		case i > 0:
			text.WriteString("." + key)
		default:
			text.WriteString(key)
		}
	}
	return text.String()
}
