// Package atomicfile replaces files durably and atomically: a reader sees all of the old content or all of the new.
package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

const privateMode fs.FileMode = 0o600

// WritePrivate writes a file that only its owner can read, whatever the mode of the one that it replaces.
func WritePrivate(path string, content []byte) error { return write(path, content, privateMode, nil) }

// Replace writes a file with the mode and owner of the one that it replaces. A new file is private.
func Replace(path string, content []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return WritePrivate(path, content)
	}
	owner, _ := info.Sys().(*syscall.Stat_t)
	return write(path, content, info.Mode().Perm(), owner)
}

// write replaces a file with one of the given mode and, unless owner is nil, of that owner.
// It does not use renameio.WriteFile, because there an existing file's mode wins over any option.
func write(path string, content []byte, mode fs.FileMode, owner *syscall.Stat_t) error {
	pending, err := renameio.NewPendingFile(path,
		renameio.WithStaticPermissions(mode),
		renameio.WithTempDir(filepath.Dir(path)),
	)
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if owner != nil {
		setOwner(pending.File, owner)
	}
	if _, err := pending.Write(content); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// setOwner gives a file the user and group of owner, as far as this process is allowed to.
func setOwner(file *os.File, owner *syscall.Stat_t) {
	if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
		// Only root may give a file to another user, but a member of the group may still set the group.
		_ = file.Chown(-1, int(owner.Gid))
	}
}
