package upstream

import (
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
	// maxDiscoverWait bounds the wait for a legacy server that ignores server/discover.
	maxDiscoverWait = 5 * time.Second
	// sharedCapabilities are what a legacy server is told before any agent is known.
	// Each of the server's requests is later checked against the agent that gets it.
	sharedCapabilities = `{"elicitation":{"form":{},"url":{}},"sampling":{},"roots":{"listChanged":true}}`
)

// handshakeDeclinedError is a JSON-RPC error in reply to initialize.
// A server that speaks only the modern revision answers in this way.
type handshakeDeclinedError struct {
	reply *wire.Error
	// discoverTimedOut says that the server was taken for a legacy one only because it was slow.
	discoverTimedOut bool
}

func (e *handshakeDeclinedError) Error() string {
	return "the server declined the handshake: " + e.reply.Error()
}

// handshake lets the SDK negotiate the revision, starting from the preferred one.
// It returns the server's description of itself, as a catalog that has no lists yet.
func (c *Conn) handshake(ctx context.Context, preferredVersion string) (*Catalog, error) {
	h := &handshaker{
		conn:    c,
		replies: make(chan jsonrpc.Message, 1),
		closed:  make(chan struct{}),
	}
	version, err := h.negotiate(ctx, preferredVersion)
	if err != nil {
		return nil, err
	}
	if pinned := c.target.Launch.ProtocolVersion; pinned != "" && pinned != version {
		return nil, fmt.Errorf("the server speaks MCP %s, not %s; change or remove protocolVersion", version, pinned)
	}
	c.setProtocolVersion(version)

	info := h.result.Get("serverInfo")
	if info == nil {
		info = h.result.Object("_meta").Get(wire.MetaServerInfo)
	}
	return &Catalog{
		ProtocolVersion: version,
		Info:            info,
		Instructions:    h.result.Text("instructions"),
		Capabilities:    h.result.Object("capabilities").JSON(),
		Sessions:        c.hasSession(),
	}, nil
}

// hasSession reports whether a remote server has given the connection a session. On HTTP+SSE, the stream is one.
func (c *Conn) hasSession() bool {
	switch link := c.link.(type) {
	case *streamableLink:
		return link.hasSession()
	case *sseLink:
		return true
	}
	return false
}

// handshaker is the mcp.Transport and mcp.Connection that the SDK sees during the handshake.
// It carries each of the SDK's messages over the Conn's link.
type handshaker struct {
	conn *Conn
	// replies carries the server's replies from Write to Read.
	replies   chan jsonrpc.Message
	closed    chan struct{}
	closeOnce sync.Once

	// result is the result of the last request, in the server's own bytes.
	result wire.Object
	// err is the failure of the last message. It is kept here because the SDK would lose its type.
	err error
	// discoverTimedOut is set if the server did not answer server/discover in time.
	discoverTimedOut bool
}

// negotiate runs the SDK's handshake, and returns the revision that was agreed.
func (h *handshaker) negotiate(ctx context.Context, preferredVersion string) (string, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: clientName, Version: h.conn.options.clientVersion}, nil)
	session, err := client.Connect(ctx, h, &mcp.ClientSessionOptions{ProtocolVersion: preferredVersion})
	if err == nil {
		defer session.Close() // This closes only the handshaker, not the link.
		return session.InitializeResult().ProtocolVersion, nil
	}
	_ = h.Close()
	switch {
	case h.err != nil:
		return "", h.err
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	default:
		return "", fmt.Errorf("handshake: %w", err)
	}
}

func (h *handshaker) Connect(context.Context) (mcp.Connection, error) { return h, nil }
func (h *handshaker) SessionID() string                               { return "" }

func (h *handshaker) Close() error {
	h.closeOnce.Do(func() { close(h.closed) })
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

// Write sends a message of the SDK to the server, and queues the reply for Read. After a failure it sends nothing.
func (h *handshaker) Write(ctx context.Context, message jsonrpc.Message) error {
	m, err := wire.FromSDK(message)
	if err != nil {
		return err
	}
	if h.err != nil {
		return h.err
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
	h.result = reply.Fields
	reply.ID = m.ID
	converted, err := wire.ToSDK(reply)
	h.replies <- converted
	return err
}

// discover probes for the modern revision. A legacy server may mishandle the probe in many ways.
// Each of them becomes an error reply, which makes the SDK fall back to initialize.
func (h *handshaker) discover(ctx context.Context) (*wire.Message, error) {
	c := h.conn
	c.setProtocolVersion(wire.Modern)
	reply, err := c.roundTrip(ctx, "server/discover", nil, nil, h.discoverTimeout())
	if err == nil {
		return reply, nil
	}
	canFallBack := c.Err() == nil && ctx.Err() == nil && !NeedsLogin(err)
	if !canFallBack {
		return nil, err
	}
	h.discoverTimedOut = FateOf(err) == TimedOut
	return wire.Failure(wire.CodeMethodNotFound, err.Error()), nil
}

// discoverTimeout returns how long to wait for server/discover before the server is taken for a legacy one.
// It is zero, for no limit, unless the modern revision is only a first guess.
func (h *handshaker) discoverTimeout() time.Duration {
	c := h.conn
	_, streamable := c.link.(*streamableLink)
	guessing := streamable && !c.options.waitForDiscover && c.target.Launch.ProtocolVersion == ""
	if !guessing {
		return 0
	}
	return min(maxDiscoverWait, c.options.Timeout/3)
}

// initialize makes the legacy handshake, with our capabilities in place of the SDK's.
func (h *handshaker) initialize(ctx context.Context, params wire.Object) (*wire.Message, error) {
	c := h.conn
	c.setProtocolVersion("")
	capabilities, _ := wire.ParseObject(jsontext.Value(sharedCapabilities))
	if owner := c.options.Owner; owner != nil {
		capabilities = owner.Capabilities
	}
	reply, err := c.request(ctx, "initialize", params.With("capabilities", c.advertisedCapabilities(capabilities)))
	if declined, ok := errors.AsType[*wire.Error](err); ok {
		return nil, &handshakeDeclinedError{reply: declined, discoverTimedOut: h.discoverTimedOut}
	}
	if err != nil {
		return nil, err
	}
	c.setProtocolVersion(reply.Fields.Text("protocolVersion"))
	return reply, nil
}
