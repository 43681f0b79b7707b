package backoff_test

import (
	"math"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/backoff"
)

func TestTheDelayDoublesUpToItsLimit(t *testing.T) {
	policy := backoff.Policy{Min: time.Second, Max: 5 * time.Second}
	longestAfter := map[int]time.Duration{
		0:           0,
		1:           time.Second,
		2:           2 * time.Second,
		3:           4 * time.Second,
		4:           5 * time.Second,
		math.MaxInt: 5 * time.Second,
	}
	for failures, longest := range longestAfter {
		for range 100 {
			delay := policy.Delay(failures)
			if delay > longest || delay < longest*3/4 {
				t.Fatalf("after %d failures the delay is %s, want %s less at most a quarter", failures, delay, longest)
			}
		}
	}
}
