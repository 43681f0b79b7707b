package tools

import (
	"context"

	"github.com/openclaw-go/openclaw-mcp/runtime/budget"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func isLarge(response *wire.Message) bool { return len(response.Result) > budget.LargeResult }

// deliverLarge calls write with a large response as soon as the agent's share of the memory budget allows it.
// If the agent reads so slowly that the response must be dropped, write gets an error response in its place.
func (s *session) deliverLarge(ctx context.Context, response *wire.Message, write func(*wire.Message)) {
	reader := s.Caller.Principal
	if !s.isTransient() {
		reader = s.presence.Key()
	}
	done, err := budget.Process.Deliver(ctx, reader, response.Footprint(), s.isAlone)
	if err != nil {
		refusal := errorResponse(response.ID, wire.CodeInternalError, err.Error())
		response.Release()
		write(refusal)
		return
	}
	defer done()
	write(response)
}

// isAlone reports whether all the calls that servers are working on are this session's.
func (s *session) isAlone() bool { return s.bridge.Pool.Calls() <= int(s.calls.Load()) }
