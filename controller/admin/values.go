package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// Redacted stands in for a secret in what Value returns, as it does in OpenClaw.
const Redacted = "__OPENCLAW_REDACTED__"

// Value returns what the config has at a path, with references as written and literal secrets redacted.
func (r *Registry) Value(path []string) (jsontext.Value, error) {
	// An argument is a secret by the flag before it, so the whole entry or section is redacted first.
	whole, rest := path[:1], path[1:]
	if name, within, ok := load.SplitServerPath(path); ok {
		whole, rest = entryPath(name), within
	}
	value, err := load.Get(r.Sources, whole)
	if err != nil && !errors.Is(err, load.ErrNotSet) {
		return nil, err
	}
	var root *document.Node
	if err == nil {
		if root, err = document.ParseJSON5("", string(redact.JSONAt(whole, value, Redacted))); err != nil {
			return nil, err
		}
	}
	if found := root.Get(rest...); found != nil {
		return found.JSON(), nil
	}
	return nil, fmt.Errorf("%s is %w in %s%s", load.FormatPath(path), load.ErrNotSet, r.Sources.Config, r.suggest(path))
}

// suggest looks for the key that the first unknown one of a path was meant to be.
func (r *Registry) suggest(path []string) string {
	node, _ := load.Merged(r.Sources.Config, nil)
	for ; len(path) > 1 && node.Get(path[0]) != nil; path = path[1:] {
		node = node.Get(path[0])
	}
	var keys []string
	if node.Is(document.Object) {
		for _, member := range node.Children {
			keys = append(keys, member.Key)
		}
	}
	if near := spec.Nearest(path[0], keys); near != "" {
		return fmt.Sprintf("; did you mean %q for %q?", near, path[0])
	}
	return ""
}

// ParseValue reads a value from the command line: JSON if strict, and otherwise JSON5 or, failing that, a string.
func ParseValue(text string, strict bool) (jsontext.Value, error) {
	if strict {
		if err := strictJSON(jsontext.Value(text)); err != nil {
			return nil, fmt.Errorf("the value is %w; put a string in double quotes, or leave out --strict-json", err)
		}
		return jsontext.Value(text), nil
	}
	if node, err := document.ParseJSON5("", text); err == nil && node != nil {
		return node.JSON(), nil
	}
	return jsontext.Value(document.Quote(text)), nil
}

// SetValue saves a value at a path of the config.
func (r *Registry) SetValue(ctx context.Context, path []string, value jsontext.Value) (Saved, error) {
	if bytes.Contains(value, []byte(Redacted)) {
		return Saved{}, fmt.Errorf("the value holds %s in place of a secret, which would be lost; set only the keys that should change", Redacted)
	}
	return r.noteUnusedLogins(r.apply(ctx, func(*spec.Config) ([]edit.Change, error) { return []edit.Change{{Path: path, Value: value}}, nil }))
}

// UnsetValue removes the value at a path of the config, which must have one.
func (r *Registry) UnsetValue(ctx context.Context, path []string) (Saved, error) {
	return r.noteUnusedLogins(r.apply(ctx, func(*spec.Config) ([]edit.Change, error) {
		_, err := r.Value(path)
		return []edit.Change{{Path: path}}, err
	}))
}

// Repair turns other clients' spellings into ours, in every entry that can be edited. It returns the names of those changed.
func (r *Registry) Repair(ctx context.Context) (saved Saved, repaired []string, err error) {
	saved, err = r.apply(ctx, func(cfg *spec.Config) (changes []edit.Change, _ error) {
		repaired = nil
		for _, name := range cfg.Names() {
			if repairs := edit.Repairs(cfg.Servers[name]); len(repairs) > 0 && cfg.Servers[name].Origin.Fixed == "" {
				changes, repaired = append(changes, repairs...), append(repaired, name)
			}
		}
		return changes, nil
	})
	return saved, repaired, err
}
