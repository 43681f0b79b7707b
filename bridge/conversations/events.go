package conversations

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
)

type eventsInput struct {
	After      int64  `json:"after_cursor"`
	SessionKey string `json:"session_key"`
	Limit      int    `json:"limit"`
	TimeoutMs  int    `json:"timeout_ms"`
}

// pollEvents serves what is queued even with no connection, but does not pass an outage off as a quiet spell.
func (b *Bridge) pollEvents(ctx context.Context, in eventsInput) (*mcp.CallToolResult, error) {
	read := b.events.read(in.After, strings.TrimSpace(in.SessionKey), in.Limit)
	if len(read.Events) == 0 && read.Gap == nil {
		if _, err := b.link.client(ctx); err != nil {
			return nil, err
		}
	}
	return answer(count("events", read.Events), read), nil
}

type waitResult struct {
	Event jsontext.Value `json:"event"`
	Gap   *gap           `json:"gap,omitzero"`
}

// waitForEvent waits through an outage, and reports one that is still going on when its time is up.
func (b *Bridge) waitForEvent(ctx context.Context, in eventsInput) (*mcp.CallToolResult, error) {
	timeout := time.NewTimer(time.Duration(in.TimeoutMs) * time.Millisecond)
	defer timeout.Stop()
	for after := in.After; ; {
		read := b.events.read(after, strings.TrimSpace(in.SessionKey), 1)
		switch {
		case len(read.Events) > 0:
			return answer(fmt.Sprintf("event %d", read.Next), waitResult{read.Events[0], read.Gap}), nil
		case read.Gap != nil && after <= read.newest:
			return answer(fmt.Sprintf("event gap before %d", read.Gap.Oldest), waitResult{Gap: read.Gap}), nil
		}
		after = max(after, read.newest)
		select {
		case <-read.changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-b.agent.left:
			return nil, errors.New("the wait ended, since stdin was closed")
		case <-timeout.C:
			if state := b.link.state.Load(); state != nil && state.err != nil {
				return nil, state.err
			}
			return answer("timeout", waitResult{Gap: read.Gap}), nil
		}
	}
}

func (b *Bridge) listApprovals(ctx context.Context, _ struct{}) (*mcp.CallToolResult, error) {
	if _, err := b.link.client(ctx); err != nil {
		return nil, err
	}
	open := b.approvals.list()
	return answer(count("approvals", open), struct {
		Approvals []approval `json:"approvals"`
	}{open}), nil
}

type respondInput struct {
	Kind gatewayproto.ApprovalKind `json:"kind"`
	gatewayproto.ResolveParams
}

func (b *Bridge) respond(ctx context.Context, in respondInput) (*mcp.CallToolResult, error) {
	result, err := call[jsontext.Value](ctx, b.link, in.Kind.ResolveMethod(), in.ResolveParams)
	if err != nil {
		return nil, err
	}
	return answer("approval resolved", gatewayResult{result}), nil
}
