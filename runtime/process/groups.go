package process

import (
	"slices"
	"syscall"
	"time"
)

const (
	// killGrace limits the wait for a group after SIGKILL. Its members may remain as zombies that nobody reaps.
	killGrace = 100 * time.Millisecond
	// groupPollInterval is the time between two checks of whether a group still exists.
	groupPollInterval = 5 * time.Millisecond
)

// endGroups sends SIGTERM to process groups, and SIGKILL to those that still exist after grace.
// A group that was once seen empty is not signalled again, since its id may be reused.
func endGroups(groups []int, grace time.Duration) {
	groups = signalGroups(groups, syscall.SIGTERM)
	// A stopped process cannot handle SIGTERM until it is continued.
	groups = signalGroups(groups, syscall.SIGCONT)
	groups = awaitGroups(groups, grace)
	groups = signalGroups(groups, syscall.SIGKILL)
	awaitGroups(groups, killGrace)
}

// signalGroups sends a signal to each group, and returns the groups that still exist. Signal 0 only checks.
func signalGroups(groups []int, signal syscall.Signal) []int {
	var existing []int
	for _, group := range groups {
		// To kill(2), 0 means our own group and -1 means every process.
		if group > 1 && syscall.Kill(-group, signal) == nil {
			existing = append(existing, group)
		}
	}
	return existing
}

// awaitGroups waits until nothing runs in the groups or the limit has passed, and returns the groups that still exist.
//
// Many containers reap orphans late or never, so a group may go on existing with only zombies in it. Checking for
// that is expensive, and is done only at polls 2, 4, 8 and so on.
func awaitGroups(groups []int, limit time.Duration) []int {
	deadline := time.Now().Add(limit)
	nextZombieCheck := 2
	for poll := 1; len(groups) > 0 && time.Now().Before(deadline); poll++ {
		time.Sleep(groupPollInterval)
		groups = signalGroups(groups, 0)
		if poll < nextZombieCheck {
			continue
		}
		if !slices.ContainsFunc(groups, hasLiveMember) {
			break
		}
		nextZombieCheck *= 2
	}
	return groups
}
