// Package file watches the files that hold the desired state, and applies each change once it has settled.
//
// A change has settled when two reads, SettleTime apart, agree. File events, a poll and Sync all prompt a read.
package file

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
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
	// SettleTime separates the two reads that must agree, since a half-written YAML file is often valid.
	SettleTime = 50 * time.Millisecond
	// maxRewatches bounds the reads in a row of a path whose folders keep appearing. The poll finds the rest.
	maxRewatches = 8
	// maxSyncWait limits how long Sync waits for a secret's file that keeps changing.
	maxSyncWait = time.Second

	// Polling finds edits on file systems without events. The interval is pollFactor times
	// as long as a read takes, but between minPoll and maxPoll.
	minPoll    = 2 * time.Second
	maxPoll    = 30 * time.Second
	pollFactor = 1000

	// lastGoodVersion is the format version of the file that holds the last good config.
	lastGoodVersion = 1
)

// Options configure a Watcher.
type Options struct {
	Sources load.Sources
	// Files returns the files that a config refers to.
	Files func(*spec.Config) []string
	// Apply receives each new desired state, one at a time.
	Apply func(context.Context, servers.Desired)
	// Saved is called at the start and after each Apply, with the error in saving the last good config, or nil.
	Saved func(error)
	Log   logr.Logger

	// noEvents and noPoll let a test check that each way of noticing an edit works alone.
	noEvents bool
	noPoll   bool
}

// Watcher is the controller that watches the sources.
type Watcher struct {
	Options
	syncRequests chan syncRequest
	stopped      chan struct{}

	// The fields below belong to the goroutine that runs Start.

	// applied is the state in force.
	applied snapshot
	// candidate is a state that differs from applied and awaits its second read. It is nil if there is none.
	candidate *snapshot
	// unsettledSince is when the first candidate since the last commit was read.
	unsettledSince time.Time
	// savedLastGood is the last good config as the state folder has it.
	savedLastGood load.Memory
}

// syncRequest is a call of Sync that waits for done to be closed.
type syncRequest struct {
	reload bool
	madeAt time.Time
	done   chan struct{}
}

// New reads the sources for the first time. Where they are invalid, it uses the last good config of an earlier run.
func New(options Options) *Watcher {
	w := &Watcher{
		Options:      options,
		syncRequests: make(chan syncRequest),
		stopped:      make(chan struct{}),
	}
	// If this fails, there is nothing to fall back on, and only valid files count.
	w.savedLastGood, _ = statedir.Load[load.Memory](statedir.In(w.Sources.StateDir), w.lastGoodFile(), lastGoodVersion)
	w.applied.lastGood = w.savedLastGood
	w.applied = w.read()
	return w
}

// First returns the state that New read. That state is not passed to Apply.
func (w *Watcher) First() servers.Desired { return w.applied.Desired }

// Sync returns once the files, as they are now, are in force. With reload, they are applied even if unchanged.
func (w *Watcher) Sync(ctx context.Context, reload bool) error {
	request := syncRequest{
		reload: reload,
		madeAt: time.Now(),
		done:   make(chan struct{}),
	}
	requests := w.syncRequests
	for {
		select {
		case requests <- request:
			requests = nil // The request is sent only once.
		case <-request.done:
			return nil
		case <-w.stopped:
			return context.Canceled
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Start watches the sources until ctx ends.
func (w *Watcher) Start(ctx context.Context) error {
	defer close(w.stopped)
	notifier := newNotifier(w.Log, w.noEvents)
	defer notifier.close()
	w.saveLastGood()

	notifier.watch(w.applied.paths())
	// The timer prompts the second read of a candidate, or else the next poll.
	// It first fires at once, to catch what changed before the watches were in place.
	timer := time.NewTimer(0)
	var waiting []syncRequest
	for {
		isSecondRead := false
		select {
		case <-ctx.Done():
			return nil
		case <-notifier.changed:
		case request := <-w.syncRequests:
			waiting = append(waiting, request)
		case <-timer.C:
			isSecondRead = w.candidate != nil
		}

		current := w.readAndWatch(notifier)
		if isSecondRead {
			w.commit(ctx, current)
		}
		if len(waiting) > 0 && w.isSynced(&current, waiting[0].madeAt) {
			w.finishSyncs(ctx, waiting)
			waiting = nil
		}
		w.scheduleNextRead(timer, &current, isSecondRead)
	}
}

// readAndWatch reads the sources, and watches the paths on which they now depend.
func (w *Watcher) readAndWatch(notifier *notifier) snapshot {
	current := w.read()
	// An edit between a read and a new watch has sent no event. That edit may have made a folder,
	// which needs a watch in its turn.
	for range maxRewatches {
		if added := notifier.watch(current.paths()); !added {
			break
		}
		current = w.read()
	}
	return current
}

// commit applies each part on which the candidate and its second read agree,
// so that one file which keeps changing delays no other.
func (w *Watcher) commit(ctx context.Context, second snapshot) {
	next := w.applied
	if second.sameConfig(w.candidate) {
		next = second
	}
	next.Stamps = maps.Clone(next.Stamps)
	for path := range next.Stamps {
		if latest, ok := second.Stamps[path]; ok && latest == w.candidate.Stamps[path] {
			next.Stamps[path] = latest
		} else {
			next.Stamps[path] = w.applied.Stamps[path]
		}
	}
	if next.equal(&w.applied) {
		return
	}
	w.applied = next
	w.Apply(ctx, next.Desired)
	w.saveLastGood()
}

// isSynced reports whether a Sync that was called at madeAt may return.
// After maxSyncWait it waits only for the config itself, and not for the files that the config refers to.
func (w *Watcher) isSynced(current *snapshot, madeAt time.Time) bool {
	if time.Since(madeAt) > maxSyncWait {
		return current.sameConfig(&w.applied)
	}
	return current.equal(&w.applied)
}

// finishSyncs lets the calls of Sync return, after one reload if any of them asked for it.
func (w *Watcher) finishSyncs(ctx context.Context, waiting []syncRequest) {
	if slices.ContainsFunc(waiting, func(r syncRequest) bool { return r.reload }) {
		forced := w.applied.Desired
		forced.Reload = true
		w.Apply(ctx, forced)
		w.saveLastGood()
	}
	for _, request := range waiting {
		close(request.done)
	}
}

// scheduleNextRead updates the candidate after a read, and sets the timer for its second read or for the next poll.
func (w *Watcher) scheduleNextRead(timer *time.Timer, current *snapshot, wasSecondRead bool) {
	switch {
	case current.equal(&w.applied):
		w.candidate = nil
		timer.Stop()
		if !w.noPoll {
			timer.Reset(min(max(minPoll, pollFactor*current.readTime), maxPoll))
		}
	case wasSecondRead || w.candidate == nil:
		w.candidate = current
		w.unsettledSince = time.Now()
		timer.Reset(SettleTime)
	case w.postponesSecondRead(current):
		w.candidate = current
		timer.Reset(SettleTime)
	}
}

// postponesSecondRead reports whether a state that was read before the candidate settled must replace it.
// A change to the config always does. A change to a file that the config refers to does so only
// for a while, since such a file may never stop changing.
func (w *Watcher) postponesSecondRead(current *snapshot) bool {
	if !current.sameConfig(w.candidate) {
		return true
	}
	return !current.equal(w.candidate) && time.Since(w.unsettledSince) < SettleTime
}

// saveLastGood stores the last good config for the next run, if it has changed, and reports the outcome to Saved.
func (w *Watcher) saveLastGood() {
	var err error
	if !reflect.DeepEqual(w.savedLastGood, w.applied.lastGood) {
		err = statedir.Save(statedir.In(w.Sources.StateDir), w.lastGoodFile(), lastGoodVersion, w.applied.lastGood)
	}
	w.Saved(err)
	if err == nil {
		w.savedLastGood = w.applied.lastGood
	}
}

// lastGoodFile returns a name within the state folder. Each config path has its own.
func (w *Watcher) lastGoodFile() string {
	sum := sha256.Sum256([]byte(w.Sources.Config))
	return fmt.Sprintf("last-good/%x.json", sum[:12])
}
