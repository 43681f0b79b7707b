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

// frameOverhead is added to the size of each queued frame, so that many small frames reach the limit too.
const frameOverhead = 256

var errSlowClient = errors.New("the client is not reading")

// client is one admitted connection.
type client struct {
	hub    *Hub
	socket *websocket.Conn
	peer   Peer
	scopes auth.Scopes
	// revoked is closed when the credentials that admitted the client stop being valid.
	revoked    <-chan struct{}
	subscribed atomic.Bool
	// wake tells the writer that the queue has frames.
	wake chan struct{}
	// slow is closed when the queue overflows.
	slow chan struct{}

	mu    sync.Mutex // guards the fields below
	queue []gatewayproto.Frame
	// bufferedBytes is the size of the frames that have been queued and not yet written.
	bufferedBytes int
	// lastEventSeq is the sequence number of the last event that was queued.
	lastEventSeq int64
	overflowed   bool
}

// serve runs the connection until either side ends it, and then waits for the requests in progress.
// It returns errSlowClient if the client was dropped for not reading, and otherwise nil.
func (c *client) serve(ctx context.Context) error {
	ctx, disconnect := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer func() {
		disconnect()
		_ = c.socket.CloseNow()
		running.Wait()
	}()
	running.Go(func() { c.readRequests(ctx, disconnect) })
	running.Go(func() {
		c.writeFrames(ctx)
		disconnect()
	})

	select {
	case <-c.slow:
		return errSlowClient
	case <-ctx.Done():
		return nil
	case <-c.revoked:
	case <-c.hub.stopping:
	}
	// The writer now sends a close frame. A client that does not read it must not hold the connection open.
	select {
	case <-ctx.Done():
	case <-time.After(closeGrace):
	}
	return nil
}

// readRequests runs each request in a goroutine of its own. When a read fails, it calls disconnect,
// which cancels the requests in progress, and waits for them.
func (c *client) readRequests(ctx context.Context, disconnect context.CancelFunc) {
	var requests errgroup.Group
	requests.SetLimit(MaxRequests)
	defer func() {
		disconnect()
		_ = requests.Wait()
	}()
	for {
		frame, err := gatewayproto.ReadFrame(ctx, c.socket)
		if err != nil && !errors.Is(err, gatewayproto.ErrMalformed) {
			return
		}
		if frame.Type != gatewayproto.Request || frame.ID == "" {
			refusal := gatewayproto.Invalid("", "a request needs the type req, a string id and a method")
			c.enqueue(errorFrame(unknownRequestID, refusal))
			continue
		}
		started := requests.TryGo(func() error {
			payload, err := c.call(ctx, frame)
			c.enqueue(responseFrame(frame.ID, payload, err))
			return nil
		})
		if !started {
			busy := fmt.Errorf("%d requests are in progress; wait for their answers", MaxRequests)
			c.enqueue(errorFrame(frame.ID, busy))
		}
	}
}

// call runs the method that a request names, if the client may call it.
func (c *client) call(ctx context.Context, request gatewayproto.Frame) (jsontext.Value, error) {
	if c.isRevoked() {
		return nil, &gatewayproto.Error{
			Code:    gatewayproto.Forbidden,
			Message: "the gateway's credentials changed; connect again",
		}
	}
	method, known := c.hub.methods[request.Method]
	if !known {
		return nil, gatewayproto.Invalid("", fmt.Sprintf("unknown method: %.*s", maxName, request.Method))
	}
	if !c.scopes.Has(method.scope) {
		return nil, &gatewayproto.Error{
			Code:    gatewayproto.Forbidden,
			Message: "missing scope: " + strings.Join(method.scope.Names(), ", "),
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

// receives reports whether the client is sent the events of a topic.
func (c *client) receives(topic Topic) bool {
	if topic.Subscribed && !c.subscribed.Load() {
		return false
	}
	return c.scopes.Has(topic.Scope)
}

// queuedSize is how much a frame counts towards MaxBufferedBytes.
func queuedSize(frame gatewayproto.Frame) int {
	return frameOverhead + len(frame.ID) + len(frame.Payload)
}

// enqueue hands a frame to the writer, and never blocks.
// A client that is too far behind is marked slow, and gets nothing more.
func (c *client) enqueue(frame gatewayproto.Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.overflowed || c.isRevoked() {
		return
	}
	c.bufferedBytes += queuedSize(frame)
	if c.bufferedBytes > MaxBufferedBytes {
		c.overflowed = true
		c.queue = nil
		close(c.slow)
		return
	}
	if frame.Type == gatewayproto.Event {
		c.lastEventSeq++
		frame.Seq = c.lastEventSeq
	}
	c.queue = append(c.queue, frame)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// writeFrames writes the queued frames until a write fails or the connection has to end.
func (c *client) writeFrames(ctx context.Context) {
	for {
		select {
		case <-c.wake:
			if err := c.flush(ctx); err != nil {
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

// flush writes the frames that are queued now.
func (c *client) flush(ctx context.Context) error {
	c.mu.Lock()
	frames := c.queue
	c.queue = nil
	c.mu.Unlock()
	for i, frame := range frames {
		if err := writeFrame(ctx, c.socket, frame); err != nil {
			return err
		}
		// A frame that no longer counts towards the limit must not stay in memory until the batch ends.
		frames[i] = gatewayproto.Frame{}
		c.mu.Lock()
		c.bufferedBytes -= queuedSize(frame)
		c.mu.Unlock()
	}
	return nil
}
