package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// maxDiscoverWait bounds the wait for a legacy server that ignores server/discover.
	maxDiscoverWait = 5 * time.Second
	// sharedCapabilities are what a legacy server is told before any agent is known.
	// Each of the server's requests is later checked against the agent that gets it.
	sharedCapabilities = `{"elicitation":{"form":{},"url":{}},"sampling":{},"roots":{"listChanged":true}}`
)

// legacyVersions are the revisions with a handshake that we speak, newest first.
// The last was never published, but early servers name it and the TypeScript SDK accepts it.
var legacyVersions = []string{wire.LastLegacy, "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"}

// errLegacyServer means that a server's answer to server/discover does not offer the modern revision.
var errLegacyServer = errors.New("the server does not offer MCP " + wire.Modern)

// errAskAgain means that a server has refused the modern revision, and yet lists it among those that it supports.
// The protocol has a client try again with a revision from that list.
var errAskAgain = errors.New("the server refuses MCP " + wire.Modern + ", although it lists that revision")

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

// olderVersion returns the newest revision before LastLegacy that the refusal lists, or "".
// Servers put that list under various keys of the error's data.
func (e *handshakeDeclinedError) olderVersion() string {
	for _, version := range legacyVersions[1:] {
		if bytes.Contains(e.reply.Data, []byte(version)) {
			return version
		}
	}
	return ""
}

// handshake agrees on a revision, starting from the preferred one. It reads only what it needs of the reply,
// so that a flaw in the rest does no harm. It returns a catalog that has no lists yet.
func (c *Conn) handshake(ctx context.Context, preferredVersion string) (*Catalog, error) {
	result, err := c.negotiate(ctx, preferredVersion)
	if err != nil {
		return nil, err
	}
	version := c.protocolVersion()
	if pinned := c.target.Launch.ProtocolVersion; pinned != "" && pinned != version {
		return nil, fmt.Errorf("the server speaks MCP %s, not %s; change or remove protocolVersion", version, pinned)
	}
	info := result.Get("serverInfo")
	if info == nil {
		info = result.Object("_meta").Get(wire.MetaServerInfo)
	}
	catalog := &Catalog{
		ProtocolVersion: version,
		Info:            info,
		Instructions:    result.Text("instructions"),
		Capabilities:    result.Object("capabilities").JSON(),
		Sessions:        c.hasSession(),
	}
	c.offersTasks.Store(catalog.offersTasks())
	return catalog, nil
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

// negotiate sets the connection's revision, and returns the result in which the server describes itself.
// A legacy server may mishandle server/discover in many ways, and all of them lead on to initialize.
func (c *Conn) negotiate(ctx context.Context, preferredVersion string) (wire.Object, error) {
	if !wire.IsModern(preferredVersion) {
		return c.initialize(ctx, preferredVersion)
	}
	result, discoverErr := c.discover(ctx)
	if errors.Is(discoverErr, errAskAgain) {
		result, discoverErr = c.discover(ctx)
	}
	canFallBack := c.Err() == nil && ctx.Err() == nil && !NeedsLogin(discoverErr)
	if discoverErr == nil || !canFallBack {
		return result, discoverErr
	}
	result, err := c.initialize(ctx, wire.LastLegacy)
	if declined, ok := errors.AsType[*handshakeDeclinedError](err); ok {
		// The server may be a modern one after all, which had a reason to turn the probe away.
		if Refused(discoverErr) || isThrottled(discoverErr) {
			return nil, discoverErr
		}
		declined.discoverTimedOut = FateOf(discoverErr) == TimedOut
	}
	return result, err
}

// discover probes for the modern revision.
func (c *Conn) discover(ctx context.Context) (wire.Object, error) {
	c.setProtocolVersion(wire.Modern)
	reply, err := c.roundTrip(ctx, "server/discover", nil, nil, c.discoverTimeout())
	if err != nil {
		return nil, err
	}
	refusal := reply.Error
	if refusal != nil && refusal.Code == wire.CodeUnsupportedVersion {
		data, _ := wire.ParseObject(refusal.Data)
		if slices.ContainsFunc(data.Array("supported"), isModern) {
			return nil, errAskAgain
		}
	}
	if !slices.ContainsFunc(reply.Fields.Array("supportedVersions"), isModern) {
		return nil, errLegacyServer
	}
	return reply.Fields, nil
}

func isModern(version jsontext.Value) bool { return wire.Unquote(version) == wire.Modern }

// discoverTimeout returns how long to wait for server/discover before the server is taken for a legacy one.
// It is zero, for no limit, unless the modern revision is only a first guess.
func (c *Conn) discoverTimeout() time.Duration {
	_, streamable := c.link.(*streamableLink)
	guessing := streamable && !c.options.waitForDiscover && c.target.Launch.ProtocolVersion == ""
	if !guessing {
		return 0
	}
	return min(maxDiscoverWait, c.options.Timeout/3)
}

// initialize makes the legacy handshake, in which it offers one revision.
func (c *Conn) initialize(ctx context.Context, offered string) (wire.Object, error) {
	c.setProtocolVersion("")
	capabilities, _ := wire.ParseObject(jsontext.Value(sharedCapabilities))
	if owner := c.options.Owner; owner != nil {
		capabilities = owner.Capabilities
	}
	params := wire.Object{}.
		With("protocolVersion", wire.Quote(offered)).
		With("capabilities", c.advertisedCapabilities(capabilities)).
		With("clientInfo", c.clientInfo())
	reply, err := c.request(ctx, "initialize", params)
	if err != nil {
		return nil, asDeclined(err)
	}
	version := reply.Fields.Text("protocolVersion")
	if version != wire.Modern && !slices.Contains(legacyVersions, version) {
		return nil, fmt.Errorf("the server speaks MCP %.40q, which is unknown; try setting protocolVersion", version)
	}
	c.setProtocolVersion(version)

	err = c.link.post(ctx, &wire.Message{Method: "notifications/initialized"})
	// Some servers answer every notification with an HTTP error, and work all the same.
	tolerable := statusOf(err) != 0 && c.Err() == nil && !isThrottled(err)
	if err != nil && !tolerable {
		return nil, err
	}
	return reply.Fields, nil
}

// asDeclined turns the failure of initialize into a *handshakeDeclinedError if it is the server's refusal.
// Over HTTP, a refusal may come as a 400 whose JSON-RPC error has no id.
func asDeclined(err error) error {
	if reply, ok := errors.AsType[*wire.Error](err); ok {
		return &handshakeDeclinedError{reply: reply}
	}
	status, ok := errors.AsType[*StatusError](err)
	if ok && status.Code == http.StatusBadRequest && status.reply != nil {
		return &handshakeDeclinedError{reply: status.reply}
	}
	return err
}
