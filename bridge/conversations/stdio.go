package conversations

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxLineBytes bounds one message from the agent.
	MaxLineBytes = 4 << 20
	// drainTimeout is how long the pending requests may take once the agent has closed its input.
	drainTimeout = 15 * time.Second
	// flushTimeout is how long the agent has to read the last responses.
	flushTimeout = time.Second
)

// agentConn is the stdio connection to the agent, and the SDK's transport over it. It differs from the SDK's own
// in two ways: it carries notifications for which the SDK has no API, and it answers a bad line with an error
// where the SDK would end the session.
type agentConn struct {
	in  *wire.LineReader
	out *wire.LineWriter
	// intercept sees each notification before the SDK does, and reports whether it has handled it.
	intercept func(*wire.Message) bool
	// initialized is set once the agent may be sent notifications.
	initialized atomic.Bool

	// incoming hands messages to the SDK.
	incoming chan jsonrpc.Message
	// unanswered holds the jsonrpc.ID of each request that drain must wait for.
	unanswered sync.Map
	// answered wakes drain after each response.
	answered chan struct{}
	// inputClosed is closed at the end of the agent's input.
	inputClosed chan struct{}

	// lifetime ends when the connection closes.
	lifetime       context.Context
	closeWithCause context.CancelCauseFunc
}

func newAgentConn(in io.Reader, out io.Writer, intercept func(*wire.Message) bool) *agentConn {
	lifetime, closeWithCause := context.WithCancelCause(context.Background())
	return &agentConn{
		in:             wire.NewLineReader(in, MaxLineBytes),
		out:            wire.NewLineWriter(out, closeWithCause),
		intercept:      intercept,
		incoming:       make(chan jsonrpc.Message),
		answered:       make(chan struct{}, 1),
		inputClosed:    make(chan struct{}),
		lifetime:       lifetime,
		closeWithCause: closeWithCause,
	}
}

func (c *agentConn) close() { c.closeWithCause(nil) }

// serve runs an MCP session until the agent leaves or ctx ends.
// A read of stdin cannot be interrupted, so the goroutine that reads may outlast the session.
func (c *agentConn) serve(ctx context.Context, server *mcp.Server) error {
	session, err := server.Connect(ctx, c, nil)
	if err != nil {
		return err
	}
	go c.readLines()
	stop := context.AfterFunc(ctx, c.close)
	defer stop()

	// A session normally ends because the agent leaves, which is no error.
	_ = session.Wait()
	if cause := context.Cause(c.lifetime); errors.Is(cause, wire.ErrBacklog) {
		return cause
	}
	flushCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	_ = c.out.Flush(flushCtx)
	return nil
}

func (c *agentConn) readLines() {
	defer c.close()
	for {
		frame, err := c.in.Next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			c.sendError(wire.SalvageID(tooLarge.Head, tooLarge.Tail), wire.CodeInvalidRequest, err)
			continue
		}
		if err != nil {
			close(c.inputClosed)
			c.drain()
			return
		}
		message := c.handleLine(frame)
		if message == nil {
			continue
		}
		select {
		case c.incoming <- message:
		case <-c.lifetime.Done():
			return
		}
	}
}

// handleLine returns the message that a line holds for the SDK.
// It returns nil for a line that is blank, invalid or intercepted.
func (c *agentConn) handleLine(frame wire.Frame) jsonrpc.Message {
	if len(bytes.TrimSpace(frame.Bytes)) == 0 {
		return nil
	}
	parsed, err := wire.Parse(frame)
	if err != nil {
		c.rejectLine(parsed.ID, err)
		return nil
	}
	message, err := wire.ToSDK(parsed)
	if err != nil {
		c.rejectLine(parsed.ID, err)
		return nil
	}
	if completesHandshake(parsed) {
		c.initialized.Store(true)
	}
	if parsed.IsRequest() {
		// A subscription stays open for the whole session, so drain must not wait for it.
		if request, ok := message.(*jsonrpc.Request); ok && parsed.Method != "subscriptions/listen" {
			c.unanswered.Store(request.ID, nil)
		}
		return message
	}
	if handled := c.intercept(parsed); handled {
		return nil
	}
	return message
}

// completesHandshake reports whether a message shows that the agent is ready for notifications.
// An agent that names its protocol version in each request has no handshake, so any request after discovery counts.
func completesHandshake(message *wire.Message) bool {
	if message.IsRequest() {
		return message.Method != "server/discover" && message.Params.Object("_meta").Has(wire.MetaVersion)
	}
	return message.Method == "notifications/initialized"
}

// rejectLine answers a line that is not JSON, or not JSON-RPC.
func (c *agentConn) rejectLine(id jsontext.Value, err error) {
	if errors.Is(err, wire.ErrInvalid) {
		c.sendError(id, wire.CodeInvalidRequest, err)
		return
	}
	c.sendError(id, wire.CodeParseError, err)
}

func (c *agentConn) sendError(id jsontext.Value, code int64, err error) {
	if id == nil {
		id = jsontext.Value("null")
	}
	_, _ = c.out.Send(&wire.Message{ID: id, Error: wire.Errorf(code, "%v", err)})
}

// drain waits for the pending requests to be answered.
// An agent such as a shell pipe closes its input first, and reads the responses afterwards.
func (c *agentConn) drain() {
	deadline := time.After(drainTimeout)
	for c.hasUnanswered() {
		select {
		case <-c.answered:
		case <-deadline:
			return
		case <-c.lifetime.Done():
			return
		}
	}
}

func (c *agentConn) hasUnanswered() bool {
	for range c.unanswered.Range {
		return true
	}
	return false
}

// notify sends a notification, without waiting for the agent to read it. Before the handshake it sends nothing.
func notify[Params any](c *agentConn, method string, params Params) error {
	if !c.initialized.Load() {
		return nil
	}
	fields, err := wire.ParseObject(wire.Encode(params))
	if err != nil {
		return err
	}
	_, err = c.out.Send(&wire.Message{Method: method, Params: fields})
	return err
}

// Connect implements mcp.Transport.
func (c *agentConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

// Read implements mcp.Connection.
func (c *agentConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.lifetime.Done():
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Write implements mcp.Connection. It closes the connection if the agent has stopped reading.
func (c *agentConn) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := wire.FromSDK(message)
	if err != nil {
		return err
	}
	err = c.out.Reply(c.lifetime, line)
	if errors.Is(err, wire.ErrBacklog) {
		c.closeWithCause(err)
	}
	if response, ok := message.(*jsonrpc.Response); ok {
		c.unanswered.Delete(response.ID)
		select {
		case c.answered <- struct{}{}:
		default:
		}
	}
	return err
}

// Close implements mcp.Connection.
func (c *agentConn) Close() error {
	c.close()
	return nil
}

// SessionID implements mcp.Connection. A session on stdio has no id.
func (c *agentConn) SessionID() string { return "" }
