package edit

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// documentRef names one document of a config file, an included file or a manifest file.
type documentRef struct {
	file string
	// index is the position of the document within a YAML file.
	index      int
	isManifest bool
}

// changeSet groups changes by the document that they belong in. The zero value is empty and ready to use.
type changeSet struct {
	// documents lists the keys of changes in the order in which they were added.
	documents []documentRef
	changes   map[documentRef][]Change
}

func (s *changeSet) add(doc documentRef, change Change) {
	if s.changes == nil {
		s.changes = map[documentRef][]Change{}
	}
	if s.changes[doc] == nil {
		s.documents = append(s.documents, doc)
	}
	s.changes[doc] = append(s.changes[doc], change)
}

// locate translates a path of the merged main config into the document that defines the value, and the path
// within that document. The document is the main file, an --mcp-config file or a manifest.
func (d *draft) locate(cfg *spec.Config, path []string) (documentRef, []string, error) {
	mainFile := documentRef{file: d.src.Config}
	root, err := d.mergedRoot(mainFile.file)
	if err != nil {
		return documentRef{}, nil, err
	}
	name, rest, isServerPath := load.SplitServerPath(path)
	if !isServerPath || root.Get("mcp", "servers", name) != nil {
		return mainFile, path, nil
	}

	server := cfg.Servers[name]
	isNew := server == nil
	if root.Get("mcpServers", name) != nil || (isNew && usesOnlyMCPServers(root)) {
		return mainFile, slices.Concat([]string{"mcpServers", name}, rest), nil
	}
	if isNew {
		return mainFile, path, nil
	}

	origin := server.Origin
	if origin.Fixed != "" {
		return documentRef{}, nil, fmt.Errorf("server %q is %w: %s; edit its source", name, ErrReadOnly, origin.Fixed)
	}
	if file, entryPath, ok := d.findInMCPConfigs(name); ok {
		return documentRef{file: file}, slices.Concat(entryPath, rest), nil
	}
	manifest := documentRef{
		file:       origin.File,
		index:      origin.Document,
		isManifest: true,
	}
	return manifest, slices.Concat(origin.Path, rest), nil
}

// usesOnlyMCPServers reports whether a config keeps its servers under mcpServers, and not under mcp.servers.
func usesOnlyMCPServers(root *document.Node) bool {
	return root.Get("mcpServers") != nil && root.Get("mcp", "servers") == nil
}

// findInMCPConfigs returns the first --mcp-config file that defines a server, and the path of the entry in it.
func (d *draft) findInMCPConfigs(name string) (file string, entryPath []string, ok bool) {
	entryPaths := [][]string{{"mcp", "servers", name}, {"mcpServers", name}, {"servers", name}}
	for _, file := range d.src.MCPConfigs {
		if !filepath.IsAbs(file) {
			continue // This is inline JSON.
		}
		root, err := d.mergedRoot(file)
		if err != nil {
			continue // A file that cannot be read defines no server.
		}
		for _, path := range entryPaths {
			if root.Get(path...) != nil {
				return file, path, true
			}
		}
	}
	return "", nil, false
}
