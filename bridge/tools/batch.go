package tools

import (
	"context"
	"fmt"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// MaxBatch bounds the messages of one JSON-RPC batch.
const MaxBatch = 256

// respondToBatch answers the requests of a batch side by side. It returns nil if the batch holds none.
func (s *session) respondToBatch(ctx context.Context, frame wire.Frame, out sink) *wire.Message {
	items, err := wire.ParseArray(frame.Bytes)
	if err != nil {
		return errorResponse(nil, wire.CodeParseError, err.Error())
	}
	if len(items) == 0 || len(items) > MaxBatch {
		return errorResponse(nil, wire.CodeInvalidRequest, fmt.Sprintf("a batch holds from 1 to %d messages", MaxBatch))
	}
	responses := make([]*wire.Message, len(items))
	var answering sync.WaitGroup
	for i, item := range items {
		m, err := wire.Parse(wire.Frame{Bytes: item})
		if err != nil {
			responses[i] = malformed(m, err)
			continue
		}
		if !m.IsRequest() {
			s.receive(m)
			continue
		}
		ctx, finish, refusal := s.admit(ctx, m)
		if refusal != nil {
			responses[i] = refusal
			continue
		}
		answering.Go(func() {
			defer finish()
			responses[i] = s.respond(ctx, m, out)
		})
	}
	answering.Wait()
	return wire.Batch(responses)
}
