package admin

import (
	"context"
	"maps"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
)

// Pinning sets the tools that a server lists now against its entry's pins. The names are the server's own.
type Pinning struct {
	Server    string   `json:"server"`
	New       []string `json:"new"`
	Changed   []string `json:"changed"`
	Gone      []string `json:"gone"`
	Unchanged []string `json:"unchanged"`

	digests map[string]string
}

// Review asks a controller that runs the server what pinning it would accept.
func Review(ctx context.Context, client *control.Client, cfg *spec.Config, name string) (Pinning, error) {
	p := Pinning{Server: name}
	server, err := findEnabled(cfg, name)
	if err == nil {
		err = client.Sync(ctx)
	}
	if err == nil {
		p.digests, err = client.Pins(ctx, name)
	}
	if err != nil {
		return p, err
	}
	pins := server.Settings.Access.Pins
	for _, tool := range slices.Sorted(maps.Keys(p.digests)) {
		switch pin, pinned := pins[tool]; {
		case !pinned:
			p.New = append(p.New, tool)
		case pin != p.digests[tool]:
			p.Changed = append(p.Changed, tool)
		default:
			p.Unchanged = append(p.Unchanged, tool)
		}
	}
	p.Gone = slices.DeleteFunc(slices.Sorted(maps.Keys(pins)), func(tool string) bool { return p.digests[tool] != "" })
	return p, nil
}

// Pin accepts the definitions that a Review saw, and no others.
func (r *Registry) Pin(ctx context.Context, reviewed Pinning) (Saved, error) {
	return r.apply(ctx, func(cfg *spec.Config) ([]edit.Change, error) {
		_, err := Find(cfg, reviewed.Server)
		return []edit.Change{{Path: entryPath(reviewed.Server, "pins"), Value: wire.Encode(reviewed.digests)}}, err
	})
}

// Unpin lets a server offer whatever it lists.
func (r *Registry) Unpin(ctx context.Context, name string) (Saved, error) {
	return r.apply(ctx, func(cfg *spec.Config) ([]edit.Change, error) {
		_, err := Find(cfg, name)
		return []edit.Change{{Path: entryPath(name, "pins")}}, err
	})
}
