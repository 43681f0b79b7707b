package edit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/openclaw-go/openclaw-mcp/spec/atomicfile"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// maxLinks bounds a chain of symlinks that ends at no file.
const maxLinks = 40

// write saves the draft. It checks every file before it replaces any.
func (d *draft) write(companion Companion) error {
	if err := d.checkWritable(); err != nil {
		return err
	}
	if d.changedOnDisk() {
		return errChanged
	}
	undo, err := companion()
	if err != nil {
		return err
	}
	for i, file := range d.editedFiles() {
		err := replaceFile(file, d.after[file])
		if err == nil {
			continue
		}
		if i > 0 {
			// The files that are already written may depend on what the companion wrote.
			return err
		}
		return errors.Join(err, undo())
	}
	return nil
}

func (d *draft) editedFiles() []string { return slices.Sorted(maps.Keys(d.after)) }

func (d *draft) checkWritable() error {
	for _, file := range d.editedFiles() {
		if !Writable(file) {
			return readOnlyError(file)
		}
	}
	return nil
}

// changedOnDisk reports whether another program has written one of the edited files since it was read.
func (d *draft) changedOnDisk() bool {
	for file := range d.after {
		// A file that cannot be read counts as empty, just as a missing one does.
		current, _ := load.ReadFile(file)
		if !bytes.Equal(current, d.before[file]) {
			return true
		}
	}
	return false
}

// replaceFile gives a file new content atomically, or removes the file if content is nil.
func replaceFile(file string, content []byte) error {
	var err error
	if content == nil {
		err = os.Remove(file)
	} else {
		err = atomicfile.Replace(resolveLinks(file), content)
	}
	// EBUSY means that the file itself is a mount point, as it often is in a container.
	if errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EROFS) {
		return readOnlyError(file)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	return nil
}

func readOnlyError(file string) error {
	return fmt.Errorf("%s is %w; edit its source, such as the ConfigMap or repository that it comes from, "+
		"or make it writable", file, ErrReadOnly)
}

// Writable reports whether an edit could replace or create the file. A file whose mode
// lets nobody write counts as read-only even for root.
func Writable(path string) bool {
	path = resolveLinks(path)
	if info, err := os.Stat(path); err == nil {
		modeAllows := info.Mode().IsRegular() && info.Mode()&0o222 != 0
		if !modeAllows || unix.Access(path, unix.W_OK) != nil {
			return false
		}
	}
	// The file is replaced by a rename, so the nearest folder above it that exists must be writable too.
	for folder := filepath.Dir(path); ; folder = filepath.Dir(folder) {
		if err := unix.Access(folder, unix.W_OK); !errors.Is(err, fs.ErrNotExist) {
			return err == nil
		}
	}
}

// resolveLinks follows the symlinks in path. Unlike filepath.EvalSymlinks, it also follows a link to a file
// that does not exist yet.
func resolveLinks(path string) string {
	for range maxLinks {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(folder, filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}
