// Package load reads desired state from its sources into a spec.Config.
//
// Loading never fails: each fault is reported with its place and remedy, and
// affects only the entry, section or file that holds it.
//
// Two types do the work. A loader reads the files, finds the sections and entries in them, and falls back
// on the last good form of whatever has a fault. A reader turns one section or entry into typed values.
package load

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// Load reads every source. Faults are in the Problems of the Config and of its servers.
func Load(src Sources) *spec.Config { return With(src, nil) }

// With is like Load, but takes the content of each path in overlay from there instead of from the disk.
// If overlay names a folder, that folder holds only the overlay's files.
func With(src Sources, overlay map[string][]byte) *spec.Config {
	l := newLoader(src)
	l.overlay = overlay
	return l.load()
}

// Snapshot is like Load, but also returns the bytes of each file as they were read, keyed by path.
func Snapshot(src Sources) (*spec.Config, map[string][]byte) {
	l := newLoader(src)
	cfg := l.load()
	return cfg, l.contents
}

// Reload is like Load, but a faulty file, section or entry leaves its last good form in force.
// It returns the Memory for the next Reload, and does not change previous.
func Reload(src Sources, previous Memory) (*spec.Config, Memory) {
	l := newLoader(src)
	l.previous = previous
	l.next = &Memory{
		Sources: map[string]*record{},
		inForce: l.cfg,
	}
	l.links.previous = previous.realPaths
	cfg := l.load()
	l.next.realPaths = l.links.resolved
	return cfg, *l.next
}

// Entry validates one entry, given as JSON, as Load would if cfg had it under name.
func Entry(cfg *spec.Config, name string, raw jsontext.Value) *spec.Server {
	origin := spec.Origin{
		Position: spec.Position{File: cfg.Path},
		Path:     serverPath(name),
	}
	if existing := cfg.Servers[name]; existing != nil {
		origin = existing.Origin
	}
	node, err := document.ParseJSON5(origin.File, string(raw))
	def := definition{
		name:   name,
		node:   cmp.Or(node, &document.Node{}),
		origin: origin,
	}
	server := readServer(def, cfg, &linkResolver{})
	if err != nil {
		server.Problems = []spec.Problem{asProblem(err)}
	}
	// The entry is in no file yet, so its positions would point nowhere.
	clearPositions(server.Problems)
	clearPositions(server.Warnings)
	return server
}

func clearPositions(problems []spec.Problem) {
	for i := range problems {
		problems[i].Position = spec.Position{}
	}
}
