package apps

import (
	"slices"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

const (
	// LeaseTime is how long a view stays in memory, and may make requests.
	LeaseTime = 10 * time.Minute
	// MaxViews limits the number of leases. Past it, the oldest ends.
	MaxViews = 32
	// MaxLeasedBytes limits the total size of the leases in the same way.
	MaxLeasedBytes = 64 << 20
)

// lease is a view in memory. It is immutable once added.
type lease struct {
	view   View
	caller policy.Caller
	// grantedTools holds the tools that the run's policy allowed. A call must pass the current policy too.
	grantedTools map[string]bool
	// pageOrigin is the one origin that may frame the view.
	pageOrigin string
	// ticket identifies the view in its frame's URL. The app can read it, so it must grant nothing else.
	ticket string
	expiry *time.Timer
}

func (l *lease) size() int {
	return len(l.view.HTML) + len(l.view.Tool) + len(l.view.Arguments) + len(l.view.Result)
}

// leaseStore holds the current leases. Its zero value is ready, and it is safe for concurrent use.
type leaseStore struct {
	mu sync.Mutex
	// all is in order of age, oldest first.
	all []*lease
}

// add starts a lease, and ends the oldest ones if the store is over its limits.
func (s *leaseStore) add(l *lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.expiry = time.AfterFunc(LeaseTime, func() {
		s.end(func(other *lease) bool { return other == l })
	})
	s.all = append(s.all, l)
	size := 0
	for _, held := range s.all {
		size += held.size()
	}
	for len(s.all) > MaxViews || size > MaxLeasedBytes {
		oldest := s.all[0]
		size -= oldest.size()
		oldest.expiry.Stop()
		s.all = slices.Delete(s.all, 0, 1)
	}
}

// end ends every lease that matches.
func (s *leaseStore) end(match func(*lease) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = slices.DeleteFunc(s.all, func(l *lease) bool {
		if !match(l) {
			return false
		}
		l.expiry.Stop()
		return true
	})
}

// find returns the newest lease that matches, or nil.
func (s *leaseStore) find(match func(*lease) bool) *lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range slices.Backward(s.all) {
		if match(l) {
			return l
		}
	}
	return nil
}

// heldBy returns the lease of a view if principal holds it, and otherwise nil.
func (s *leaseStore) heldBy(principal, id string) *lease {
	return s.find(func(l *lease) bool { return l.view.ID == id && l.caller.Principal == principal })
}
