package load

import (
	"fmt"
	"maps"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// definition is an entry as a source gives it.
type definition struct {
	name   string
	node   *document.Node
	origin spec.Origin
	// source is the file under which its last good form is kept.
	source     string
	pluginRoot string
	// foreign marks an entry in a map that other clients read too.
	foreign bool
	// disabled marks a remembered entry that has been disabled since.
	disabled bool
}

// define adds the entries of a map, each with the fields of like.
func (l *loader) define(entries []*document.Node, like definition) {
	for _, entry := range entries {
		def := like
		def.name, def.node, def.origin.Position, def.origin.Path = entry.Key, entry, entry.Position, entry.Path()
		l.definitions = append(l.definitions, def)
	}
}

// collect gathers the entries of a config file. If its maps of servers are damaged, the
// entries that it last had stay in force; it returns false if they cannot be read at all.
func (l *loader) collect(source string, root *document.Node, fixed string) (readable bool) {
	like := definition{source: source, origin: spec.Origin{Fixed: fixed}}
	var ours, theirs []*document.Node
	sound := l.check(root, nil, func(r *reader) {
		r.members(root.Get("mcp"))
		ours, theirs = r.members(root.Get("mcp", "servers")), r.members(root.Get("mcpServers"))
		if source != l.src.Config && theirs == nil {
			theirs = r.members(root.Get("servers"))
		}
		readable = len(r.problems) == 0
		r.topKey(root, "mcp")
		r.topKey(root, "mcpServers")
		if mcp := root.Get("mcp"); mcp.Is(document.Object) && source == l.src.Config {
			r.closed(mcp, "servers", "sessionIdleTtlMs", "apps")
		}
	})
	first := len(l.definitions)
	l.define(ours, like)
	like.foreign = true
	l.define(theirs, like)
	if !sound {
		l.recall(like, l.definitions[first:])
	}
	if root != nil && (readable || l.previous.record(source).Servers != nil) {
		l.remember(source).Servers = map[string]fragment{}
	}
	return readable
}

// recall defines the last good entries of a source, except those that it still has.
func (l *loader) recall(like definition, present []definition) {
	last := maps.Clone(l.previous.record(like.source).Servers)
	for _, def := range present {
		delete(last, def.name)
	}
	for _, name := range slices.Sorted(maps.Keys(last)) {
		if node, err := last[name].node(); err == nil && node != nil {
			def := like
			def.name, def.node, def.disabled = name, node, last[name].Disabled
			def.origin.Position, def.origin.Fixed = spec.Position{File: last[name].File}, "it is kept from the last good form of "+like.source+", which has a fault"
			l.definitions = append(l.definitions, def)
		}
	}
}

func (l *loader) readMCPConfig(index int, source string) {
	var root *document.Node
	var fixed string
	if isInline(source) {
		text := source
		source, fixed = fmt.Sprintf("--mcp-config #%d", index+1), "it is inline JSON of --mcp-config"
		fmt.Fprintf(l.digest, "%q\n", text)
		if inline := parse(source, text); inline.ok() {
			root = inline.documents[0]
		} else {
			l.report(inline.problem)
		}
	} else if source != l.src.Config {
		root = l.object(source)
	}
	if root == nil {
		return
	}
	l.collect(source, root, fixed)
	if len(root.Children) > 0 && root.Get("mcp") == nil && root.Get("mcpServers") == nil && root.Get("servers") == nil {
		l.cfg.Warnings = append(l.cfg.Warnings, spec.Problem{Position: root.Position, Message: "this defines no servers", Remedy: `put the entries under "mcpServers"`})
	}
}

// readServers turns the definitions into servers.
func (l *loader) readServers() {
	byName := make(map[string][]definition, len(l.definitions))
	for _, def := range l.definitions {
		byName[def.name] = append(byName[def.name], def)
	}
	l.cfg.Servers = make(map[string]*spec.Server, len(byName))
	for name, defs := range byName {
		server := l.readServer(defs[0])
		attempted := server.Settings.Access
		for _, other := range defs[1:] {
			twin := l.readServer(other)
			server.Enabled = server.Enabled && twin.Enabled
			attempted = tighten(attempted, twin.Settings.Access)
			server.Problems = append(server.Problems, spec.Problem{
				Position: other.origin.Position, Key: FormatPath(serverPath(name)),
				Message: "the name is already defined at " + server.Origin.String(), Remedy: "rename or remove one of them",
			})
		}
		if len(server.Problems) > 0 {
			l.fallBack(server, defs, attempted)
		} else if l.next != nil {
			good := newFragment(defs[0].node)
			good.Disabled = defs[0].disabled
			put(&l.remember(defs[0].source).Servers, name, good)
		}
		l.cfg.Servers[name] = server
	}
}

func (l *loader) readServer(def definition) *spec.Server {
	server := readServer(def, l.cfg.Env)
	server.Enabled = server.Enabled && !def.disabled
	return server
}

// tighten adds to a the restrictions of b, as far as one Access can hold both.
func tighten(a, b spec.Access) spec.Access {
	a.RequireApproval = slices.Concat(a.RequireApproval, b.RequireApproval)
	if a.Filter == nil {
		a.Filter = b.Filter
	} else if b.Filter != nil {
		a.Filter = &spec.ToolFilter{Include: a.Filter.Include, Exclude: slices.Concat(a.Filter.Exclude, b.Filter.Exclude)}
		if len(a.Filter.Include) == 0 {
			a.Filter.Include = b.Filter.Include
		}
	}
	return a
}

// fallBack gives an invalid server the Launch and Settings of its last good entry, if it has one.
func (l *loader) fallBack(server *spec.Server, defs []definition, attempted spec.Access) {
	for _, def := range defs {
		last, ok := l.previous.record(def.source).Servers[def.name]
		node, err := last.node()
		if !ok || err != nil || node == nil {
			continue
		}
		def.node = node
		good := readServer(def, l.cfg.Env)
		// Nothing loosens early: a disabled server is not enabled by an invalid entry.
		server.Enabled = server.Enabled && good.Enabled && !last.Disabled
		last.Disabled = !server.Enabled
		put(&l.remember(def.source).Servers, def.name, last)
		if len(good.Problems) > 0 {
			if l.previous.inForce == nil {
				return
			}
			if good = l.previous.inForce.Servers[def.name]; good == nil || len(good.Problems) > 0 && !good.LastGood {
				return
			}
		}
		server.LastGood, server.Attempted = true, &attempted
		server.Launch, server.Settings = good.Launch, good.Settings
		server.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(server.Secrets, good.Secrets))))
		return
	}
}
