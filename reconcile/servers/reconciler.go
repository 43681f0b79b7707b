// Package servers is the reconcile loop: it keeps each MCP connection equal to its entry, and reports how far it is.
//
// Events only enqueue a server's name. A reconcile never waits: what takes time runs
// as a task, which records its result and enqueues the name again.
package servers

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/client-go/util/workqueue"

	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

const (
	resyncInterval = time.Minute
	maxSeenWait    = 2 * time.Second
	// maxSteps bounds one reconcile, which needs five at most.
	maxSteps = 16
)

// Observer is told what the loop does, for metrics.
type Observer interface {
	// Reconciled follows each reconcile, with the actions that it took.
	Reconciled(actions []reconcile.Action, took time.Duration)
	Refreshed(server string, err error)
	// Forget follows the last call of a server that has left the config.
	Forget(server string)
}

// Options configure a Reconciler.
type Options struct {
	Pool     *pool.Pool
	Queue    Queue
	Dialer   *upstream.Dialer
	Resolver upstream.Resolver
	// InProcess holds the servers that run in this process, by name. They win over an entry of the same name.
	InProcess map[string]*mcp.Server
	// Only, if set, chooses the entries to run. The others are treated as absent.
	Only     func(server string) bool
	Observer Observer
	// Saved is told, after each write, why some catalog is not saved, or nil if all are.
	Saved func(error)
	Log   logr.Logger
}

// Queue holds the names of the servers that are to be reconciled.
type Queue = workqueue.TypedDelayingInterface[string]

// NewQueue returns an empty Queue, which a Reconciler shuts down when it stops.
func NewQueue() Queue { return workqueue.NewTypedDelayingQueue[string]() }

// Reconciler is the controller that runs the loop.
type Reconciler struct {
	Options
	slots    startSlots
	catalogs *catalogStore
	tasks    sync.WaitGroup
	life     context.Context // It is the loop's lifetime, not a request's.
	end      context.CancelFunc

	// mu guards the fields below and every server. Nothing waits or does I/O under it.
	mu      sync.Mutex
	reading Desired
	servers map[string]*server
	changed chan struct{}
}

// New returns a Reconciler with no desired state.
func New(options Options) *Reconciler {
	r := &Reconciler{
		Options: options, slots: newStartSlots(),
		servers: map[string]*server{}, changed: make(chan struct{}),
	}
	r.life, r.end = context.WithCancel(context.Background())
	r.catalogs = newCatalogStore(options.Resolver.Store().State, options.Saved, r.life.Done())
	return r
}

// Apply makes a reading the desired state. What it restricts holds by the time that Apply returns.
func (r *Reconciler) Apply(reading Desired) {
	rules := policy.Compile(reading.Config.Policy)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reading = reading
	entries := r.entries()
	for name := range entries {
		if r.servers[name] == nil {
			r.servers[name] = &server{r: r, name: name, log: r.Log.WithValues("server", name), logs: new(logbook)}
		}
	}
	for name, s := range r.servers {
		if s.want(entries[name], reading) {
			s.unseen = true
			s.publish(time.Now())
			r.Queue.Add(name)
		}
	}
	if reading.Reload {
		r.catalogs.retry(&r.tasks)
	}
	r.Pool.SetPolicy(rules)
	r.announce()
}

func (r *Reconciler) entries() map[string]*spec.Server {
	entries := make(map[string]*spec.Server, len(r.reading.Config.Servers)+len(r.InProcess))
	for name, entry := range r.reading.Config.Servers {
		if r.Only == nil || r.Only(name) {
			entries[name] = entry
		}
	}
	for name := range r.InProcess {
		entries[name] = &spec.Server{
			Name: name, Enabled: true, Summary: string(spec.InProcess), Launch: spec.Launch{Transport: spec.InProcess},
			Settings: spec.Settings{RequestTimeout: spec.DefaultRequestTimeout, ConnectionTimeout: spec.DefaultConnectionTimeout},
		}
	}
	return entries
}

// AwaitSeen returns once the loop has acted on the latest reading, or after maxSeenWait, since a secret's program may be slow.
// Starts may still be under way.
func (r *Reconciler) AwaitSeen(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, maxSeenWait)
	defer cancel()
	for ctx.Err() == nil {
		r.mu.Lock()
		changed, unseen := r.changed, false
		for _, s := range r.servers {
			unseen = unseen || s.unseen
		}
		r.mu.Unlock()
		if !unseen {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Restart replaces a server's connection as an edit would, whatever its backoff.
func (r *Reconciler) Restart(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.servers[name]
	switch {
	case s == nil || s.entry == nil:
		return fmt.Errorf("no server is named %q", name)
	case !s.entry.Enabled:
		return fmt.Errorf("server %q is disabled; enable it with %s --enable", name, spec.Command("configure", name))
	case !s.entry.Runnable():
		return fmt.Errorf("the entry of server %q is invalid: %s", name, spec.Describe(s.entry.Problems))
	}
	s.epoch++
	s.restarts++
	s.target, s.resolveErr = nil, nil
	s.retry()
	s.publish(time.Now())
	r.Queue.Add(name)
	return nil
}

// Start runs the loop until ctx ends, then stops every server.
func (r *Reconciler) Start(ctx context.Context) error {
	var worker sync.WaitGroup
	worker.Go(func() {
		for name, done := r.Queue.Get(); !done; name, done = r.Queue.Get() {
			r.reconcile(name)
			r.Queue.Done(name)
		}
	})
	for resync := time.Tick(resyncInterval); ctx.Err() == nil; {
		select {
		case <-resync:
			r.mu.Lock()
			for name := range r.servers {
				r.Queue.Add(name)
			}
			r.mu.Unlock()
		case <-ctx.Done():
		}
	}

	r.mu.Lock()
	r.end()
	for name, s := range r.servers {
		r.Pool.Remove(name)
		s.disconnect()
		s.logs.close()
	}
	r.mu.Unlock()
	r.Queue.ShutDown()
	worker.Wait()
	r.Pool.Close()
	r.tasks.Wait()
	return nil
}

func (r *Reconciler) reconcile(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, now := r.servers[name], time.Now()
	if s == nil || r.life.Err() != nil {
		return
	}
	s.notice(now)
	var actions []reconcile.Action
	step := reconcile.Plan(s.desired(), s.observed(), now)
	for ; step.Action != reconcile.None && len(actions) < maxSteps; step = reconcile.Plan(s.desired(), s.observed(), now) {
		actions = append(actions, step.Action)
		s.take(step.Action, now)
	}
	s.observedGeneration = s.generation
	s.publish(now)
	if s.resolving && s.cancelResolve == nil {
		s.resolving = false
		r.announce()
	}
	if s.unseen && s.cancelResolve == nil {
		s.unseen = false
		r.announce()
	}
	for _, again := range []time.Time{step.Again, r.Pool.Usage(name).PausedUntil} {
		if again.After(now) {
			r.Queue.AddAfter(name, time.Until(again))
		}
	}
	if s.entry == nil && s.serving == nil && s.start == nil && s.stopping == 0 {
		s.forget()
	}
	r.Observer.Reconciled(actions, time.Since(now))
}

// task runs work that takes time. The function that it returns records the result under the lock.
func (r *Reconciler) task(name string, work func() (record func())) {
	r.tasks.Go(func() {
		record := work()
		r.mu.Lock()
		record()
		r.mu.Unlock()
		r.Queue.Add(name)
	})
}

// Changed returns a channel that is closed when the status may next have changed.
func (r *Reconciler) Changed() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changed
}

// Announce wakes those who wait on Changed, for a change of status that lies outside the loop.
func (r *Reconciler) Announce() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.announce()
}

// announce wakes those who wait on Changed. The caller holds r.mu.
func (r *Reconciler) announce() {
	close(r.changed)
	r.changed = make(chan struct{})
}
