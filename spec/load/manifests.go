package load

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// The identity of a manifest.
const (
	APIVersion   = "mcp.openclaw.dev/v1alpha1"
	ManifestKind = "MCPServer"
)

// readManifests reads the YAML and JSON files of a folder. A file that has left the folder is a removal.
func (l *loader) readManifests(folder string) {
	names, err := l.list(folder)
	if err != nil {
		problem := unreadable(folder, err)
		problem.Remedy = "give --manifests a folder that can be read"
		l.report(problem)
		for _, path := range slices.Sorted(maps.Keys(l.previous.Sources)) {
			if filepath.Dir(path) == folder {
				names = append(names, filepath.Base(path))
			}
		}
	}
	for _, name := range names {
		path := filepath.Join(folder, name)
		if !document.IsYAML(name) && filepath.Ext(name) != ".json" || l.noted[path] {
			continue
		}
		if current := l.read(path); err == nil && current.missing() && (l.previous.record(path).Text == "" || !exists(path)) {
			continue
		}
		l.readManifestFile(path)
	}
}

func (l *loader) readManifestFile(path string) {
	first, sound := len(l.definitions), true
	l.use(path, func(f file) bool {
		for index, root := range f.documents {
			sound = l.check(root, nil, func(r *reader) {
				if def, ok := r.manifest(root); ok {
					def.source, def.origin.Document = path, index
					l.definitions = append(l.definitions, def)
				}
			}) && sound
		}
		return true
	})
	if !sound {
		l.recall(definition{source: path}, l.definitions[first:])
	}
}

// manifest returns the entry that a document defines. Documents of other kinds and groups are not ours.
func (r *reader) manifest(root *document.Node) (definition, bool) {
	if root.Absent() || !r.object(root) {
		return definition{}, false
	}
	kind, version := root.Get("kind"), root.Get("apiVersion")
	if kind != nil && version != nil && kind.Text != ManifestKind && !strings.Contains(version.Text, "openclaw") {
		return definition{}, false
	}
	if kind == nil && version == nil {
		if !strings.HasPrefix(filepath.Base(root.File), "kustomization.") {
			r.fail(root, "this document is not a manifest", "give it apiVersion: "+APIVersion+" and kind: "+ManifestKind+", or pass the file with --mcp-config")
		}
		return definition{}, false
	}
	r.closed(root, "apiVersion", "kind", "metadata", "spec", "status")
	for _, key := range []string{"apiVersion", "kind", "metadata", "spec"} {
		if root.Get(key) == nil {
			r.fail(root, key+" is missing", "a manifest has apiVersion, kind, metadata.name and spec")
		}
	}
	r.choice(version, APIVersion)
	r.choice(kind, ManifestKind)
	var name string
	if metadata := root.Get("metadata"); r.object(metadata) {
		name = r.required(metadata, "name")
	}
	if len(r.problems) > 0 {
		return definition{}, false
	}
	entry := root.Get("spec")
	return definition{name: name, node: entry, origin: spec.Origin{Position: entry.Position, Path: []string{"spec"}}}, true
}
