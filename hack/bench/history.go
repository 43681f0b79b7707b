package main

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// history is what happened in a chaos run.
type history struct {
	mu       sync.Mutex // guards the rest while the run lasts
	calls    []call
	deaths   []death
	removals []removal
}

func (h *history) add(record func(*history)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	record(h)
}

type call struct {
	id         int64
	server     string
	start, end time.Time
	err        error
	// generation is that of the entry that answered.
	generation int
}

// death is a kill. Until the process is gone, a call may still be written to it.
type death struct {
	server   string
	at, gone time.Time
}

// removal is an edit that took a server's tool away. It lasts until a later generation answers.
type removal struct {
	server     string
	generation int
	at         time.Time
}

// outcome sorts the calls of a run.
type outcome struct {
	answered, killed, removed int
	// lost calls failed with no excuse, repeated ones ran more than once, and invented ones answered without running.
	lost, repeated, invented []call
}

// classify takes how often each call reached a server.
func (h *history) classify(runs map[int64]int) outcome {
	restored := h.restorations()
	var o outcome
	for _, c := range h.calls {
		switch {
		case runs[c.id] > 1:
			o.repeated = append(o.repeated, c)
		case c.err == nil && runs[c.id] == 0:
			o.invented = append(o.invented, c)
		case c.err == nil:
			o.answered++
		case runs[c.id] == 0 && slices.ContainsFunc(h.removals, func(r removal) bool { return c.overlaps(r.server, r.at, restored[r]) }):
			o.removed++
		case slices.ContainsFunc(h.deaths, func(d death) bool { return c.overlaps(d.server, d.at, d.gone) }):
			o.killed++
		default:
			o.lost = append(o.lost, c)
		}
	}
	return o
}

// waits shows how long calls were held, as for a restarting server.
func (h *history) waits() string {
	t := tally{latencies: []time.Duration{0}}
	for _, c := range h.calls {
		t.latencies = append(t.latencies, c.end.Sub(c.start).Round(time.Millisecond))
	}
	slices.Sort(t.latencies)
	return fmt.Sprintf("p50 %s, p99 %s, longest %s", t.percentile(50), t.percentile(99), slices.Max(t.latencies))
}

// overlaps takes the zero time as a span with no end.
func (c call) overlaps(server string, from, to time.Time) bool {
	return c.server == server && !c.end.Before(from) && (to.IsZero() || !c.start.After(to))
}

// restorations finds when each removal was seen to be over.
func (h *history) restorations() map[removal]time.Time {
	type entry struct {
		server     string
		generation int
	}
	first := map[entry]time.Time{}
	for _, c := range h.calls {
		if key := (entry{c.server, c.generation}); c.err == nil {
			first[key] = earlier(first[key], c.end)
		}
	}
	restored := map[removal]time.Time{}
	for _, r := range h.removals {
		for key, at := range first {
			if key.server == r.server && key.generation > r.generation {
				restored[r] = earlier(restored[r], at)
			}
		}
	}
	return restored
}

func earlier(known, seen time.Time) time.Time {
	if known.IsZero() || seen.Before(known) {
		return seen
	}
	return known
}
