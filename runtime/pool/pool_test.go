package pool

import (
	"testing"
	"time"
)

func TestThePauseAfterASlowBuildIsBounded(t *testing.T) {
	const longest = maxBuildRest / buildRest
	for build, want := range map[time.Duration]time.Duration{longest - 1: maxBuildRest - buildRest, longest + 1: maxBuildRest, time.Hour: maxBuildRest} {
		if got := restAfter(build); got != want {
			t.Errorf("after %s: got %s, want %s", build, got, want)
		}
	}
}
