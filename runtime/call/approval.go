package call

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/bounded"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxResumable bounds the approved calls that wait for a modern agent to come back with input.
	MaxResumable = 1024
	// ResumableTTL is how long each of them may wait. A person is asked again about one that has been forgotten.
	ResumableTTL = 10 * time.Minute
)

// NobodyToAsk is the answer to every request for approval in a controller that has no Gateway.
func NobodyToAsk(context.Context, *Call) error {
	return errors.New("the call needs approval, and there is no Gateway to ask; start openclaw gateway run")
}

// RequireApproval returns the interceptor that holds the calls which requireApproval covers.
// ask waits for a person's answer. An error from it denies the call, and the caller sees its text.
func RequireApproval(ask func(context.Context, *Call) error) Interceptor {
	resumable := new(approvedRounds)
	return func(next Handler) Handler {
		return func(ctx context.Context, c *Call) (*wire.Message, error) {
			if !c.Target.Tool.NeedsApproval || c.Passed.Approval || c.ByOwner() {
				return next(ctx, c)
			}
			params := c.payload.Params
			state := params.Get("requestState")
			isLaterRound := state != nil || params.Has("inputResponses")
			if !isLaterRound || !resumable.take(roundOf(c, state)) {
				if err := ask(ctx, c); err != nil {
					return nil, err
				}
			}
			c.Passed.Approval = true
			c.Waited = 0

			reply, err := next(ctx, c)
			// A modern agent sends its input in a new request, and the approval must cover that one too.
			if err == nil && upstream.NeedsInput(reply) {
				resumable.put(roundOf(c, reply.Fields.Get("requestState")))
			}
			return reply, err
		}
	}
}

// round identifies the request that would continue a call: all that was approved, and the state that the server gave.
type round [sha256.Size]byte

func roundOf(c *Call, state jsontext.Value) round {
	return sha256.Sum256(wire.Array([]jsontext.Value{
		wire.Encode(c.Target.Caller),
		wire.Quote(c.Target.Server()),
		wire.Quote(c.Method),
		c.payload.Outgoing.Without("inputResponses", "requestState").JSON(),
		wire.Quote(wire.Unquote(state)),
	}))
}

// approvedRounds holds the rounds that are approved in advance, each for one request.
type approvedRounds struct {
	// mu guards open.
	mu   sync.Mutex
	open []openRound
}

type openRound struct {
	round   round
	expires time.Time
}

func (r *approvedRounds) put(next round) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open = bounded.Append(r.open, openRound{round: next, expires: time.Now().Add(ResumableTTL)}, MaxResumable)
}

// take uses up the approval of a round, and reports whether there was one.
func (r *approvedRounds) take(wanted round) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	i := slices.IndexFunc(r.open, func(open openRound) bool { return open.round == wanted && now.Before(open.expires) })
	if i < 0 {
		return false
	}
	r.open = slices.Delete(r.open, i, i+1)
	return true
}
