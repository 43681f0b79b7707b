package statedir

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

const (
	lockFile   = "controller.lock"
	socketFile = "control.sock"
	// maxSocketPath is what fits in sockaddr_un on both Linux and macOS.
	maxSocketPath = 103
)

var (
	// ErrLocked means that another controller holds the folder.
	ErrLocked = errors.New("another controller is running on this state folder")
	// ErrNoListener means that no controller listens on the folder's socket.
	ErrNoListener = errors.New("no controller listens on this state folder")
)

// Lock claims the folder for one controller, until release or the end of the process.
func (d Dir) Lock() (release func(), err error) {
	return inFolderOrSpare(d, lockFile, func(path string) (func(), error) {
		lock := flock.New(path, flock.SetPermissions(0o600))
		locked, err := lock.TryLock()
		if err == nil && !locked {
			err = ErrLocked
		}
		return func() { _ = lock.Unlock() }, err
	})
}

// Listen opens the controller's socket. The caller holds the lock.
func (d Dir) Listen(ctx context.Context) (net.Listener, error) {
	return inFolderOrSpare(d, socketFile, func(path string) (net.Listener, error) {
		if len(path) > maxSocketPath {
			return nil, fmt.Errorf("%s is too long for a socket", path)
		}
		_ = os.Remove(path) // It is a dead controller's, if it is there.
		listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
		if err != nil {
			return nil, err
		}
		if err := os.Chmod(path, 0o600); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
		return listener, nil
	})
}

// Dial connects to the controller's socket, or returns ErrNoListener.
func (d Dir) Dial(ctx context.Context) (net.Conn, error) {
	failure := ErrNoListener
	for _, path := range []string{d.Path(socketFile), d.spare(socketFile)} {
		if len(path) > maxSocketPath || filepath.Dir(path) == spareFolder() && checkSpareFolder() != nil {
			continue
		}
		conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
		if err == nil {
			return conn, nil
		} else if !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.ENOTDIR) {
			failure = err
		}
	}
	return nil, failure
}

// inFolderOrSpare opens a file that lasts only while a controller runs. Where the folder
// cannot hold it, being full, read-only or too deep for a socket, it lies in the spare folder.
func inFolderOrSpare[T any](d Dir, name string, open func(path string) (T, error)) (opened T, err error) {
	path, err := d.Prepare(name)
	if err == nil {
		if opened, err = open(path); err == nil || errors.Is(err, ErrLocked) {
			return opened, err
		}
	}
	_ = os.Mkdir(spareFolder(), 0o700) // The check tells whether it is there.
	spareErr := checkSpareFolder()
	if spareErr == nil {
		if opened, spareErr = open(d.spare(name)); spareErr == nil {
			return opened, nil
		}
	}
	return opened, fmt.Errorf("%w, and %w", err, spareErr)
}

// spareFolder does not follow TMPDIR, on which a controller and a command may disagree.
func spareFolder() string { return fmt.Sprintf("/tmp/openclaw-mcp-%d", os.Getuid()) }

func (d Dir) spare(name string) string {
	sum := sha256.Sum256([]byte(d))
	return filepath.Join(spareFolder(), fmt.Sprintf("%x%s", sum[:12], filepath.Ext(name)))
}

func checkSpareFolder() error {
	info, err := os.Lstat(spareFolder())
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || int(owner.Uid) != os.Getuid() || info.Mode() != os.ModeDir|0o700 {
		return fmt.Errorf("%s is not a private folder of this user; remove it", spareFolder())
	}
	return nil
}
