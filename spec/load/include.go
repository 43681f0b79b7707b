package load

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// Limits of $include, for one source.
const (
	// MaxIncludeDepth is the longest chain of includes.
	MaxIncludeDepth = 10
	// MaxIncludes is the most includes in all.
	MaxIncludes = 1000
	// MaxIncludedValues is the most values that includes may bring in, counting a file each time that it is named.
	MaxIncludedValues = document.MaxValues
)

const includeKey = "$include"

// Merged returns a config file with its includes merged and references as written, reading the bytes
// of overlay in place of the files that it names. A missing or empty file has no root and no problem.
func Merged(path string, overlay map[string][]byte) (*document.Node, []spec.Problem) {
	l := newLoader(Sources{Config: path})
	l.overlay = overlay
	root, _ := l.mainFile()
	return root, l.cfg.Problems
}

// object returns a file that holds one object, with its includes merged, or nil if it has no good form.
func (l *loader) object(path string) *document.Node {
	l.includes, l.included = 0, 0
	return l.merged([]string{path}, true)
}

// merged reads the last file of a chain of includes. object says that nothing else will do in its place.
func (l *loader) merged(chain []string, object bool) (root *document.Node) {
	l.use(chain[len(chain)-1], func(f file) bool {
		switch root = l.only(f); {
		case root == nil:
		case object && root.Kind != document.Object:
			l.report(spec.Problem{Position: root.Position, Message: "the file holds " + root.Kind.String(), Remedy: "write an object: {key: value}"})
			root = nil
		case len(chain) > 1 && !l.admit(root):
			l.report(spec.Problem{Position: spec.Position{File: chain[0]}, Message: fmt.Sprintf("includes bring in more than %d values", MaxIncludedValues), Remedy: "include each large file once"})
			root = nil
		default:
			root = l.expand(root, chain, object)
		}
		return root != nil
	})
	return root
}

func (l *loader) admit(included *document.Node) bool {
	l.included = walk(included, l.included, func(int, *document.Node) {})
	return l.included <= MaxIncludedValues
}

// expand returns n with the includes within it merged, or nil if one fails. It changes no node.
func (l *loader) expand(n *document.Node, chain []string, object bool) *document.Node {
	out := n
	for i, child := range n.Children {
		if child.Children == nil {
			continue
		}
		expanded := l.expand(child, chain, false)
		if expanded == nil {
			return nil
		}
		if expanded != child {
			if out == n {
				out = n.WithChildren(slices.Clone(n.Children))
			}
			out.Children[i] = expanded
		}
	}
	if index := out.Index(includeKey); index >= 0 {
		return l.include(out, index, chain, object || len(out.Children) > 1)
	}
	return out
}

// include merges the files that the member at index names, and then its siblings over them.
func (l *loader) include(n *document.Node, index int, chain []string, object bool) *document.Node {
	var result *document.Node
	for _, target := range includeTargets(n) {
		if message, remedy := l.refuseInclude(target, chain); message != "" {
			l.report(spec.Problem{Position: target.Position, Key: FormatPath(target.Path()), Message: message, Remedy: remedy})
			return nil
		}
		included := l.merged(append(slices.Clip(chain), resolve(target.File, target.Text)), object)
		if included == nil {
			return nil
		}
		result = merge(result, included)
	}
	siblings := n.WithChildren(slices.Delete(slices.Clone(n.Children), index, index+1))
	switch {
	case result == nil:
		return siblings
	case result.Kind == document.Object:
		return n.WithChildren(merge(result, siblings).Children)
	}
	return result.WithKey(n.Key)
}

// Included returns the files that an object's own $include names, in order.
func Included(n *document.Node) (paths []string) {
	for _, target := range includeTargets(n) {
		paths = append(paths, resolve(target.File, target.Text))
	}
	return paths
}

func includeTargets(n *document.Node) []*document.Node {
	switch directive := n.Get(includeKey); {
	case directive == nil:
		return nil
	case directive.Kind == document.Array:
		return directive.Children
	default:
		return []*document.Node{directive}
	}
}

func (l *loader) refuseInclude(target *document.Node, chain []string) (message, remedy string) {
	l.includes++
	switch path := resolve(target.File, target.Text); {
	case target.Kind != document.String || target.Text == "":
		return "expected the path of a file", "give a path, or a list of paths"
	case slices.Contains(chain, path):
		return path + " includes itself", "break the cycle"
	case len(chain) > MaxIncludeDepth:
		return fmt.Sprintf("includes are nested more than %d deep", MaxIncludeDepth), "include the files from one place"
	case l.includes > MaxIncludes:
		return fmt.Sprintf("there are more than %d includes", MaxIncludes), "join some of the files"
	case !mayInclude(chain[0], path):
		return path + " is outside the config's folder", "move it there, or add its folder to OPENCLAW_INCLUDE_ROOTS"
	}
	return "", ""
}

func mayInclude(source, path string) bool {
	roots := append(filepath.SplitList(os.Getenv("OPENCLAW_INCLUDE_ROOTS")), filepath.Dir(source))
	return slices.ContainsFunc(roots, func(root string) bool { return within(expandHome(root, os.Getenv("HOME")), path) })
}

func within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// merge lays over on base: objects merge, lists join, and any other later value wins.
func merge(base, over *document.Node) *document.Node {
	switch {
	case base.Is(document.Array) && over.Is(document.Array):
		return over.WithChildren(slices.Concat(base.Children, over.Children))
	case !base.Is(document.Object) || !over.Is(document.Object):
		return over
	}
	children := slices.Clone(base.Children)
	places := make(map[string]int, len(children))
	for i, child := range children {
		places[child.Key] = i
	}
	for _, child := range over.Children {
		if i, ok := places[child.Key]; ok {
			children[i] = merge(children[i], child)
		} else {
			children = append(children, child)
		}
	}
	return over.WithChildren(children)
}
