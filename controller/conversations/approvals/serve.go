package approvals

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/conversations/internal/hub"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// Serve returns a Broker whose calls the hub's clients see and answer as plugin approvals.
func Serve(h *hub.Hub) *Broker {
	plugin, exec := gatewayproto.PluginApproval, gatewayproto.ExecApproval
	b := New(announcer{
		requested: hub.Declare[gatewayproto.Approval](h, hub.Topic{Event: plugin.RequestedEvent(), Scope: auth.Approvals}),
		resolved:  hub.Declare[gatewayproto.Resolution](h, hub.Topic{Event: plugin.ResolvedEvent(), Scope: auth.Approvals}),
	})
	hub.Handle(h, plugin.ListMethod(), auth.Approvals, func(context.Context, hub.Peer, struct{}) (all []gatewayproto.Approval, _ error) {
		for _, pending := range b.Pending() {
			all = append(all, pending.approval())
		}
		return all, nil
	})
	hub.Handle(h, plugin.ResolveMethod(), auth.Approvals, func(_ context.Context, peer hub.Peer, params gatewayproto.ResolveParams) (jsontext.Value, error) {
		if err := b.Resolve(params.ID, params.Decision, peer.Principal+" ("+peer.Name+")"); err != nil {
			return nil, gatewayproto.Invalid("", err.Error())
		}
		return jsontext.Value(`{"ok":true}`), nil
	})
	hub.Handle(h, exec.ResolveMethod(), auth.Approvals, func(context.Context, hub.Peer, gatewayproto.ResolveParams) (struct{}, error) {
		return struct{}{}, gatewayproto.Invalid("", "the approval is unknown: this gateway raises only approvals of the kind plugin")
	})
	return b
}

func (p Pending) approval() gatewayproto.Approval {
	return gatewayproto.Approval{ID: p.ID, Request: wire.Encode(p.Request), CreatedAtMs: p.CreatedAt.UnixMilli(), ExpiresAtMs: p.ExpiresAt.UnixMilli()}
}

type announcer struct {
	requested func(gatewayproto.Approval)
	resolved  func(gatewayproto.Resolution)
}

func (a announcer) Requested(p Pending) { a.requested(p.approval()) }

func (a announcer) Resolved(p Pending, decision gatewayproto.Decision, by string) {
	a.resolved(gatewayproto.Resolution{ID: p.ID, Decision: decision, ResolvedBy: by, TS: time.Now().UnixMilli(), Request: wire.Encode(p.Request)})
}
