// Package admin adds, changes, probes, pins and examines server entries, for the CLI and the UI alike.
package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// Registry works on the entries of some sources. Only Sources is required.
type Registry struct {
	Sources load.Sources
	// Controller is the one that reads Sources, if it runs. An edit returns once it has taken the edit in.
	Controller *control.Client
	// Version is ours, as told to the servers that are probed.
	Version string
	// Progress is told which servers a probe still waits for, of how many. Its calls never overlap.
	Progress func(waiting []string, total int)
}

// Saved is the outcome of an edit.
type Saved struct {
	// File is the one that was written.
	File string
	// Config is what the sources say after the edit.
	Config *spec.Config
	// Probed is set if the entry was probed first.
	Probed *Probed
	// Warnings are what went wrong after the file was written.
	Warnings []string

	// unused are the logins that no entry used before the edit.
	unused []oauth.Unused
}

// UnknownServerError is the name by which controller/ui knows spec.UnknownServerError.
type UnknownServerError = spec.UnknownServerError

// Find returns an entry, or an UnknownServerError.
func Find(cfg *spec.Config, name string) (*spec.Server, error) {
	if server := cfg.Servers[name]; server != nil {
		return server, nil
	}
	return nil, &spec.UnknownServerError{Name: name, Known: cfg.Names()}
}

type plan func(*spec.Config) ([]edit.Change, error)

func entryPath(name string, keys ...string) []string {
	return append([]string{"mcp", "servers", name}, keys...)
}

// Add saves a new entry. With probe, one that is enabled and needs no login must connect first.
func (r *Registry) Add(ctx context.Context, name string, launch Launch, patch Patch, probe bool) (Saved, error) {
	if err := launch.check(); err != nil {
		return Saved{}, err
	}
	return r.editEntry(ctx, name, probe && !patch.OAuth, func(cfg *spec.Config) ([]edit.Change, error) {
		if old := cfg.Servers[name]; old != nil {
			return nil, fmt.Errorf("server %q is already defined at %s; change it with %s, or replace it with %s",
				name, old.Origin, spec.Command("configure", name), spec.Command("set", name))
		}
		d := draft{name: name}
		launch.write(&d)
		err := patch.write(&d, launch.Command != "")
		return d.changes, err
	})
}

// Configure changes the keys of an entry that the patch names. With probe, an enabled entry must connect first.
func (r *Registry) Configure(ctx context.Context, name string, patch Patch, probe bool) (Saved, error) {
	var old *spec.Server
	saved, err := r.editEntry(ctx, name, probe, func(cfg *spec.Config) (_ []edit.Change, err error) {
		if old, err = Find(cfg, name); err != nil {
			return nil, err
		}
		d := draft{name: name}
		if d.entry, err = document.ParseJSON5("", string(old.Raw)); err != nil {
			return nil, err
		}
		err = patch.write(&d, old.Launch.Transport == spec.Stdio)
		return d.changes, err
	})
	if err == nil && patch.ClearAuth && !patch.OAuth {
		r.forgetLogin(ctx, old, &saved)
	}
	return r.noteUnusedLogins(saved, err)
}

// Set saves an entry, given as strict JSON, in place of any of that name. Other clients' spellings become ours.
func (r *Registry) Set(ctx context.Context, name string, raw jsontext.Value) (Saved, error) {
	const example = `such as '{"command":"uvx","args":["name"]}'`
	if err := strictJSON(raw); err != nil {
		return Saved{}, fmt.Errorf("the entry is %w; give an object, %s", err, example)
	}
	entry, err := document.ParseJSON5("", string(raw))
	if err != nil {
		return Saved{}, err
	} else if !entry.Is(document.Object) {
		return Saved{}, fmt.Errorf("the entry is %s; give an object, %s", entry.Kind, example)
	}
	var old *spec.Server
	saved, err := r.apply(ctx, func(cfg *spec.Config) ([]edit.Change, error) {
		if old = cfg.Servers[name]; old != nil && masked(old.Raw, raw, redact.Mask) {
			return nil, fmt.Errorf("the entry holds %s in place of a secret, which would be lost; start from %s --show-secrets", redact.Mask, spec.Command("show", name))
		}
		if faults := slices.DeleteFunc(load.Entry(cfg, name, raw).Problems, excusable); len(faults) > 0 {
			return nil, &edit.InvalidError{Problems: faults}
		}
		// A map that other clients read too keeps their spellings.
		if old != nil && slices.Contains(old.Origin.Path, "mcpServers") {
			return []edit.Change{{Path: entryPath(name), Value: entry.JSON()}}, nil
		}
		return []edit.Change{{Path: entryPath(name), Value: load.Respell(entry).JSON()}}, nil
	})
	if now := saved.Config; err == nil && old != nil && now.Servers[name] != nil && movedAway(old, now.Servers[name]) {
		r.forgetLogin(ctx, old, &saved)
	}
	return r.noteUnusedLogins(saved, err)
}

// movedAway reports whether an entry's url has changed. An unset variable leaves that unknown.
func movedAway(old, now *spec.Server) bool {
	return len(old.Problems)+len(now.Problems) == 0 && old.Launch.URL != now.Launch.URL
}

// excusable reports whether an entry may be saved with a problem.
func excusable(p spec.Problem) bool {
	return p.Kind == spec.UnsetVariable || p.Kind == spec.NoTransport
}

// masked reports whether now is the redacted print of a value, pasted back.
func masked(old, now jsontext.Value, mask string) bool {
	return bytes.Contains(now, []byte(mask)) && !bytes.Contains(old, []byte(mask)) && bytes.Contains(redact.JSON(old, mask), []byte(mask))
}

// strictJSON says where a text stops being JSON, without quoting it.
func strictJSON(raw jsontext.Value) error {
	copied := raw.Clone()
	if fault, ok := errors.AsType[*jsontext.SyntacticError](copied.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false))); ok {
		return fmt.Errorf("not strict JSON: %w, at byte %d", fault.Err, fault.ByteOffset+1)
	}
	return nil
}

// Unset removes an entry, and the login that only it used.
func (r *Registry) Unset(ctx context.Context, name string) (Saved, error) {
	return r.Edit(ctx, func(cfg *spec.Config) ([]edit.Change, error) {
		_, err := Find(cfg, name)
		return []edit.Change{{Path: entryPath(name)}}, err
	})
}

// Edit makes the changes that change returns, as edit.Apply does. Each entry that they remove takes with it the login that only it used.
func (r *Registry) Edit(ctx context.Context, change func(*spec.Config) ([]edit.Change, error)) (Saved, error) {
	var removed []*spec.Server
	saved, err := r.apply(ctx, func(cfg *spec.Config) ([]edit.Change, error) {
		changes, err := change(cfg)
		removed = nil
		for _, c := range changes {
			if name := c.Path[len(c.Path)-1]; c.Value == nil && cfg.Servers[name] != nil && slices.Equal(c.Path, entryPath(name)) {
				removed = append(removed, cfg.Servers[name])
			}
		}
		return changes, err
	})
	if err != nil {
		return saved, err
	}
	for _, old := range removed {
		// Another source may define the name too.
		if saved.Config.Servers[old.Name] == nil {
			r.forgetLogin(ctx, old, &saved)
		}
	}
	return r.noteUnusedLogins(saved, nil)
}

// editEntry probes outside the lock on the config, since a server may take long to start.
func (r *Registry) editEntry(ctx context.Context, name string, probe bool, change plan) (Saved, error) {
	var probed *Probed
	if probe {
		after, err := edit.Preview(r.Sources, change)
		if err != nil {
			return Saved{}, err
		}
		if server := after.Servers[name]; server != nil && server.Enabled {
			report, err := r.Probe(ctx, after, name)
			if err != nil {
				return Saved{}, err
			}
			if probed = report.Servers[name]; probed == nil {
				return Saved{}, &ProbeError{report.Diagnostics[0]}
			}
		}
	}
	saved, err := r.apply(ctx, change)
	saved.Probed = probed
	return saved, err
}

func (r *Registry) apply(ctx context.Context, change plan) (Saved, error) {
	var before *spec.Config
	file, err := edit.Apply(r.Sources, func(cfg *spec.Config) ([]edit.Change, error) {
		before = cfg
		return change(cfg)
	})
	if err != nil {
		return Saved{}, err
	}
	saved := Saved{File: file, Config: load.Load(r.Sources), unused: r.store().Unused(before)}
	if r.Controller != nil {
		if err := r.Controller.Sync(ctx); err != nil {
			saved.Warnings = append(saved.Warnings, "the controller has not confirmed the edit: "+err.Error())
		}
		if !before.Gateway.SameListener(saved.Config.Gateway) {
			saved.Warnings = append(saved.Warnings, spec.ListenerChanged)
		}
	}
	return saved, nil
}
