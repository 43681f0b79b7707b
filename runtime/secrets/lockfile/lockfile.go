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

// Lock waits for the sole right to write a file. The kernel takes it from a
// process that dies; the unfinished copies that such a writer left are deleted
// here, so that no secret outlives its removal.
func Lock(ctx context.Context, dir statedir.Dir, name string) (unlock func(), err error) {
	path, err := dir.Prepare(name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	// The lock file stays for good: were it deleted, two processes could each lock their own.
	lock := flock.New(path+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return nil, fmt.Errorf("wait for the lock %s: %w", lock.Path(), err)
	}
	folder, base := filepath.Split(path)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "."+base) {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
	return func() { _ = lock.Unlock() }, nil
}
