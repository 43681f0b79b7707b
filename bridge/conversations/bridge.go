// Package conversations implements "mcp serve". It is an MCP server on stdio that gives one agent
// access to a Gateway's conversations, to their events, and to the approvals that wait for an answer.
package conversations

import (
	"cmp"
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
	// Endpoint is called before each attempt to connect, so that a changed address or secret needs no restart.
	Endpoint func(context.Context) (gatewayproto.Endpoint, error)
	// Device is the identity by which the Gateway recognizes this client.
	Device gatewayproto.Device
	// Claude turns on Claude's channel capabilities and notifications.
	Claude bool
	// AllApprovals asks for the admin scope, without which OpenClaw hides the approvals that its agent raises.
	AllApprovals bool
	Version      string
	Log          logr.Logger
}

// Bridge connects one agent to one Gateway. Connect and Serve must both run, each as a controller of its own.
type Bridge struct {
	opts      Options
	link      *link
	agent     *agentConn
	events    *queue
	approvals *openApprovals
	prompts   *prompts
}

// New returns a Bridge. It neither reads its input nor dials.
func New(opts Options) *Bridge {
	events := new(queue)
	b := &Bridge{
		opts:      opts,
		events:    events,
		approvals: &openApprovals{events: events},
		prompts:   new(prompts),
	}
	b.agent = newAgentConn(opts.In, opts.Out, b.onNotification)

	scopes := []string{gatewayproto.ScopeRead, gatewayproto.ScopeWrite, gatewayproto.ScopeApprovals}
	if opts.AllApprovals {
		scopes = append(scopes, gatewayproto.ScopeAdmin)
	}
	b.link = &link{
		log:          opts.Log,
		findEndpoint: opts.Endpoint,
		dialOptions: gatewayproto.DialOptions{
			Device:  opts.Device,
			Name:    "OpenClaw MCP",
			Version: opts.Version,
			Scopes:  scopes,
			OnEvent: b.onEvent,
		},
		prepare:   b.subscribe,
		attempted: make(chan struct{}),
	}
	return b
}

// Connect keeps one connection to the Gateway until ctx ends.
func (b *Bridge) Connect(ctx context.Context) error {
	b.link.run(ctx)
	return nil
}

// Serve answers the agent until the agent closes its input, or ctx ends.
func (b *Bridge) Serve(ctx context.Context) error {
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
	if b.opts.Claude {
		capabilities.Experimental = map[string]any{
			claudeChannel:           struct{}{},
			claudeChannelPermission: struct{}{},
		}
	}
	server := mcp.NewServer(
		&mcp.Implementation{Name: "openclaw", Version: b.opts.Version},
		&mcp.ServerOptions{Capabilities: capabilities},
	)
	b.addTools(server)
	return b.agent.serve(ctx, server)
}

// subscribe asks a new connection for message events, and brings the open approvals up to date.
func (b *Bridge) subscribe(ctx context.Context, client *gatewayproto.Client) error {
	if _, err := gatewayproto.Call[jsontext.Value](ctx, client, gatewayproto.MethodSubscribe, struct{}{}); err != nil {
		return err
	}
	for _, kind := range gatewayproto.ApprovalKinds() {
		if !client.Offers(kind.ListMethod()) {
			continue
		}
		if err := b.approvals.resync(ctx, client, kind); err != nil {
			b.opts.Log.V(1).Info("only new approvals will be seen", "kind", kind, "reason", err.Error())
		}
	}
	return nil
}

// onEvent is called with each of the Gateway's events, in order.
func (b *Bridge) onEvent(name string, payload jsontext.Value) {
	if err := b.dispatchEvent(name, payload); err != nil {
		b.opts.Log.Error(err, "ignored an event that is not understood", "event", name)
	}
}

func (b *Bridge) dispatchEvent(name string, payload jsontext.Value) error {
	if name == gatewayproto.EventMessage {
		return b.onMessage(payload)
	}
	for _, kind := range gatewayproto.ApprovalKinds() {
		switch name {
		case kind.RequestedEvent():
			return b.approvals.onRequested(kind, payload)
		case kind.ResolvedEvent():
			return b.approvals.onResolved(kind, payload)
		}
	}
	return nil
}

// messageEvent is a message as the agent reads it from the queue.
type messageEvent struct {
	SessionKey string `json:"sessionKey"`
	// Conversation is nil if the session has no route for a reply.
	Conversation *conversation `json:"conversation,omitzero"`
	MessageID    string        `json:"messageId,omitempty"`
	MessageSeq   int64         `json:"messageSeq,omitzero"`
	Role         string        `json:"role,omitempty"`
	Text         string        `json:"text,omitempty"`
	// Raw is the Gateway's event as it arrived.
	Raw jsontext.Value `json:"raw"`
}

// onMessage queues a new message for the agent, unless it is an owner's answer to a permission request.
func (b *Bridge) onMessage(payload jsontext.Value) error {
	event, err := gatewayproto.Decode[gatewayproto.MessageEvent](payload)
	if err != nil || event.SessionKey == "" {
		return err
	}
	content := parseMessage(event.Message)
	fromUser := content.role == "user"
	if fromUser && event.SenderIsOwner {
		if relayed := b.relayPermissionAnswer(content.text); relayed {
			return nil
		}
	}

	queued := messageEvent{
		SessionKey: event.SessionKey,
		MessageID:  cmp.Or(event.MessageID, content.id),
		MessageSeq: event.MessageSeq,
		Role:       content.role,
		Text:       content.text,
		Raw:        payload,
	}
	row := gatewayproto.Row{Key: event.SessionKey, LastRoute: event.LastRoute}
	if found, routed := conversationOf(row); routed {
		queued.Conversation = &found
	}
	push(b.events, "message", event.SessionKey, queued)
	if fromUser && queued.Conversation != nil {
		b.forwardToClaude(queued)
	}
	return nil
}
