package edit

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// draft is an edit that has not been written yet.
type draft struct {
	src load.Sources
	// before holds each file as it was read, and after the new bytes of those that change. A file that goes has nil.
	before, after map[string][]byte
	// first is the file to name to the user.
	first  string
	merged map[string]*document.Node
}

func (d *draft) content(file string) ([]byte, error) {
	if content, ok := d.after[file]; ok {
		return content, nil
	}
	if content, ok := d.before[file]; ok {
		return content, nil
	}
	content, err := load.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	d.before[file] = content
	return content, nil
}

func (d *draft) splice(file string, index int, changes ...Change) error {
	content, err := d.content(file)
	if err == nil {
		content, err = Splice(file, content, index, changes...)
	}
	if err == nil {
		d.after[file] = content
	}
	return err
}

// root returns a source with its includes merged, as it was before the edit.
func (d *draft) root(source string) (*document.Node, error) {
	if root, ok := d.merged[source]; ok {
		return root, nil
	}
	root, problems := load.Merged(source, d.before)
	if problems != nil {
		return nil, &InvalidError{Problems: problems}
	}
	d.merged[source] = root
	return root, nil
}

// address is a document that stands by itself: the main file, an --mcp-config file, or a manifest.
type address struct {
	file     string
	manifest bool
	index    int
}

// change carries out changes whose paths are those of the merged main config.
func (d *draft) change(cfg *spec.Config, changes []Change) error {
	var order []address
	routed := map[address][]Change{}
	for _, change := range changes {
		to, path, err := d.locate(cfg, change.Path)
		if err != nil {
			return err
		}
		if routed[to] == nil {
			order = append(order, to)
		}
		routed[to] = append(routed[to], Change{path, change.Value})
	}
	// Removing a document renumbers those after it.
	slices.SortStableFunc(order, func(a, b address) int { return b.index - a.index })
	for _, to := range order {
		change := d.changeConfig
		if to.manifest {
			change = d.changeManifest
		}
		if err := change(to, routed[to]); err != nil {
			return err
		}
	}
	return nil
}

// locate finds the source that defines what path names, and the path within it.
func (d *draft) locate(cfg *spec.Config, path []string) (address, []string, error) {
	main := address{file: d.src.Config}
	root, err := d.root(main.file)
	name, rest, isServer := load.SplitServerPath(path)
	if err != nil || !isServer {
		return main, path, err
	}
	server := cfg.Servers[name]
	switch {
	case root.Get(path[:3]...) != nil:
		return main, path, nil
	case root.Get("mcpServers", name) != nil, server == nil && root.Get("mcpServers") != nil && root.Get("mcp", "servers") == nil:
		return main, slices.Concat([]string{"mcpServers", name}, rest), nil
	case server == nil:
		return main, path, nil
	case server.Origin.Fixed != "":
		return main, nil, fmt.Errorf("server %q is %w: %s; edit its source", name, ErrReadOnly, server.Origin.Fixed)
	}
	for _, source := range d.src.MCPConfigs {
		// A source that cannot be read defines no server.
		other, _ := d.root(source)
		for _, place := range [][]string{path[:3], {"mcpServers", name}, {"servers", name}} {
			if filepath.IsAbs(source) && other.Get(place...) != nil {
				return address{file: source}, slices.Concat(place, rest), nil
			}
		}
	}
	return address{file: server.Origin.File, manifest: true, index: server.Origin.Document}, slices.Concat(server.Origin.Path, rest), nil
}

// changeManifest removes the document along with its entry, and the file along with its last document.
func (d *draft) changeManifest(to address, changes []Change) error {
	if last := changes[len(changes)-1]; last.Value == nil && len(last.Path) == 1 {
		changes = []Change{{}}
	}
	d.name(to.file)
	if err := d.splice(to.file, to.index, changes...); err != nil {
		return err
	}
	_, documents, err := parse(to.file, d.after[to.file])
	if err == nil && len(slices.DeleteFunc(documents, (*document.Node).Absent)) == 0 {
		d.after[to.file] = nil
	}
	return err
}

func (d *draft) name(file string) {
	if d.first == "" {
		d.first = file
	}
}

// changeConfig makes the merged tree of a config file what the changes ask for, by editing the files that it is merged from.
func (d *draft) changeConfig(to address, changes []Change) error {
	old := d.merged[to.file]
	want, err := changed(old, changes)
	if err != nil || document.Equal(old, want) {
		return err
	}
	if !want.Is(document.Object) {
		return fmt.Errorf("%s must hold an object; name a key within it", to.file)
	}
	r := router{draft: d, changes: map[address][]Change{}}
	if r.diff(r.open(to.file), old, want); r.err != nil {
		return r.err
	}
	for _, part := range r.order {
		d.name(part.file)
		if err := d.splice(part.file, part.index, r.changes[part]...); err != nil {
			return err
		}
	}
	if got, problems := load.Merged(to.file, d.overlay()); problems != nil {
		return &InvalidError{Problems: problems}
	} else if !document.Equal(got, want) && !setsInclude(want) {
		return fmt.Errorf("the value is put together from several includes of %s; make the change by hand", to.file)
	}
	return r.prune()
}

func setsInclude(n *document.Node) bool {
	return load.Included(n) != nil || slices.ContainsFunc(n.Children, setsInclude)
}
