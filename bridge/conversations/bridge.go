// Package conversations is "mcp serve": an MCP server, owned by one agent, that
// shows it a Gateway's routed conversations, their events and the open approvals.
package conversations

import (
	"context"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-logr/logr"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
)

// Options configures a Bridge.
type Options struct {
	// In and Out carry MCP, and nothing else.
	In  io.Reader
	Out io.Writer
	// Endpoint is asked before each attempt to connect, so that a changed address or secret needs no restart.
	Endpoint func(context.Context) (gatewayproto.Endpoint, error)
	Device   gatewayproto.Device
	// Claude turns on Claude's channel capabilities and notifications.
	Claude bool
	// AllApprovals asks for the admin scope, without which OpenClaw hides the approvals that its agent raises.
	AllApprovals bool
	Version      string
	Log          logr.Logger
}

// Bridge is two controllers, Connect and Serve, and the state between them.
type Bridge struct {
	opts      Options
	link      *link
	agent     *stdio
	events    *queue
	approvals *openApprovals
	prompts   *prompts
}

// New returns a Bridge that has yet to read or dial anything.
func New(opts Options) *Bridge {
	b := &Bridge{opts: opts, events: newQueue(), approvals: new(openApprovals), prompts: new(prompts)}
	b.agent = newStdio(opts.In, opts.Out, b.onNotification)
	scopes := []string{gatewayproto.ScopeRead, gatewayproto.ScopeWrite, gatewayproto.ScopeApprovals}
	if opts.AllApprovals {
		scopes = append(scopes, gatewayproto.ScopeAdmin)
	}
	b.link = &link{
		log: opts.Log, endpoint: opts.Endpoint, prepare: b.subscribe, tried: make(chan struct{}),
		dial: gatewayproto.DialOptions{Device: opts.Device, Name: "OpenClaw MCP", Version: opts.Version, Scopes: scopes, OnEvent: b.onEvent},
	}
	return b
}

// Connect keeps one connection to the Gateway until ctx ends.
func (b *Bridge) Connect(ctx context.Context) error {
	b.link.run(ctx)
	return nil
}

// Serve answers the agent until it closes its end, or ctx ends.
func (b *Bridge) Serve(ctx context.Context) error {
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
	if b.opts.Claude {
		capabilities.Experimental = map[string]any{claudeChannel: struct{}{}, claudeChannel + "/permission": struct{}{}}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "openclaw", Version: b.opts.Version}, &mcp.ServerOptions{Capabilities: capabilities})
	b.addTools(server)
	return b.agent.serve(ctx, server)
}

// subscribe readies a new connection.
func (b *Bridge) subscribe(ctx context.Context, client *gatewayproto.Client) error {
	if _, err := gatewayproto.Call[jsontext.Value](ctx, client, gatewayproto.MethodSubscribe, struct{}{}); err != nil {
		return err
	}
	for _, kind := range gatewayproto.ApprovalKinds() {
		if client.Offers(kind.ListMethod()) {
			b.catchUp(ctx, client, kind)
		}
	}
	return nil
}

// onEvent takes the Gateway's events, in order.
func (b *Bridge) onEvent(name string, payload jsontext.Value) {
	var err error
	if name == gatewayproto.EventMessage {
		err = b.onMessage(payload)
	}
	for _, kind := range gatewayproto.ApprovalKinds() {
		switch name {
		case kind.RequestedEvent():
			err = b.onApprovalRequested(kind, payload)
		case kind.ResolvedEvent():
			err = b.onApprovalResolved(kind, payload)
		}
	}
	if err != nil {
		b.opts.Log.Error(err, "ignored an event that is not understood", "event", name)
	}
}

func (b *Bridge) onMessage(payload jsontext.Value) error {
	event, err := gatewayproto.Decode[gatewayproto.MessageEvent](payload)
	if err != nil || event.SessionKey == "" {
		return err
	}
	content := parseMessage(event.Message)
	if event.MessageID == "" {
		event.MessageID = content.id
	}
	fromUser := content.role == "user"
	if fromUser && event.SenderIsOwner && b.relayVerdict(content.text) {
		return nil
	}
	queued := messageEvent{
		SessionKey: event.SessionKey, MessageID: event.MessageID, MessageSeq: event.MessageSeq,
		Role: content.role, Text: content.text, Raw: payload,
	}
	if routed, ok := conversationOf(gatewayproto.Row{Key: event.SessionKey, LastRoute: event.LastRoute}); ok {
		queued.Conversation = &routed
	}
	push(b.events, "message", event.SessionKey, queued)
	if fromUser && queued.Conversation != nil {
		b.forward(queued)
	}
	return nil
}

type messageEvent struct {
	SessionKey   string         `json:"sessionKey"`
	Conversation *conversation  `json:"conversation,omitzero"`
	MessageID    string         `json:"messageId,omitempty"`
	MessageSeq   int64          `json:"messageSeq,omitzero"`
	Role         string         `json:"role,omitempty"`
	Text         string         `json:"text,omitempty"`
	Raw          jsontext.Value `json:"raw"`
}
