package conversations

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/runtime/bounded"
)

const (
	// MaxOpenApprovals bounds the approvals that are remembered. The oldest go first.
	MaxOpenApprovals = 1000
	// approvalLife is how long an approval counts as open if it names no expiry.
	approvalLife = 30 * time.Minute
)

// approval is an open approval, as permissions_list_open returns it.
type approval struct {
	Kind gatewayproto.ApprovalKind `json:"kind"`
	gatewayproto.Approval
	expiresAt time.Time
}

// approvalEvent is the request or resolution of an approval, as the agent reads it from the queue.
type approvalEvent struct {
	Raw jsontext.Value `json:"raw"`
}

// openApprovals tracks the approvals that have neither been resolved nor expired, and queues their events.
type openApprovals struct {
	events *queue

	// mu guards the fields below. It is held while an event is queued, so that an approval's events stay in order.
	mu   sync.Mutex
	open []approval
	// seenDuringResync holds the ids of the events that have arrived while resync waits for its list.
	// It is nil at other times.
	seenDuringResync map[string]bool
}

// list returns the open approvals, oldest first.
func (o *openApprovals) list() []approval {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	o.open = slices.DeleteFunc(o.open, func(a approval) bool { return !now.Before(a.expiresAt) })
	return slices.SortedStableFunc(slices.Values(o.open), func(a, b approval) int {
		return cmp.Compare(a.CreatedAtMs, b.CreatedAtMs)
	})
}

// onRequested handles the Gateway's event for a new approval.
func (o *openApprovals) onRequested(kind gatewayproto.ApprovalKind, payload jsontext.Value) error {
	requested, err := gatewayproto.Decode[gatewayproto.Approval](payload)
	if err != nil || requested.ID == "" {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.markSeen(requested.ID)
	o.announce(kind, requested, payload)
	return nil
}

// onResolved handles the Gateway's event for an approval that has ended.
func (o *openApprovals) onResolved(kind gatewayproto.ApprovalKind, payload jsontext.Value) error {
	resolved, err := gatewayproto.Decode[gatewayproto.Approval](payload)
	if err != nil || resolved.ID == "" {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.markSeen(resolved.ID)
	o.open = slices.DeleteFunc(o.open, func(a approval) bool { return a.Kind == kind && a.ID == resolved.ID })
	push(o.events, string(kind)+"_approval_resolved", "", approvalEvent{Raw: payload})
	return nil
}

// resync learns which approvals of a kind were raised or resolved while there was no connection.
// An event that arrives before the Gateway's list may be newer than the list, so the event wins.
func (o *openApprovals) resync(ctx context.Context, client *gatewayproto.Client, kind gatewayproto.ApprovalKind) error {
	seen := map[string]bool{}
	o.mu.Lock()
	o.seenDuringResync = seen
	o.mu.Unlock()

	listed, err := gatewayproto.Call[[]jsontext.Value](ctx, client, kind.ListMethod(), struct{}{})

	o.mu.Lock()
	defer o.mu.Unlock()
	o.seenDuringResync = nil
	if err != nil {
		return err
	}
	for _, payload := range listed {
		pending, err := gatewayproto.Decode[gatewayproto.Approval](payload)
		if err != nil || pending.ID == "" || seen[pending.ID] {
			continue
		}
		seen[pending.ID] = true
		o.announce(kind, pending, payload)
	}
	// An approval that neither the list nor an event has named was resolved during the outage.
	o.open = slices.DeleteFunc(o.open, func(a approval) bool { return a.Kind == kind && !seen[a.ID] })
	return nil
}

// markSeen tells a resync in progress about an event. The caller holds mu.
func (o *openApprovals) markSeen(id string) {
	if o.seenDuringResync != nil {
		o.seenDuringResync[id] = true
	}
}

// announce adds an approval and queues its event, unless it is already open. The caller holds mu.
func (o *openApprovals) announce(
	kind gatewayproto.ApprovalKind, requested gatewayproto.Approval, payload jsontext.Value,
) {
	if added := o.add(kind, requested); added {
		push(o.events, string(kind)+"_approval_requested", "", approvalEvent{Raw: payload})
	}
}

// add remembers an approval, and reports whether it is new. The caller holds mu.
func (o *openApprovals) add(kind gatewayproto.ApprovalKind, requested gatewayproto.Approval) bool {
	if slices.ContainsFunc(o.open, func(a approval) bool { return a.Kind == kind && a.ID == requested.ID }) {
		return false
	}
	added := approval{
		Kind:      kind,
		Approval:  requested,
		expiresAt: time.Now().Add(approvalLife),
	}
	if requested.ExpiresAtMs != 0 {
		added.expiresAt = time.UnixMilli(requested.ExpiresAtMs)
	}
	o.open = bounded.Append(o.open, added, MaxOpenApprovals)
	return true
}
