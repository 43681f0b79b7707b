package upstream

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// errRetired is why a connection that its owner gave up takes no more calls.
var errRetired = errors.New("the connection was closed")

// link is a transport. It hands what arrives to Conn.receive.
type link interface {
	// request sends a request without waiting. A later failure goes to Conn.finish.
	request(x *exchange, m *wire.Message) error
	// post sends a notification or a response.
	post(ctx context.Context, m *wire.Message) error
	// close ends the transport and returns when nothing of it is left.
	close()
}

// Conn is an initialized connection to one server. It never reconnects: once it is down, its owner makes another.
type Conn struct {
	target  *Target
	options Options
	link    link
	pid     int
	// version is the protocol revision. It changes only during the handshake.
	version atomic.Pointer[string]
	catalog atomic.Pointer[Catalog]
	// heard counts the messages that arrived.
	heard atomic.Uint64
	// oversized describes the last reply that was too large.
	oversized atomic.Pointer[string]
	// logging is set once a legacy server was asked for its logs.
	logging atomic.Bool
	// established is set once the handshake and the first lists are through.
	established  atomic.Bool
	readings     readings
	elicitations elicitations
	// rootsAnswered is closed when the server's latest request for roots is over. It is nil if there was none.
	rootsAnswered atomic.Pointer[<-chan struct{}]

	// life ends with Close, which then waits for tasks.
	life    context.Context // It is the connection's lifetime, not a request's.
	end     context.CancelFunc
	tasks   sync.WaitGroup
	closing sync.Once
	// calls counts the agents' calls in progress.
	calls sync.WaitGroup
	down  chan struct{}

	mu       sync.Mutex
	err      error
	draining bool
	nextID   uint64
	pending  map[uint64]*exchange
	// abandoned holds the requests that were given up, on which the server may still be working.
	abandoned map[uint64]abandoned
	asks      map[string]ask
	health    *time.Timer
	checking  bool
	watched   map[string]struct{}
	relisten  context.CancelFunc
}

func newConn(target *Target, options Options) *Conn {
	c := &Conn{
		target: target, options: options, down: make(chan struct{}),
		pending: map[uint64]*exchange{}, abandoned: map[uint64]abandoned{}, asks: map[string]ask{}, watched: map[string]struct{}{},
	}
	c.life, c.end = context.WithCancel(context.Background())
	c.version.Store(new(""))
	return c
}

// Target returns what the connection was made from.
func (c *Conn) Target() *Target { return c.target }

// Catalog returns what the server offers. A change gives a new value.
func (c *Conn) Catalog() *Catalog { return c.catalog.Load() }

// PID returns the id of the server's process, or zero.
func (c *Conn) PID() int { return c.pid }

// Oversized describes the last reply that was refused for its size. It is empty if none was.
func (c *Conn) Oversized() string {
	if text := c.oversized.Load(); text != nil {
		return *text
	}
	return ""
}

// Err says why the connection takes no more calls. It is nil while it does.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Down is closed when the connection takes no more calls.
func (c *Conn) Down() <-chan struct{} { return c.down }

// Drain takes no more calls, waits for those in progress or for ctx, and closes.
func (c *Conn) Drain(ctx context.Context) {
	c.mu.Lock()
	c.draining = c.err == nil
	c.mu.Unlock()
	c.fail(errRetired)
	defer context.AfterFunc(ctx, c.Close)()
	c.calls.Wait()
	c.Close()
}

// Close ends the calls in progress and the connection, and returns when its process tree is gone.
func (c *Conn) Close() {
	c.closing.Do(func() {
		c.fail(errRetired)
		c.mu.Lock()
		c.end()
		c.draining = false
		if c.health != nil {
			c.health.Stop()
		}
		c.mu.Unlock()
		c.abort(errRetired, allLost)
		if c.link != nil {
			c.link.close()
		}
		c.tasks.Wait()
	})
}

func (c *Conn) modern() bool { return wire.IsModern(*c.version.Load()) }

// fail marks the connection down. Requests in flight go on until their link gives up on them.
func (c *Conn) fail(err error) {
	c.mu.Lock()
	first := c.err == nil
	c.draining = c.draining && errors.Is(err, errRetired)
	if first {
		c.err = c.target.scrub(err)
		close(c.down)
	}
	c.mu.Unlock()
	if first && !errors.Is(err, errRetired) {
		c.options.Changed()
	}
}

// abort ends the requests in flight with the fate that their link gives each. One with no fate goes on.
func (c *Conn) abort(err error, fateOf func(*exchange) Fate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, x := range c.pending {
		if fate := fateOf(x); fate != 0 {
			delete(c.pending, id)
			x.done <- outcome{err: &CallError{fate, err}}
		}
	}
}

func allLost(*exchange) Fate { return Lost }

// spawn runs a task that Close waits for, and reports whether the connection was still open.
func (c *Conn) spawn(task func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return false
	}
	c.tasks.Go(task)
	return true
}

// pause waits, and reports whether the connection is still up.
func (c *Conn) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return c.Err() == nil
	case <-c.down:
		return false
	}
}
