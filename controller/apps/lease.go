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
	// MaxViews bounds the leases. Past it, the oldest ends.
	MaxViews = 32
	// MaxLeasedBytes does the same for what they hold in all.
	MaxLeasedBytes = 64 << 20
)

// lease is a view in memory. It is immutable once added.
type lease struct {
	view   View
	caller policy.Caller
	// granted holds the tools that the run's policy allowed. A call must pass the present policy too.
	granted map[string]bool
	// page is the one origin that may frame the view.
	page string
	// ticket names the view to the sandbox. The app can read it, so it is good for nothing else.
	ticket string
	expiry *time.Timer
}

func (l *lease) size() int {
	return len(l.view.HTML) + len(l.view.Tool) + len(l.view.Arguments) + len(l.view.Result)
}

type leases struct {
	mu sync.Mutex
	// all is in order of age, oldest first.
	all []*lease
}

func (ls *leases) add(l *lease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l.expiry = time.AfterFunc(LeaseTime, func() { ls.end(func(other *lease) bool { return other == l }) })
	ls.all = append(ls.all, l)
	size := 0
	for _, held := range ls.all {
		size += held.size()
	}
	for len(ls.all) > MaxViews || size > MaxLeasedBytes {
		size -= ls.all[0].size()
		ls.all[0].expiry.Stop()
		ls.all = slices.Delete(ls.all, 0, 1)
	}
}

func (ls *leases) end(match func(*lease) bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.all = slices.DeleteFunc(ls.all, func(l *lease) bool {
		if !match(l) {
			return false
		}
		l.expiry.Stop()
		return true
	})
}

// find returns the newest lease that matches, or nil.
func (ls *leases) find(match func(*lease) bool) *lease {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range slices.Backward(ls.all) {
		if match(l) {
			return l
		}
	}
	return nil
}

func (ls *leases) held(principal, id string) *lease {
	return ls.find(func(l *lease) bool { return l.view.ID == id && l.caller.Principal == principal })
}
