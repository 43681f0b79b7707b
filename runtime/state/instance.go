package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

// maxSocketPath is what fits in sockaddr_un on both Linux and macOS.
const maxSocketPath = 103

// ErrLocked means that another controller holds the folder.
var ErrLocked = errors.New("another controller is running on this state folder")

// Lock claims the folder for one controller, until release or the end of the process.
func (d Dir) Lock() (release func(), err error) {
	path, err := d.Prepare("controller.lock")
	if err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrLocked
	}
	return func() { _ = lock.Unlock() }, err
}

// Socket returns the path of the controller's socket. Where the folder's own path is too long
// for one, it lies in a folder of this user's under /tmp, which is made here and must be private.
func (d Dir) Socket() (string, error) {
	if path := d.Path("control.sock"); len(path) <= maxSocketPath {
		return path, nil
	}
	folder := fmt.Sprintf("/tmp/openclaw-mcp-%d", os.Getuid())
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(folder)
	if err != nil {
		return "", err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || int(owner.Uid) != os.Getuid() || info.Mode() != os.ModeDir|0o700 {
		return "", fmt.Errorf("%s is not a private folder of this user; remove it, or choose a shorter OPENCLAW_STATE_DIR", folder)
	}
	sum := sha256.Sum256([]byte(d))
	return filepath.Join(folder, fmt.Sprintf("%x.sock", sum[:12])), nil
}
