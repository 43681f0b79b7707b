package servers

import (
	"testing"
	"time"
)

func TestThePauseAfterASlowCommitIsBounded(t *testing.T) {
	const longest = maxCommitPause / commitPauseFactor
	for took, want := range map[time.Duration]time.Duration{
		longest - 1: maxCommitPause - commitPauseFactor,
		longest + 1: maxCommitPause,
		time.Hour:   maxCommitPause,
	} {
		if got := pauseAfterCommit(took); got != want {
			t.Errorf("after %s: got %s, want %s", took, got, want)
		}
	}
}
