// Package pool merges the tools of all servers into one immutable snapshot, and owns
// the one call path that every interface uses: resolve, policy, guards, limit, send, record.
package pool

import (
	"context"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// Builtin is the name of the server that holds our own tools. They are pooled under their own names.
const Builtin = "(builtin)"

// Options are what the call path needs from above. Any may be left out.
type Options struct {
	Hooks     []Hook
	RunHooks  HookRunner
	Approver  Approver
	Recorders []Recorder
	// Wake is told that a server needs reconciling: a call waits for it, or it was paused. It must not block.
	Wake func(server string)
}

// Binding is what the reconciler has made of one server. It is immutable.
type Binding struct {
	// Catalog is nil while the server has no tools to offer.
	Catalog *upstream.Catalog
	// Conn is nil while the server is idle or restarting. Calls then wait.
	Conn *upstream.Conn
	// PerSession is set, in place of Conn, for a server of which each agent gets its own.
	PerSession *PerSession
	// Starting marks a first start, for whose tools calls and lists wait.
	Starting bool
	// Why says what keeps the server from serving, in words that any caller may see.
	Why string
	// Secrets knows those of the entry that Catalog came from.
	Secrets *redact.Scrubber

	// Restrictions all apply to each tool. There are several while an edit has not rolled out.
	Restrictions []spec.Access
	Timeout      time.Duration
	// MaxConcurrentCalls is zero for no limit.
	MaxConcurrentCalls int
	Plugin             string
}

// Pool holds the bindings of all servers.
type Pool struct {
	options Options
	born    time.Time
	// current is nil after a change, until the next reader builds it. A burst of changes thus costs one build.
	current atomic.Pointer[snapshot]
	// tasks are the pool's background work, which ends with life.
	tasks sync.WaitGroup
	life  context.Context // It is the pool's lifetime, not a request's.
	end   context.CancelFunc
	// resumable holds the approvals of calls that went back to their agents for input.
	resumable rounds
	// building is held by the reader that builds a snapshot, and guards when the next may be built.
	building  sync.Mutex
	nextBuild time.Time

	mu      sync.Mutex
	servers map[string]*server
	// starting holds the servers in their first start, with true for those whose tools are not yet known.
	starting map[string]bool
	policy   *policy.Policy
	changed  chan struct{}
	hearers  map[*Watcher]string
	ownLists map[*instance]ownList
}

// New returns an empty pool, with a policy that has no rules.
func New(options Options) *Pool {
	if options.Wake == nil {
		options.Wake = func(string) {}
	}
	p := &Pool{
		options: options, born: time.Now(), servers: map[string]*server{}, starting: map[string]bool{},
		policy: policy.Compile(spec.Policy{}), changed: make(chan struct{}), hearers: map[*Watcher]string{}, ownLists: map[*instance]ownList{},
	}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// SetPolicy puts a policy in force for every call not yet sent.
func (p *Pool) SetPolicy(rules *policy.Policy) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.policy = rules
	p.invalidate()
}

// Set binds a server. Only one goroutine may call Set and Remove.
func (p *Pool) Set(name string, binding Binding) {
	s := p.server(name)
	if s == nil {
		s = newServer(p, name)
	}
	old := s.bound.Load()
	next := &bound{Binding: binding, shelf: old.shelf, limiter: old.limiter, replaced: make(chan struct{})}
	if old.shelf == nil || old.Catalog != binding.Catalog || old.Plugin != binding.Plugin || !reflect.DeepEqual(old.Restrictions, binding.Restrictions) {
		next.shelf = newShelf(s, binding, p.options.RunHooks)
	}
	if old.MaxConcurrentCalls != binding.MaxConcurrentCalls {
		next.limiter = old.limiter.resized(binding.MaxConcurrentCalls)
	}

	p.mu.Lock()
	p.servers[name] = s
	if delete(p.starting, name); binding.Starting {
		p.starting[name] = binding.Catalog == nil
	}
	if next.shelf != old.shelf || old.Starting != binding.Starting {
		p.invalidate()
	}
	s.bound.Store(next)
	p.mu.Unlock()
	s.rebound(old, next)
}

// Remove takes a server out. Calls that were sent go on.
func (p *Pool) Remove(name string) {
	s := p.server(name)
	if s == nil {
		return
	}
	next := &bound{replaced: make(chan struct{})}
	p.mu.Lock()
	delete(p.servers, name)
	delete(p.starting, name)
	p.invalidate()
	old := s.bound.Swap(next)
	p.mu.Unlock()
	s.rebound(old, next)
}

// Close ends the connections that agents had to themselves. Every server must have been removed.
func (p *Pool) Close() {
	p.end()
	p.tasks.Wait()
}

// Changed returns a channel that is closed when what the pool offers may next have changed.
func (p *Pool) Changed() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.changed
}

// invalidate drops the snapshot. The caller holds p.mu.
func (p *Pool) invalidate() {
	p.current.Store(nil)
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *Pool) server(name string) *server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.servers[name]
}

func (p *Pool) snapshot() *snapshot {
	if s := p.current.Load(); s != nil {
		return s
	}
	p.building.Lock()
	defer p.building.Unlock()
	if s := p.current.Load(); s != nil {
		return s
	}
	// While a thousand servers start, a build after each would cost the square of their number.
	time.Sleep(time.Until(p.nextBuild))
	start := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	shelves := make([]*shelf, 0, len(p.servers))
	for _, s := range p.servers {
		shelves = append(shelves, s.bound.Load().shelf)
	}
	s := newSnapshot(shelves, maps.Clone(p.starting), p.policy, p.changed)
	p.addVariants(s)
	p.current.Store(s)
	if len(p.starting) > 1 {
		p.nextBuild = time.Now().Add(restAfter(time.Since(start)))
	}
	return s
}

const (
	// buildRest is the pause between two builds during a crowd of starts, in multiples of what a build takes.
	buildRest = 8
	// maxBuildRest bounds it, since calls sit it out, and a process that was held up seems to build slowly.
	maxBuildRest = time.Second
)

func restAfter(build time.Duration) time.Duration { return min(buildRest*build, maxBuildRest) }

// FirstListWait bounds how long after the pool's birth a list waits for servers that are still starting.
const FirstListWait = 8 * time.Second

// AwaitStart returns once a list of scope would be complete, since some agents never list twice.
func (p *Pool) AwaitStart(ctx context.Context, scope string) {
	p.await(ctx, func(name string, unlisted bool) bool { return unlisted && (scope == "" || scope == name) })
}

// AwaitSettled returns once the first start of every server has succeeded or failed, or FirstListWait has passed.
func (p *Pool) AwaitSettled(ctx context.Context) {
	p.await(ctx, func(string, bool) bool { return true })
}

func (p *Pool) await(ctx context.Context, awaited func(server string, unlisted bool) bool) {
	for changed := p.pending(awaited); changed != nil; changed = p.pending(awaited) {
		select {
		case <-changed:
		case <-time.After(time.Until(p.born.Add(FirstListWait))):
			return
		case <-ctx.Done():
			return
		}
	}
}

// pending returns the channel of the next change if an awaited server is starting, or else nil.
func (p *Pool) pending(awaited func(server string, unlisted bool) bool) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, unlisted := range p.starting {
		if awaited(name, unlisted) {
			return p.changed
		}
	}
	return nil
}
