package load

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// resolvePath makes a path absolute that is written in a file. A relative one starts at that file's folder.
func resolvePath(file, path string) string {
	path = expandUserHome(path)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	if !filepath.IsAbs(file) {
		// Inline JSON has no folder, and was typed in the working directory.
		if absolute, err := filepath.Abs(path); err == nil {
			return absolute
		}
	}
	return filepath.Join(filepath.Dir(file), path)
}

// expandUserHome replaces a leading ~ with $HOME.
func expandUserHome(path string) string { return expandHome(path, os.Getenv("HOME")) }

// expandHome replaces a leading ~ with home, unless home is empty.
func expandHome(path, home string) string {
	startsAtHome := path == "~" || strings.HasPrefix(path, "~/")
	if home == "" || !startsAtHome {
		return path
	}
	// The joined path is empty when home is the root folder and path is a lone ~.
	return cmp.Or(strings.TrimSuffix(home, "/")+path[1:], "/")
}

// isWithin reports whether path is folder or lies below it. It does not follow symbolic links.
func isWithin(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
