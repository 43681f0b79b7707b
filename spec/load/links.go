package load

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// linkResolver finds the real paths of the folders in projects keys. A caller's project is known by its real path,
// so a pattern must be matched in that form too. The zero value remembers nothing.
type linkResolver struct {
	// previous and resolved map a folder to its real path, as the last load and this one have found it.
	previous map[string]string
	resolved map[string]string
	// problems is keyed by folder.
	problems map[string]spec.Problem
}

// resolve returns the real path of a folder. If its links can no longer be read, that is where they last led.
func (l *linkResolver) resolve(folder string) string {
	if l.resolved == nil {
		l.resolved = map[string]string{}
		l.problems = map[string]spec.Problem{}
	}
	realPath, err := resolveLinks(folder)
	if err != nil {
		last, known := l.previous[folder]
		if !known {
			// A list may well name a folder that is closed to this user.
			return realPath
		}
		problem := ReadProblem(folder, err)
		problem.Kind = spec.UnreadableFile
		l.problems[folder] = problem
		realPath = last
	}
	l.resolved[folder] = realPath
	return realPath
}

func (l *linkResolver) sortedProblems() []spec.Problem {
	var problems []spec.Problem
	for _, folder := range slices.Sorted(maps.Keys(l.problems)) {
		problems = append(problems, l.problems[folder])
	}
	return problems
}

// resolveLinks follows the symbolic links in as much of a folder's path as can be read.
// It also returns an error unless the rest of the path is known to be absent.
func resolveLinks(folder string) (string, error) {
	resolved, err := filepath.EvalSymlinks(folder)
	if err == nil {
		return resolved, nil
	}
	parent := filepath.Dir(folder)
	if parent == folder {
		return folder, err
	}
	realParent, parentErr := resolveLinks(parent)
	if isAbsent(err) {
		err = parentErr
	}
	return filepath.Join(realParent, filepath.Base(folder)), err
}
