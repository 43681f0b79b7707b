package load

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

const pluginServersFile = ".mcp.json"

// pluginRules is the plugins section. The zero value admits no plugin.
type pluginRules struct {
	enabled     bool
	allow, deny []string
}

func (r *reader) plugins(n *document.Node) pluginRules {
	if n.Absent() || !r.open(n, "enabled", "allow", "deny", "entries") {
		return pluginRules{enabled: true}
	}
	rules := pluginRules{enabled: r.boolean(n.Get("enabled"), true), allow: r.names(n.Get("allow")), deny: r.names(n.Get("deny"))}
	for _, entry := range r.members(n.Get("entries")) {
		if r.open(entry, "enabled") && !r.boolean(entry.Get("enabled"), true) {
			rules.deny = append(rules.deny, entry.Key)
		}
	}
	return rules
}

func (p pluginRules) admits(id string) bool {
	return p.enabled && !slices.Contains(p.deny, id) && (len(p.allow) == 0 || slices.Contains(p.allow, id))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// present reports whether a plugin has a file. One that is there but cannot be read counts.
func (l *loader) present(path string) bool { return !l.read(path).missing() || exists(path) }

// readPlugins reads a folder that is a plugin, or that holds plugins.
func (l *loader) readPlugins(folder string, rules pluginRules) {
	names, err := l.list(folder)
	if l.readPlugin(folder, rules) {
		return
	}
	if err != nil {
		problem := unreadable(folder, err)
		if problem.Kind == spec.MissingFile {
			l.cfg.Warnings = append(l.cfg.Warnings, problem)
			return
		}
		l.report(problem)
	}
	for _, name := range names {
		root := filepath.Join(folder, name)
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			l.note(root)
			l.readPlugin(root, rules)
		}
	}
}

// readPlugin gathers the servers of the plugin at root, and says whether there is one.
func (l *loader) readPlugin(root string, rules pluginRules) bool {
	var manifest *document.Node
	var manifestPath string
	for _, name := range []string{"openclaw.plugin.json", "plugin.json", ".claude-plugin/plugin.json", ".codex-plugin/plugin.json"} {
		if path := filepath.Join(root, name); l.present(path) {
			if manifestPath, manifest = path, l.object(path); manifest == nil {
				// With its id unknown, the rules cannot be applied to it.
				return true
			}
			break
		}
	}
	var files []string
	if path := filepath.Join(root, pluginServersFile); l.present(path) {
		files = append(files, path)
	} else if manifest == nil {
		return false
	}
	id := filepath.Base(root)
	if named := cmp.Or(manifest.Get("id"), manifest.Get("name")); named != nil {
		id = cmp.Or(named.Text, id)
	}
	if !rules.admits(id) || l.plugins[root] {
		return true
	}
	l.plugins[root] = true
	like := definition{pluginRoot: root, foreign: true, origin: spec.Origin{Plugin: id, Fixed: "it belongs to the plugin " + id}}
	if declared := manifest.Get("mcpServers"); declared.Is(document.String) || declared.Is(document.Array) {
		files = append(files, l.pluginFiles(declared, root)...)
	} else {
		l.definePlugin(manifestPath, declared, like)
	}
	slices.Sort(files)
	for _, path := range slices.Compact(files) {
		if file := l.object(path); file != nil {
			l.definePlugin(path, cmp.Or(file.Get("mcpServers"), file.Get("mcp", "servers"), file.Get("servers"), file), like)
		}
	}
	return true
}

// pluginFiles returns the files that a manifest names in place of a map of servers.
func (l *loader) pluginFiles(declared *document.Node, root string) (files []string) {
	l.check(declared, declared.Path(), func(r *reader) {
		r.pluginRoot = root
		items := declared.Children
		if declared.Kind == document.String {
			items = []*document.Node{declared}
		}
		for _, item := range items {
			if path := r.path(item); within(root, path) {
				files = append(files, path)
			} else if path != "" {
				r.fail(item, "the file is outside the plugin's folder", "move it there")
			}
		}
	})
	return files
}

func (l *loader) definePlugin(source string, servers *document.Node, like definition) {
	like.source = source
	if !l.check(servers, []string{"mcpServers"}, func(r *reader) { l.define(r.members(servers), like) }) {
		l.recall(like, nil)
	}
}
