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

// includeChain lists the paths that lead to a file: the source first, then each file that the one before includes.
type includeChain []string

func (c includeChain) source() string  { return c[0] }
func (c includeChain) current() string { return c[len(c)-1] }

// Merged returns a config file with its includes merged and references as written, reading the bytes
// of overlay in place of the files that it names. A missing or empty file has no root and no problem.
func Merged(path string, overlay map[string][]byte) (*document.Node, []spec.Problem) {
	l := newLoader(Sources{Config: path})
	l.overlay = overlay
	root, _ := l.readMainFile()
	return root, l.cfg.Problems
}

// Included returns the files that an object's own $include names, in order.
func Included(n *document.Node) []string {
	var paths []string
	for _, target := range includeTargets(n) {
		paths = append(paths, resolvePath(target.File, target.Text))
	}
	return paths
}

// readObjectFile reads a source that must hold one object, and merges its includes.
// It returns nil if neither the file nor its last good form can be used.
func (l *loader) readObjectFile(path string) *document.Node {
	l.includeCount = 0
	l.includedValues = 0
	return l.readMerged(includeChain{path}, true)
}

// readMerged reads the current file of a chain, or else its last good form, and merges its includes.
func (l *loader) readMerged(chain includeChain, mustBeObject bool) *document.Node {
	var root *document.Node
	l.readFileOrLastGood(chain.current(), func(f file) bool {
		root = l.mergeFile(f, chain, mustBeObject)
		return root != nil
	})
	return root
}

// mergeFile returns the document of a file with its includes merged. It returns nil after reporting a fault.
func (l *loader) mergeFile(f file, chain includeChain, mustBeObject bool) *document.Node {
	root := l.singleDocument(f)
	if root == nil {
		return nil
	}
	if mustBeObject && root.Kind != document.Object {
		l.report(spec.Problem{
			Position: root.Position,
			Message:  "the file holds " + root.Kind.String(),
			Remedy:   "write an object: {key: value}",
		})
		return nil
	}
	isIncluded := len(chain) > 1
	if isIncluded {
		l.includedValues += countValues(root)
		if l.includedValues > MaxIncludedValues {
			l.report(spec.Problem{
				Position: spec.Position{File: chain.source()},
				Message:  fmt.Sprintf("includes bring in more than %d values", MaxIncludedValues),
				Remedy:   "include each large file once",
			})
			return nil
		}
	}
	return l.expandIncludes(root, chain, mustBeObject)
}

func countValues(n *document.Node) int {
	return walk(n, 0, func(int, *document.Node) {})
}

// expandIncludes returns n with all the includes within it merged, or nil if one fails.
// Parsed files are cached and shared, so it copies a node instead of changing it.
func (l *loader) expandIncludes(n *document.Node, chain includeChain, mustBeObject bool) *document.Node {
	result := n
	for i, child := range n.Children {
		if child.Children == nil {
			continue
		}
		expanded := l.expandIncludes(child, chain, false)
		if expanded == nil {
			return nil
		}
		if expanded == child {
			continue
		}
		if result == n {
			result = shallowCopy(n)
		}
		result.Children[i] = expanded
	}
	if result.Get(includeKey) == nil {
		return result
	}
	// Only an object can be merged with the keys that stand beside $include.
	hasSiblings := len(result.Children) > 1
	return l.applyInclude(result, chain, mustBeObject || hasSiblings)
}

// applyInclude merges the files that the $include of n names, and then the other members of n over them.
// It returns nil after reporting a fault.
func (l *loader) applyInclude(n *document.Node, chain includeChain, mustBeObject bool) *document.Node {
	var merged *document.Node
	for _, target := range includeTargets(n) {
		l.includeCount++
		path := resolvePath(target.File, target.Text)
		if message, remedy := l.checkInclude(target, path, chain); message != "" {
			l.report(spec.Problem{
				Position: target.Position,
				Key:      FormatPath(target.Path()),
				Message:  message,
				Remedy:   remedy,
			})
			return nil
		}
		included := l.readMerged(append(slices.Clip(chain), path), mustBeObject)
		if included == nil {
			return nil
		}
		merged = merge(merged, included)
	}

	index := n.Index(includeKey)
	siblings := n.WithChildren(slices.Delete(slices.Clone(n.Children), index, index+1))
	switch {
	case merged == nil:
		return siblings
	case merged.Kind == document.Object:
		return n.WithChildren(merge(merged, siblings).Children)
	default:
		return merged.WithKey(n.Key)
	}
}

// includeTargets returns the values of an object's $include, which is one path or a list of them.
func includeTargets(n *document.Node) []*document.Node {
	directive := n.Get(includeKey)
	if directive == nil {
		return nil
	}
	return asList(directive)
}

// asList returns the items of a list. Any other value counts as a list of one.
func asList(n *document.Node) []*document.Node {
	if n.Kind == document.Array {
		return n.Children
	}
	return []*document.Node{n}
}

// checkInclude says why target, which resolves to path, may not be included. The message is empty if it may.
func (l *loader) checkInclude(target *document.Node, path string, chain includeChain) (message, remedy string) {
	switch {
	case target.Kind != document.String || target.Text == "":
		return "expected the path of a file", "give a path, or a list of paths"
	case slices.Contains(chain, path):
		return path + " includes itself", "break the cycle"
	case len(chain) > MaxIncludeDepth:
		return fmt.Sprintf("includes are nested more than %d deep", MaxIncludeDepth), "include the files from one place"
	case l.includeCount > MaxIncludes:
		return fmt.Sprintf("there are more than %d includes", MaxIncludes), "join some of the files"
	case !mayInclude(chain.source(), path):
		return path + " is outside the config's folder", "move it there, or add its folder to OPENCLAW_INCLUDE_ROOTS"
	}
	return "", ""
}

// mayInclude reports whether path is within the folder of the source, or one of OPENCLAW_INCLUDE_ROOTS.
func mayInclude(source, path string) bool {
	roots := filepath.SplitList(os.Getenv("OPENCLAW_INCLUDE_ROOTS"))
	roots = append(roots, filepath.Dir(source))
	return slices.ContainsFunc(roots, func(root string) bool { return isWithin(expandUserHome(root), path) })
}

// merge lays override over base: objects are merged, lists are joined, and otherwise override wins.
// It changes neither of them, and base may be nil.
func merge(base, override *document.Node) *document.Node {
	if base.Is(document.Array) && override.Is(document.Array) {
		return override.WithChildren(slices.Concat(base.Children, override.Children))
	}
	if !base.Is(document.Object) || !override.Is(document.Object) {
		return override
	}
	members := slices.Clone(base.Children)
	indexByKey := make(map[string]int, len(members))
	for i, member := range members {
		indexByKey[member.Key] = i
	}
	for _, member := range override.Children {
		if i, ok := indexByKey[member.Key]; ok {
			members[i] = merge(members[i], member)
		} else {
			members = append(members, member)
		}
	}
	return override.WithChildren(members)
}

// shallowCopy returns a copy of n whose children can be added, replaced and removed without changing n.
func shallowCopy(n *document.Node) *document.Node {
	return n.WithChildren(slices.Clone(n.Children))
}
