package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/catalog"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
)

// Pinning compares the tools that a server lists now with the pins in its entry. The names are the server's own.
type Pinning struct {
	Server    string   `json:"server"`
	New       []string `json:"new"`
	Changed   []string `json:"changed"`
	Gone      []string `json:"gone"`
	Unchanged []string `json:"unchanged"`

	// digests holds the digest of each tool's definition, as it was reviewed.
	digests map[string]string
}

// Review reports what pinning a server would accept. The client's controller must be running that server.
func (r *Registry) Review(ctx context.Context, client *control.Client, cfg *spec.Config, name string) (Pinning, error) {
	server, err := findEnabled(cfg, name)
	if err != nil {
		return Pinning{}, err
	}
	if err := client.Sync(ctx); err != nil {
		return Pinning{}, err
	}
	digests, err := client.Pins(ctx, name)
	if err != nil && server.Launch.NeedsProject {
		// The controller knows the tools of such a server only once it has had a caller.
		digests, err = r.probeDigests(ctx, cfg, name)
	}
	if err != nil {
		return Pinning{}, err
	}
	return comparePins(name, server.Settings.Access.Pins, digests), nil
}

// probeDigests starts a server, and returns the digest of each of its tools.
func (r *Registry) probeDigests(ctx context.Context, cfg *spec.Config, name string) (map[string]string, error) {
	result := r.connectAll(ctx, cfg, []string{name})[name]
	if result.err != nil {
		return nil, fmt.Errorf("server %q did not connect: %w", name, result.err)
	}
	return catalog.Pins(result.catalog.Items(upstream.Tools)), nil
}

func comparePins(server string, pins, digests map[string]string) Pinning {
	pinning := Pinning{Server: server, digests: digests}
	for _, tool := range slices.Sorted(maps.Keys(digests)) {
		switch pin, pinned := pins[tool]; {
		case !pinned:
			pinning.New = append(pinning.New, tool)
		case pin != digests[tool]:
			pinning.Changed = append(pinning.Changed, tool)
		default:
			pinning.Unchanged = append(pinning.Unchanged, tool)
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(pins)) {
		if digests[tool] == "" {
			pinning.Gone = append(pinning.Gone, tool)
		}
	}
	return pinning
}

// Pin accepts the definitions that a Review saw, and no others.
func (r *Registry) Pin(ctx context.Context, reviewed Pinning) (Saved, error) {
	return r.setPins(ctx, reviewed.Server, wire.Encode(reviewed.digests))
}

// Unpin removes a server's pins, so that it may offer whatever it lists.
func (r *Registry) Unpin(ctx context.Context, name string) (Saved, error) {
	return r.setPins(ctx, name, nil)
}

// setPins replaces the pins of an entry. A nil value removes them.
func (r *Registry) setPins(ctx context.Context, name string, pins jsontext.Value) (Saved, error) {
	return r.apply(ctx, func(cfg *spec.Config) ([]edit.Change, error) {
		if _, err := Find(cfg, name); err != nil {
			return nil, err
		}
		return []edit.Change{{Path: entryPath(name, "pins"), Value: pins}}, nil
	})
}
