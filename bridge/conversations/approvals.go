package conversations

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
)

const (
	// MaxOpenApprovals bounds the approvals that are remembered. The oldest go first.
	MaxOpenApprovals = 1000
	// approvalLife is how long one that names no expiry counts as open.
	approvalLife = 30 * time.Minute
)

type approval struct {
	Kind gatewayproto.ApprovalKind `json:"kind"`
	gatewayproto.Approval
	expires time.Time
}

type approvalEvent struct {
	Raw jsontext.Value `json:"raw"`
}

// openApprovals holds the approvals that have been neither resolved nor left to expire.
type openApprovals struct {
	// mu guards the fields below, and keeps the events of one approval in order.
	mu   sync.Mutex
	open []approval
	// heard is set while a list is on its way, to the ids that events have spoken of since.
	heard map[string]bool
}

func (o *openApprovals) list() []approval {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.open = slices.DeleteFunc(o.open, func(a approval) bool { return !time.Now().Before(a.expires) })
	return slices.SortedStableFunc(slices.Values(o.open), func(a, b approval) int { return cmp.Compare(a.CreatedAtMs, b.CreatedAtMs) })
}

// add reports whether the approval is new. The caller holds mu.
func (o *openApprovals) add(kind gatewayproto.ApprovalKind, given gatewayproto.Approval) bool {
	if slices.ContainsFunc(o.open, func(a approval) bool { return a.Kind == kind && a.ID == given.ID }) {
		return false
	}
	expires := time.Now().Add(approvalLife)
	if given.ExpiresAtMs != 0 {
		expires = time.UnixMilli(given.ExpiresAtMs)
	}
	o.open = append(o.open, approval{kind, given, expires})
	o.open = slices.Delete(o.open, 0, max(0, len(o.open)-MaxOpenApprovals))
	return true
}

func (b *Bridge) onApprovalRequested(kind gatewayproto.ApprovalKind, payload jsontext.Value) error {
	return b.onApproval(payload, func(given gatewayproto.Approval) { b.announce(kind, given, payload) })
}

func (b *Bridge) onApprovalResolved(kind gatewayproto.ApprovalKind, payload jsontext.Value) error {
	return b.onApproval(payload, func(given gatewayproto.Approval) {
		b.approvals.open = slices.DeleteFunc(b.approvals.open, func(a approval) bool { return a.Kind == kind && a.ID == given.ID })
		push(b.events, string(kind)+"_approval_resolved", "", approvalEvent{payload})
	})
}

func (b *Bridge) onApproval(payload jsontext.Value, apply func(gatewayproto.Approval)) error {
	given, err := gatewayproto.Decode[gatewayproto.Approval](payload)
	if err != nil || given.ID == "" {
		return err
	}
	b.approvals.mu.Lock()
	defer b.approvals.mu.Unlock()
	if b.approvals.heard != nil {
		b.approvals.heard[given.ID] = true
	}
	apply(given)
	return nil
}

// announce queues an approval unless it is already known. The caller holds approvals.mu.
func (b *Bridge) announce(kind gatewayproto.ApprovalKind, given gatewayproto.Approval, payload jsontext.Value) {
	if b.approvals.add(kind, given) {
		push(b.events, string(kind)+"_approval_requested", "", approvalEvent{payload})
	}
}

// catchUp learns of the approvals that were raised or resolved while there was no connection.
// An event that overtakes the list is newer than it, and wins.
func (b *Bridge) catchUp(ctx context.Context, client *gatewayproto.Client, kind gatewayproto.ApprovalKind) {
	o, heard := b.approvals, map[string]bool{}
	o.mu.Lock()
	o.heard = heard
	o.mu.Unlock()
	listed, err := gatewayproto.Call[[]jsontext.Value](ctx, client, kind.ListMethod(), struct{}{})
	o.mu.Lock()
	defer o.mu.Unlock()
	o.heard = nil
	if err != nil {
		b.opts.Log.V(1).Info("only new approvals will be seen", "kind", kind, "reason", err.Error())
		return
	}
	for _, payload := range listed {
		if given, err := gatewayproto.Decode[gatewayproto.Approval](payload); err == nil && given.ID != "" && !heard[given.ID] {
			heard[given.ID] = true
			b.announce(kind, given, payload)
		}
	}
	o.open = slices.DeleteFunc(o.open, func(a approval) bool { return a.Kind == kind && !heard[a.ID] })
}
