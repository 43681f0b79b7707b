package pool

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxResumable bounds the approved calls that wait for a modern agent to come back with input.
	MaxResumable = 1024
	// ResumableTTL is how long each may. One that has been forgotten is asked about again.
	ResumableTTL = 10 * time.Minute
)

// byOwner reports whether the call is an owner's own, from a script. An agent or an app never is, whatever secret it holds.
func (f *flight) byOwner() bool {
	return f.invocation.Caller.Owner && f.Agent.Peer == nil && !f.FromApp
}

// approve asks a person, unless the call needs nobody or has been approved, and reports whether it asked.
func (f *flight) approve(ctx context.Context) (asked bool, err error) {
	if !f.entry.needsApproval || f.approved || f.byOwner() {
		return false, nil
	}
	state := f.Params.Get("requestState")
	if (state != nil || f.Params.Has("inputResponses")) && f.pool.resumable.take(f.round(state)) {
		f.approved = true
		return false, nil
	}
	if f.pool.options.Approver == nil {
		return true, &Error{Blocked, "the call needs approval, and there is no Gateway to ask; start openclaw gateway run"}
	}
	if err := f.pool.options.Approver.Approve(ctx, f.invocation); err != nil {
		return true, blocked(ctx, err)
	}
	f.approved, f.deadline = true, time.Time{}
	return true, nil
}

// keepApproval carries an approval over to the next round of its call, which a modern agent sends as a new request.
func (f *flight) keepApproval(reply *wire.Message) {
	if f.approved && upstream.NeedsInput(reply) {
		f.pool.resumable.put(f.round(reply.Fields.Get("requestState")))
	}
}

// round identifies the request that would take up a call: all that was approved, and the state that the server gave.
type round [sha256.Size]byte

func (f *flight) round(state jsontext.Value) round {
	return sha256.Sum256(wire.Array([]jsontext.Value{
		wire.Encode(f.invocation.Caller), wire.Quote(f.invocation.Server), wire.Quote(f.Method),
		f.request.Params.Without("inputResponses", "requestState").JSON(), wire.Quote(wire.Unquote(state)),
	}))
}

// rounds holds the rounds that are approved in advance, each for one request.
type rounds struct {
	mu   sync.Mutex // guards open
	open []openRound
}

type openRound struct {
	round
	expires time.Time
}

func (r *rounds) put(next round) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open = append(r.open[max(0, len(r.open)+1-MaxResumable):], openRound{next, time.Now().Add(ResumableTTL)})
}

func (r *rounds) take(wanted round) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.open, func(o openRound) bool { return o.round == wanted && time.Now().Before(o.expires) })
	if i >= 0 {
		r.open = slices.Delete(r.open, i, i+1)
	}
	return i >= 0
}
