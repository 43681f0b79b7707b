package load

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// Load reads every source. Faults are in the Problems of the Config and of its servers.
func Load(src Sources) *spec.Config { return With(src, nil) }

// With is Load with the bytes of some files replaced, by path. A folder that overlay names holds only the overlay's files.
func With(src Sources, overlay map[string][]byte) *spec.Config {
	l := newLoader(src)
	l.overlay = overlay
	return l.load()
}

// Snapshot is Load that also returns the bytes of each file as it read them.
func Snapshot(src Sources) (*spec.Config, map[string][]byte) {
	l := newLoader(src)
	return l.load(), l.contents
}

// Reload is Load, except that a faulty file, section or entry leaves its last
// good form in force. It returns the Memory for the next Reload, and leaves previous as it is.
func Reload(src Sources, previous Memory) (*spec.Config, Memory) {
	l := newLoader(src)
	l.previous = previous
	l.next = &Memory{Sources: map[string]*record{}, inForce: l.cfg}
	return l.load(), *l.next
}

// Entry validates one entry, given as JSON, as Load would if it stood in cfg under name.
func Entry(cfg *spec.Config, name string, raw jsontext.Value) *spec.Server {
	origin := spec.Origin{Position: spec.Position{File: cfg.Path}, Path: serverPath(name)}
	if existing := cfg.Servers[name]; existing != nil {
		origin = existing.Origin
	}
	node, err := document.ParseJSON5(origin.File, string(raw))
	server := readServer(definition{name: name, origin: origin, node: cmp.Or(node, &document.Node{})}, cfg.Env)
	if err != nil {
		server.Problems = []spec.Problem{asProblem(err)}
	}
	// The entry stands in no file yet.
	for _, problems := range [][]spec.Problem{server.Problems, server.Warnings} {
		for i := range problems {
			problems[i].Position = spec.Position{}
		}
	}
	return server
}

func serverPath(name string) []string { return []string{"mcp", "servers", name} }

// loader holds the state of one reading of the sources.
type loader struct {
	src     Sources
	overlay map[string][]byte
	cfg     *spec.Config
	// previous holds the last good forms. next collects them, and is nil when nobody will ask.
	previous Memory
	next     *Memory

	digest   hash.Hash
	contents map[string][]byte
	files    map[string]file
	noted    map[string]bool
	// reported gives the place of each fault in the Config's Problems, and reading the parts that a new one touches.
	reported map[spec.Problem]int
	reading  spec.Parts
	// plugins holds the roots that have been read, since two folders can lead to one.
	plugins map[string]bool
	// includes and included count the includes of the source that is being read, and their values.
	includes, included int
	definitions        []definition
}

func newLoader(src Sources) *loader {
	return &loader{
		src:      src,
		cfg:      &spec.Config{Path: src.Config, Servers: map[string]*spec.Server{}, Env: map[string]string{}, Sections: map[string]jsontext.Value{}},
		digest:   sha256.New(),
		contents: map[string][]byte{},
		files:    map[string]file{},
		noted:    map[string]bool{},
		reported: map[spec.Problem]int{},
		plugins:  map[string]bool{},
	}
}

func (l *loader) load() *spec.Config {
	const everything = spec.ServersPart | spec.PolicyPart | spec.GatewayPart
	l.reading = everything
	root, readable := l.mainFile()
	l.readEnv(root)
	plugins := l.readSections(root)
	if !readable {
		l.cfg.Unusable = everything
		plugins = pluginRules{}
	}
	l.reading = spec.ServersPart
	if !l.collect(l.src.Config, root, "") && l.previous.record(l.src.Config).Servers == nil {
		l.cfg.Unusable |= spec.ServersPart
	}
	if l.cfg.Unusable&(spec.ServersPart|spec.PolicyPart) != 0 {
		l.cfg.Policy.Tools = denyAll()
	}
	for i, source := range l.src.MCPConfigs {
		l.readMCPConfig(i, source)
	}
	for _, folder := range l.src.Manifests {
		l.readManifests(folder)
	}
	for _, folder := range l.src.PluginDirs {
		l.readPlugins(folder, plugins)
	}
	l.readServers()
	l.cfg.Hash = hex.EncodeToString(l.digest.Sum(nil))
	return l.cfg
}

// mainFile returns the main file with its includes merged. With no last good form, a missing one reads as empty.
func (l *loader) mainFile() (root *document.Node, readable bool) {
	path := l.src.Config
	if current := l.read(path); current.missing() && l.previous.record(path).Text == "" {
		warning := current.problem
		warning.Remedy = "add a server with: openclaw mcp add"
		l.cfg.Warnings = append(l.cfg.Warnings, warning)
		return nil, true
	}
	root = l.object(path)
	return root, root != nil
}

// report adds faults of a file or section, each once.
func (l *loader) report(problems ...spec.Problem) {
	for _, problem := range problems {
		index, known := l.reported[problem]
		if !known {
			index = len(l.cfg.Problems)
			l.reported[problem], l.cfg.Problems = index, append(l.cfg.Problems, problem)
		}
		l.cfg.Problems[index].Touches |= l.reading
	}
}

// check runs read on a value that stands at path, reports its faults, and says whether it had none.
func (l *loader) check(n *document.Node, path []string, read func(*reader)) bool {
	r := reader{root: n, prefix: slices.Clip(path), env: l.cfg.Env}
	read(&r)
	l.report(r.problems...)
	l.cfg.Warnings = append(l.cfg.Warnings, r.warnings...)
	return len(r.problems) == 0
}
