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
		entry, err := findEntry(src, name)
		if err != nil {
			return nil, err
		}
		value = entry.Get(rest...)
	}
	if value == nil {
		return nil, fmt.Errorf("%s is %w in %s", FormatPath(path), ErrNotSet, src.Config)
	}
	return value.JSON(), nil
}

// findEntry returns a server's entry as written, whichever source has it. It is nil if none does.
func findEntry(src Sources, name string) (*document.Node, error) {
	server := Load(src).Servers[name]
	if server == nil {
		return nil, nil
	}
	return document.ParseJSON5("", string(server.Raw))
}

// serverPath returns the path of an entry of mcp.servers.
func serverPath(name string) []string { return []string{"mcp", "servers", name} }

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
	remaining := strings.TrimSpace(text)
	for {
		key, rest, ok := cutKey(remaining)
		endsProperly := rest == "" || rest[0] == '.' || rest[0] == '['
		if !ok || !endsProperly {
			return nil, fmt.Errorf(`%q is not a config path: `+
				`write keys with dots between them, and one that holds a dot as ["a.b"]`, text)
		}
		path = append(path, key)
		if rest == "" {
			return path, nil
		}
		remaining = strings.TrimPrefix(rest, ".")
	}
}

// cutKey splits off the first key of a path, which is written as key, [key], ['key'] or ["key"].
func cutKey(text string) (key, rest string, ok bool) {
	switch {
	case strings.HasPrefix(text, `["`):
		return cutJSONKey(text[len("["):])
	case strings.HasPrefix(text, `['`):
		return strings.Cut(text[len(`['`):], `']`)
	case strings.HasPrefix(text, "["):
		key, rest, ok = strings.Cut(text[len("["):], "]")
		return key, rest, ok && key != ""
	}
	end := strings.IndexAny(text, ".[")
	if end < 0 {
		end = len(text)
	}
	return text[:end], text[end:], end > 0
}

// cutJSONKey splits off a key that is written as a JSON string, and the bracket that closes it.
func cutJSONKey(text string) (key, rest string, ok bool) {
	quoted, err := jsontext.NewDecoder(strings.NewReader(text)).ReadValue()
	if err != nil {
		return "", "", false
	}
	unquoted, err := jsontext.AppendUnquote(nil, quoted)
	if err != nil {
		return "", "", false
	}
	rest, ok = strings.CutPrefix(text[len(quoted):], "]")
	return string(unquoted), rest, ok
}

// FormatPath is the inverse of ParsePath.
func FormatPath(path []string) string {
	var text strings.Builder
	for i, key := range path {
		switch {
		case needsBrackets(key):
			text.WriteString("[" + document.Quote(key) + "]")
		case i > 0:
			text.WriteString("." + key)
		default:
			text.WriteString(key)
		}
	}
	return text.String()
}

// needsBrackets reports whether a key would be misread or hard to see in a dotted path.
func needsBrackets(key string) bool {
	hasEscapes := len(document.Quote(key)) != len(key)+len(`""`)
	hasOuterSpace := strings.TrimSpace(key) != key
	return key == "" || strings.ContainsAny(key, ".[] ") || hasOuterSpace || hasEscapes
}
