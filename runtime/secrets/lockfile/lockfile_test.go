package lockfile

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

func TestTheWaitForALockEndsAtMaxWait(t *testing.T) {
	for held, want := range map[time.Duration]error{MaxWait - time.Second: nil, MaxWait + time.Second: context.DeadlineExceeded} {
		synctest.Test(t, func(t *testing.T) {
			dir := statedir.In(t.TempDir())
			unlock, err := Lock(t.Context(), dir, "a/file")
			if err != nil {
				t.Fatal(err)
			}
			defer time.AfterFunc(held, unlock).Stop()
			second, err := Lock(t.Context(), dir, "a/file")
			if !errors.Is(err, want) {
				t.Fatalf("against a lock held for %s: %v, want %v", held, err, want)
			}
			if err == nil {
				unlock = second
			}
			unlock()
		})
	}
}
