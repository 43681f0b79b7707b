// Package atomicfile replaces files durably, and so that a reader sees the old content or the new, whole.
package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// WritePrivate writes a file that only its owner can read, whatever the mode of the one that it replaces.
func WritePrivate(path string, content []byte) error { return write(path, content, 0o600, nil) }

// Replace writes a file with the mode and owner of the one that it replaces. A new file is private.
func Replace(path string, content []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return WritePrivate(path, content)
	}
	owner, _ := info.Sys().(*syscall.Stat_t)
	return write(path, content, info.Mode().Perm(), owner)
}

// write does without renameio.WriteFile, in which an existing file's mode wins over any option.
func write(path string, content []byte, mode fs.FileMode, owner *syscall.Stat_t) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(mode), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if owner != nil && pending.Chown(int(owner.Uid), int(owner.Gid)) != nil {
		// Only root may give a file away, but a member of its group may keep that.
		_ = pending.Chown(-1, int(owner.Gid))
	}
	if _, err := pending.Write(content); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
