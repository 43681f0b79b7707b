// Package lockfile serialises the writers of a state file that holds secrets, across goroutines and processes.
package lockfile

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

// MaxWait limits the wait for a lock whose holder is stopped or stuck.
const MaxWait = 2 * time.Minute

const pollInterval = 5 * time.Millisecond

// Lock waits for the exclusive right to write a file in dir. The kernel releases the lock of a process that dies.
// Lock deletes any temporary copies that such a process left, so that a removed secret does not survive in them.
func Lock(ctx context.Context, dir statedir.Dir, name string) (unlock func(), err error) {
	path, err := dir.Prepare(name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	// The lock file is never deleted. Otherwise two processes could each lock a different file of that name.
	lock := flock.New(path+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return nil, fmt.Errorf("wait for the lock %s: %w", lock.Path(), err)
	}
	removeTemporaryCopies(path)
	return func() { _ = lock.Unlock() }, nil
}

// removeTemporaryCopies deletes what unfinished atomic writes of a file have left: the files beside it whose names
// start with a dot and its own name.
func removeTemporaryCopies(path string) {
	folder, base := filepath.Split(path)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "."+base) {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
