// Package file follows the sources of desired state, and hands on each reading once it has settled.
package file

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/reconcile/servers"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

const (
	// SettleTime separates the two reads that must agree, since half a YAML file is often valid.
	SettleTime = 50 * time.Millisecond
	// maxSyncWait bounds how long Sync waits for a secret's file that keeps changing.
	maxSyncWait = time.Second
	// The poll, for file systems without events, runs every minPoll, or less often so as to take 1/pollShare of the time.
	minPoll   = 2 * time.Second
	maxPoll   = 30 * time.Second
	pollShare = 1000

	memoryVersion = 1
)

// Options configure a Watcher.
type Options struct {
	Sources load.Sources
	// Files returns the files that a config refers to.
	Files func(*spec.Config) []string
	// Apply receives each reading, one at a time.
	Apply func(context.Context, servers.Desired)
	// Saved is told, after each reading, why the last good config is not saved, or nil if it is.
	Saved func(error)
	Log   logr.Logger

	// These let a test see each of the two ways of noticing an edit work alone.
	noEvents, noPoll bool
}

// Watcher is the controller that follows the sources.
type Watcher struct {
	Options
	requests chan request
	stopped  chan struct{}
	// applied is in force, and candidate differs from it and awaits its second read.
	applied   reading
	candidate *reading
	// unsettledAt is when the first candidate since the last commit was read.
	unsettledAt time.Time
	stored      load.Memory
}

type reading struct {
	servers.Desired
	memory load.Memory
	// took is how long it took to read.
	took time.Duration
}

type request struct {
	reload bool
	done   chan struct{}
	made   time.Time
}

// New reads the sources for the first time, with what an earlier run remembered as last good.
func New(options Options) *Watcher {
	w := &Watcher{Options: options, requests: make(chan request), stopped: make(chan struct{})}
	w.stored, _ = statedir.Load[load.Memory](statedir.In(w.Sources.StateDir), w.memoryFile(), memoryVersion) // Without it, only valid files count.
	w.applied.memory = w.stored
	w.applied = w.read()
	return w
}

// First returns the reading that New made. It is not passed to Apply.
func (w *Watcher) First() servers.Desired { return w.applied.Desired }

// Sync returns once the files, as they are now, are in force. With reload, they are applied even if unchanged.
func (w *Watcher) Sync(ctx context.Context, reload bool) error {
	r := request{reload, make(chan struct{}), time.Now()}
	for requests := w.requests; ; requests = nil {
		select {
		case requests <- r:
		case <-r.done:
			return nil
		case <-w.stopped:
			return context.Canceled
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Start follows the sources until ctx ends.
func (w *Watcher) Start(ctx context.Context) error {
	defer close(w.stopped)
	events := newEvents(w.Log, w.noEvents)
	defer events.close()
	w.remember()

	var waiting []request
	// The first turn catches what changed before the watches were in place.
	events.follow(w.applied.paths())
	for timer := time.NewTimer(0); ; {
		settled := false
		select {
		case <-ctx.Done():
			return nil
		case <-events.changed:
		case r := <-w.requests:
			waiting = append(waiting, r)
		case <-timer.C:
			settled = w.candidate != nil
		}
		now := w.read()
		if events.follow(now.paths()) {
			now = w.read()
		}
		if settled {
			w.commit(ctx, now)
		}
		if now.same(&w.applied) || len(waiting) > 0 && time.Since(waiting[0].made) > maxSyncWait && now.Config.Hash == w.applied.Config.Hash {
			w.answer(ctx, waiting)
			waiting = nil
		}
		switch {
		case now.same(&w.applied):
			w.candidate = nil
			if timer.Stop(); !w.noPoll {
				timer.Reset(min(max(minPoll, pollShare*now.took), maxPoll))
			}
		case settled || w.candidate == nil:
			w.candidate, w.unsettledAt = &now, time.Now()
			timer.Reset(SettleTime)
		// A file that the config refers to puts the second read off only for a while.
		case now.Config.Hash != w.candidate.Config.Hash || !now.same(w.candidate) && time.Since(w.unsettledAt) < SettleTime:
			w.candidate = &now
			timer.Reset(SettleTime)
		}
	}
}

func (w *Watcher) read() reading {
	start := time.Now()
	cfg, memory := load.Reload(w.Sources, w.applied.memory)
	stamps := map[string]servers.Stamp{}
	for _, path := range w.Files(cfg) {
		if _, done := stamps[path]; !done {
			stamps[path] = stamp(path)
		}
	}
	return reading{Desired: servers.Desired{Config: cfg, Stamps: stamps}, memory: memory, took: time.Since(start)}
}

// maxStamped is the size past which a file is known by its size and time. Only a database is that large.
const maxStamped = 1 << 20

func stamp(path string) servers.Stamp {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return servers.Stamp{}
	}
	data := fmt.Append(nil, info.Size(), info.ModTime().UnixNano())
	if info.Size() <= maxStamped {
		if data, err = os.ReadFile(path); err != nil {
			return servers.Stamp{}
		}
	}
	return sha256.Sum256(data)
}

func (r *reading) paths() []string {
	return slices.AppendSeq(slices.Clone(r.Config.Inputs), maps.Keys(r.Stamps))
}

func (r *reading) same(other *reading) bool {
	return other != nil && r.Config.Hash == other.Config.Hash && maps.Equal(r.Stamps, other.Stamps)
}

// commit applies each part on which two reads agree, so that one restless file holds back no other.
func (w *Watcher) commit(ctx context.Context, second reading) {
	next := w.applied
	if second.Config.Hash == w.candidate.Config.Hash {
		next = second
	}
	next.Stamps = maps.Clone(next.Stamps)
	for path := range next.Stamps {
		if now, ok := second.Stamps[path]; ok && now == w.candidate.Stamps[path] {
			next.Stamps[path] = now
		} else {
			next.Stamps[path] = w.applied.Stamps[path]
		}
	}
	if !next.same(&w.applied) {
		w.applied = next
		w.Apply(ctx, next.Desired)
		w.remember()
	}
}

func (w *Watcher) answer(ctx context.Context, waiting []request) {
	if slices.ContainsFunc(waiting, func(r request) bool { return r.reload }) {
		forced := w.applied.Desired
		forced.Reload = true
		w.Apply(ctx, forced)
		w.remember()
	}
	for _, r := range waiting {
		close(r.done)
	}
}

// remember keeps the last good config for the next run.
func (w *Watcher) remember() {
	var err error
	if !reflect.DeepEqual(w.stored, w.applied.memory) {
		err = statedir.Save(statedir.In(w.Sources.StateDir), w.memoryFile(), memoryVersion, w.applied.memory)
	}
	if w.Saved(err); err == nil {
		w.stored = w.applied.memory
	}
}

func (w *Watcher) memoryFile() string {
	sum := sha256.Sum256([]byte(w.Sources.Config))
	return fmt.Sprintf("last-good/%x.json", sum[:12])
}
