package conversations

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// eventsInput is the input of events_poll and of events_wait.
type eventsInput struct {
	After      int64  `json:"after_cursor"`
	SessionKey string `json:"session_key"`
	Limit      int    `json:"limit"`
	TimeoutMs  int    `json:"timeout_ms"`
}

// pollEvents returns queued events even while there is no connection.
// With nothing to return it reports the outage, so that the agent does not conclude that nothing has happened.
func (b *Bridge) pollEvents(ctx context.Context, in eventsInput) (*mcp.CallToolResult, error) {
	result := b.events.read(in.After, strings.TrimSpace(in.SessionKey), in.Limit)
	if len(result.Events) == 0 && result.Gap == nil {
		if _, err := b.link.client(ctx); err != nil {
			return nil, err
		}
	}
	return toolResult(countSummary("events", result.Events), result), nil
}

type waitResult struct {
	Event jsontext.Value `json:"event"`
	Gap   *gap           `json:"gap,omitzero"`
}

// waitForEvent keeps waiting during an outage, and reports the outage only if it lasts until the timeout.
func (b *Bridge) waitForEvent(ctx context.Context, in eventsInput) (*mcp.CallToolResult, error) {
	timeout := time.NewTimer(time.Duration(in.TimeoutMs) * time.Millisecond)
	defer timeout.Stop()
	sessionKey := strings.TrimSpace(in.SessionKey)
	after := in.After
	for {
		pushed := b.events.pushed.Next()
		found := b.events.read(after, sessionKey, 1)
		result := waitResult{Gap: found.Gap}
		if len(found.Events) > 0 {
			result.Event = found.Events[0]
			return toolResult(fmt.Sprintf("event %d", found.Next), result), nil
		}
		// Lost events are reported at once. A cursor that the queue has not reached yet is waited for.
		if found.Gap != nil && after <= found.newest {
			return toolResult(fmt.Sprintf("event gap before %d", found.Gap.Oldest), result), nil
		}
		// The events so far belong to other sessions, so it is no gap if they are dropped during the wait.
		after = max(after, found.newest)

		select {
		case <-pushed:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-b.agent.inputClosed:
			return nil, errors.New("the wait ended, since stdin was closed")
		case <-timeout.C:
			if err := b.link.outage(); err != nil {
				return nil, err
			}
			return toolResult("timeout", result), nil
		}
	}
}
