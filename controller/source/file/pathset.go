package file

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
)

const (
	// maxLinks limits the symlinks followed in one path, as the kernel does.
	maxLinks = 40
	// watchedAncestors is how many real folders above a file are watched in case they are replaced.
	// Higher ones are too busy, so their replacement is found by polling.
	watchedAncestors = 2
)

// pathSet holds the paths whose events matter. No path has a symlink among its folders.
// The value is true for a folder whose children all matter too.
type pathSet map[string]bool

func (s pathSet) add(path string, withChildren bool) {
	s[path] = s[path] || withChildren
}

func (s pathSet) contains(path string) bool {
	_, listed := s[path]
	return listed || s[filepath.Dir(path)]
}

// folders returns the folders to watch on a system, to get the events of the set.
//
// On macOS a watch opens each entry of its folder, and opening Desktop or Documents makes the system ask the user
// for access. So the home folder and those above it are left to the poll.
func (s pathSet) folders(goos, home string) map[string]bool {
	folders := map[string]bool{}
	for path, withChildren := range s {
		folders[filepath.Dir(path)] = true
		if withChildren {
			folders[path] = true
		}
	}
	if goos == "darwin" {
		maps.DeleteFunc(folders, func(folder string, _ bool) bool { return holdsHome(folder, home) })
	}
	return folders
}

// holdsHome reports whether a folder is the home folder or lies above it. Like macOS, it ignores case.
func holdsHome(folder, home string) bool {
	prefix := strings.TrimSuffix(folder, "/") + "/"
	return strings.HasPrefix(strings.ToLower(home+"/"), strings.ToLower(prefix))
}

// addResolved resolves a path as the kernel would. It adds each symlink on the way,
// and the place where the walk ends: the file itself, or the first part of the path that is missing.
func (s pathSet) addResolved(path string) {
	folder := "/"
	parts := strings.Split(path, "/")
	links := 0
	for len(parts) > 0 && links <= maxLinks {
		current := filepath.Join(folder, parts[0])
		parts = parts[1:]
		info, err := os.Lstat(current)
		switch {
		case err != nil:
			s.addWithAncestors(current, false)
			return
		case info.Mode()&os.ModeSymlink != 0:
			links++
			s.add(current, false)
			target, _ := os.Readlink(current)
			parts = append(strings.Split(target, "/"), parts...)
			if filepath.IsAbs(target) {
				folder = "/"
			}
		case len(parts) == 0:
			s.addWithAncestors(current, info.IsDir())
		default:
			folder = current
		}
	}
}

// addWithAncestors adds a path and the nearest folders above it, which may be replaced whole.
func (s pathSet) addWithAncestors(path string, withChildren bool) {
	s.add(path, withChildren)
	for range watchedAncestors {
		path = filepath.Dir(path)
		s.add(path, false)
	}
}
