package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	clientName = "openclaw-mcp"
	// maxProbeWait bounds the wait for a legacy server that ignores server/discover.
	maxProbeWait = 5 * time.Second
	// anyAgent is what a legacy server is told before any agent is known. Each request is checked against the agent that gets it.
	anyAgent = `{"elicitation":{"form":{},"url":{}},"sampling":{},"roots":{"listChanged":true}}`
)

// handshakeDeclined is a JSON-RPC error in reply to initialize, as a server gives that speaks only the modern revision.
type handshakeDeclined struct {
	reply *wire.Error
	// probeTimedOut says that the server was taken for a legacy one only because it was slow.
	probeTimedOut bool
}

func (e *handshakeDeclined) Error() string {
	return "the server declined the handshake: " + e.reply.Error()
}

// handshake lets the SDK negotiate the revision, and returns the server's raw description of itself.
func (c *Conn) handshake(ctx context.Context, version string) (*Catalog, error) {
	h := &handshaker{conn: c, replies: make(chan jsonrpc.Message, 1), closed: make(chan struct{})}
	client := mcp.NewClient(&mcp.Implementation{Name: clientName, Version: c.options.version}, nil)
	session, err := client.Connect(ctx, h, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		_ = h.Close()
		if h.err == nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, cmp.Or(h.err, fmt.Errorf("handshake: %w", err))
	}
	version = session.InitializeResult().ProtocolVersion
	_ = session.Close() // It closes only the handshaker.
	if pin := c.target.Launch.ProtocolVersion; pin != "" && pin != version {
		return nil, fmt.Errorf("the server speaks MCP %s, not %s; change or remove protocolVersion", version, pin)
	}
	c.version.Store(&version)

	info := h.result.Get("serverInfo")
	if info == nil {
		info = h.result.Object("_meta").Get(wire.MetaServerInfo)
	}
	return &Catalog{
		ProtocolVersion: version, Info: info, Instructions: h.result.Text("instructions"),
		Capabilities: h.result.Object("capabilities").JSON(),
	}, nil
}

// handshaker is the connection that the SDK sees. It carries each message over the Conn's link.
type handshaker struct {
	conn    *Conn
	replies chan jsonrpc.Message
	closed  chan struct{}
	once    sync.Once
	// result is that of the last request, and err its typed failure, which the SDK would flatten.
	result wire.Object
	err    error

	probeTimedOut bool
}

func (h *handshaker) Connect(context.Context) (mcp.Connection, error) { return h, nil }
func (h *handshaker) SessionID() string                               { return "" }

func (h *handshaker) Close() error {
	h.once.Do(func() { close(h.closed) })
	return nil
}

func (h *handshaker) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case reply := <-h.replies:
		return reply, nil
	case <-h.closed:
		return nil, io.EOF
	}
}

func (h *handshaker) Write(ctx context.Context, message jsonrpc.Message) error {
	m, err := wire.FromSDK(message)
	if err != nil || h.err != nil {
		return cmp.Or(err, h.err)
	}
	var reply *wire.Message
	switch m.Method {
	case "server/discover":
		reply, h.err = h.discover(ctx)
	case "initialize":
		reply, h.err = h.initialize(ctx, m.Params)
	case "notifications/initialized":
		h.err = h.conn.link.post(ctx, m)
	}
	if reply == nil {
		return h.err
	}
	h.result, reply.ID = reply.Fields, m.ID
	converted, err := wire.ToSDK(reply)
	h.replies <- converted
	return err
}

// discover probes for the modern revision. Whatever a legacy server may do with the probe becomes an error reply, on which the SDK falls back.
func (h *handshaker) discover(ctx context.Context) (*wire.Message, error) {
	c := h.conn
	c.version.Store(new(wire.Modern))
	wait := min(maxProbeWait, c.options.Timeout/3)
	if _, probing := c.link.(*streamableLink); !probing || c.options.patient || c.target.Launch.ProtocolVersion != "" {
		wait = 0
	}
	reply, err := c.roundTrip(ctx, "server/discover", nil, nil, nil, wait)
	if err != nil && c.Err() == nil && ctx.Err() == nil && !NeedsLogin(err) {
		h.probeTimedOut = FateOf(err) == TimedOut
		return wire.Failure(wire.CodeMethodNotFound, err.Error()), nil
	}
	return reply, err
}

func (h *handshaker) initialize(ctx context.Context, params wire.Object) (*wire.Message, error) {
	c := h.conn
	c.version.Store(new(""))
	capabilities, _ := wire.ParseObject(jsontext.Value(anyAgent))
	if owner := c.options.Owner; owner != nil {
		capabilities = owner.Capabilities
	}
	reply, err := c.request(ctx, "initialize", params.With("capabilities", c.advertise(capabilities)))
	if declined, ok := errors.AsType[*wire.Error](err); ok {
		return nil, &handshakeDeclined{declined, h.probeTimedOut}
	} else if err != nil {
		return nil, err
	}
	c.version.Store(new(reply.Fields.Text("protocolVersion")))
	return reply, nil
}
