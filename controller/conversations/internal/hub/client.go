package hub

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
)

// frameOverhead is charged for each queued frame beside its contents, so that small frames are bounded too.
const frameOverhead = 256

var errSlow = errors.New("the client is not reading")

// client is one admitted connection.
type client struct {
	hub        *Hub
	socket     *websocket.Conn
	peer       Peer
	scopes     auth.Scopes
	revoked    <-chan struct{}
	subscribed atomic.Bool
	wake       chan struct{}
	slow       chan struct{} // closed when the queue overflows

	mu         sync.Mutex // guards the fields below
	queue      []gatewayproto.Frame
	buffered   int
	seq        int64
	overflowed bool
}

// serve runs the connection until either side ends it, and waits for the requests in progress.
func (c *client) serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer func() { _ = c.socket.CloseNow() }()
	defer cancel()

	running.Go(func() { c.readRequests(ctx, cancel) })
	running.Go(func() {
		c.writeFrames(ctx)
		cancel()
	})
	select {
	case <-c.slow:
		return errSlow
	case <-ctx.Done():
		return nil
	case <-c.revoked:
	case <-c.hub.stopping:
	}
	grace := time.AfterFunc(closeGrace, cancel)
	defer grace.Stop()
	<-ctx.Done()
	return nil
}

func (c *client) readRequests(ctx context.Context, ended func()) {
	var requests errgroup.Group
	requests.SetLimit(MaxRequests)
	defer func() { _ = requests.Wait() }()
	defer ended()
	for {
		frame, err := gatewayproto.ReadFrame(ctx, c.socket)
		switch {
		case err != nil && !errors.Is(err, gatewayproto.ErrMalformed):
			return
		case frame.Type != gatewayproto.Request || frame.ID == "":
			c.enqueue(response("invalid", nil, gatewayproto.Invalid("", "a request needs the type req, a string id and a method")))
		case !requests.TryGo(func() error {
			payload, err := c.call(ctx, frame)
			c.enqueue(response(frame.ID, payload, err))
			return nil
		}):
			c.enqueue(response(frame.ID, nil, fmt.Errorf("%d requests are in progress; wait for their answers", MaxRequests)))
		}
	}
}

func (c *client) call(ctx context.Context, request gatewayproto.Frame) (jsontext.Value, error) {
	method, known := c.hub.methods[request.Method]
	switch {
	case c.isRevoked():
		return nil, &gatewayproto.Error{Code: gatewayproto.Forbidden, Message: "the gateway's credentials changed; connect again"}
	case !known:
		return nil, gatewayproto.Invalid("", fmt.Sprintf("unknown method: %.*s", maxName, request.Method))
	case !c.scopes.Has(method.scope):
		return nil, &gatewayproto.Error{
			Code: gatewayproto.Forbidden, Message: "missing scope: " + strings.Join(method.scope.Names(), ", "),
			Details: gatewayproto.Details{Code: gatewayproto.MissingScope},
		}
	}
	return method.call(ctx, c, request.Params)
}

func (c *client) isRevoked() bool {
	select {
	case <-c.revoked:
		return true
	default:
		return false
	}
}

func cost(frame gatewayproto.Frame) int { return frameOverhead + len(frame.ID) + len(frame.Payload) }

// enqueue never blocks. A client that is too far behind is marked slow, and gets nothing more.
func (c *client) enqueue(frame gatewayproto.Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.overflowed || c.isRevoked() {
		return
	}
	if c.buffered += cost(frame); c.buffered > MaxBufferedBytes {
		c.overflowed, c.queue = true, nil
		close(c.slow)
		return
	}
	if frame.Type == gatewayproto.Event {
		c.seq++
		frame.Seq = c.seq
	}
	c.queue = append(c.queue, frame)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *client) writeFrames(ctx context.Context) {
	for {
		select {
		case <-c.wake:
			if c.flush(ctx) != nil {
				return
			}
		case <-c.revoked:
			_ = c.socket.Close(websocket.StatusPolicyViolation, "the gateway's credentials changed")
			return
		case <-c.hub.stopping:
			_ = c.flush(ctx)
			_ = c.socket.Close(websocket.StatusServiceRestart, "gateway stopping")
			return
		case <-ctx.Done():
			return
		}
	}
}

func (c *client) flush(ctx context.Context) error {
	c.mu.Lock()
	frames := c.queue
	c.queue = nil
	c.mu.Unlock()
	for i, frame := range frames {
		if err := write(ctx, c.socket, frame); err != nil {
			return err
		}
		frames[i] = gatewayproto.Frame{}
		c.mu.Lock()
		c.buffered -= cost(frame)
		c.mu.Unlock()
	}
	return nil
}
