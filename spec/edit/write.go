package edit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/openclaw-go/openclaw-mcp/spec/atomicfile"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

const (
	lockTimeout = 30 * time.Second
	lockRetry   = 5 * time.Millisecond
	// maxLinks bounds a chain of symlinks that ends at no file.
	maxLinks = 40
)

// lock shuts out our other writers. It locks the folders of the sources, in a fixed
// order: a rename defeats a lock on a file, and a lock file would litter a repository.
func lock(src load.Sources) (unlock func(), err error) {
	main := filepath.Dir(target(src.Config))
	// If it cannot be made, a write there will say so.
	_ = os.MkdirAll(main, 0o700)
	folders := []string{target(main)}
	for _, file := range src.MCPConfigs {
		if filepath.IsAbs(file) {
			folders = append(folders, filepath.Dir(target(file)))
		}
	}
	for _, folder := range src.Manifests {
		folders = append(folders, target(folder))
	}
	slices.Sort(folders)

	var held []*flock.Flock
	unlock = func() {
		for _, lock := range held {
			_ = lock.Close()
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	for _, folder := range slices.Compact(folders) {
		lock := flock.New(folder, flock.SetFlag(os.O_RDONLY))
		held = append(held, lock)
		// Where a folder cannot be locked at all, as on NFS, the comparison before each write is the only guard.
		if _, err := lock.TryLockContext(ctx, lockRetry); errors.Is(err, context.DeadlineExceeded) {
			unlock()
			return nil, fmt.Errorf("another command has been editing the config in %s for %s; try again when it ends", folder, lockTimeout)
		}
	}
	return unlock, nil
}

// target follows symlinks to the file that a path means, which need not exist yet.
func target(path string) string {
	for range maxLinks {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(folder, filepath.Base(path))
		}
		link, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(link) {
			link = filepath.Join(filepath.Dir(path), link)
		}
		path = link
	}
	return path
}

// Writable reports whether an edit could replace or create the file. A mode
// that lets nobody write counts as read-only for root too.
func Writable(path string) bool {
	path = target(path)
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Mode()&0o222 == 0 || unix.Access(path, unix.W_OK) != nil) {
		return false
	}
	for {
		path = filepath.Dir(path)
		if err := unix.Access(path, unix.W_OK); !errors.Is(err, fs.ErrNotExist) {
			return err == nil
		}
	}
}

func readOnly(file string) error {
	return fmt.Errorf("%s is %w; edit its source, such as the ConfigMap or repository that it comes from, or make it writable", file, ErrReadOnly)
}

func (d *draft) writable() error {
	for _, file := range slices.Sorted(maps.Keys(d.after)) {
		if !Writable(file) {
			return readOnly(file)
		}
	}
	return nil
}

// write checks every file before it replaces any.
func (d *draft) write(companion Companion) error {
	if err := d.writable(); err != nil {
		return err
	}
	for file := range d.after {
		// A file that cannot be read has no bytes, which equal only those of a missing one.
		if now, _ := load.ReadFile(file); !bytes.Equal(now, d.before[file]) {
			return errChanged
		}
	}
	undo, err := companion()
	if err != nil {
		return err
	}
	written, err := d.replaceAll()
	if err != nil && written == 0 {
		return errors.Join(err, undo())
	}
	return err
}

func (d *draft) replaceAll() (written int, err error) {
	for _, file := range slices.Sorted(maps.Keys(d.after)) {
		if content := d.after[file]; content == nil {
			err = os.Remove(file)
		} else {
			err = atomicfile.Replace(target(file), content)
		}
		if errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EROFS) {
			return written, readOnly(file)
		} else if err != nil {
			return written, fmt.Errorf("write %s: %w", file, err)
		}
		written++
	}
	return written, nil
}
