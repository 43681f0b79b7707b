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
	// owner is whose process should answer.
	owner owner

	// The rest describe what did answer: the entry's generation, the process, and the project that it ran in, if any.
	generation int
	process    process
	project    string
}

func (c call) String() string {
	const format = "call %d to %s for %+v at %s took %s (generation %d, pid %d, project %q, error %v)"
	at := c.start.Format("15:04:05.000")
	took := c.end.Sub(c.start)
	return fmt.Sprintf(format, c.id, c.server, c.owner, at, took, c.generation, c.process.pid, c.project, c.err)
}

// death is a kill. Until the process is gone, a call may still be written to it.
type death struct {
	server   string
	process  process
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
	// Of the answered calls, strayed ones reached another owner's process, and misplaced ones ran in the wrong folder.
	strayed, misplaced []call
}

// classify takes how often each call reached a server.
func (h *history) classify(runs map[int64]int) outcome {
	restored := h.restorations()
	owners := h.owners()
	var o outcome
	for _, c := range h.calls {
		wasRemoved := func(r removal) bool { return c.overlaps(r.server, r.at, restored[r]) }
		wasKilled := func(d death) bool {
			// The death of one caller's process is no excuse for failing another.
			victim, isKnown := owners[d.process]
			return c.overlaps(d.server, d.at, d.gone) && (!isKnown || victim == c.owner)
		}
		switch {
		case runs[c.id] > 1:
			o.repeated = append(o.repeated, c)
		case c.err == nil && runs[c.id] == 0:
			o.invented = append(o.invented, c)
		case c.err == nil && owners[c.process] != c.owner:
			o.strayed = append(o.strayed, c)
		case c.err == nil && c.project != c.owner.project:
			o.misplaced = append(o.misplaced, c)
		case c.err == nil:
			o.answered++
		case runs[c.id] == 0 && slices.ContainsFunc(h.removals, wasRemoved):
			o.removed++
		case slices.ContainsFunc(h.deaths, wasKilled):
			o.killed++
		default:
			o.lost = append(o.lost, c)
		}
	}
	return o
}

// owners gives each process that has answered to the owner of its first call.
func (h *history) owners() map[process]owner {
	owners := map[process]owner{}
	firstReply := map[process]time.Time{}
	for _, c := range h.calls {
		known, isKnown := firstReply[c.process]
		if c.err == nil && (!isKnown || c.end.Before(known)) {
			firstReply[c.process] = c.end
			owners[c.process] = c.owner
		}
	}
	return owners
}

// unsaved returns the calls that a ledger acknowledged and that its file lacks, and how many it acknowledged in all.
func (h *history) unsaved(server string, saved []int64) (lost []call, acknowledged int) {
	slices.Sort(saved)
	for _, c := range h.calls {
		if c.server != server || c.err != nil {
			continue
		}
		acknowledged++
		if _, isSaved := slices.BinarySearch(saved, c.id); !isSaved {
			lost = append(lost, c)
		}
	}
	return lost, acknowledged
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
