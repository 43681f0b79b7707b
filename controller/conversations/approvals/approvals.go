// Package approvals holds the tool calls that wait for a person's answer.
package approvals

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
)

const (
	// Timeout is how long a call waits before it is denied.
	Timeout = 2 * time.Minute
	// MaxPending bounds the waiting calls.
	MaxPending = 256
	// MaxPendingPerCaller bounds those of one credential.
	MaxPendingPerCaller = 64
	// MaxShownArguments bounds the bytes of a call's arguments that its approval shows.
	MaxShownArguments = 16 << 10
	// MaxStanding bounds the remembered allow-always answers. Past it, one counts as allow-once.
	MaxStanding = 4096
)

// The reasons for which a call is refused.
var (
	ErrDenied   = errors.New("the operator denied this call")
	ErrExpired  = errors.New("nobody approved this call in time; the operator can answer with permissions_respond or at /settings/mcp")
	ErrTooMany  = errors.New("too many calls are waiting for approval; try again when they have been answered")
	ErrStopping = errors.New("the gateway stopped before this call was approved")
)

// The reasons for which an answer is refused.
var (
	ErrUnknown  = errors.New("the approval is unknown, answered or expired")
	ErrDecision = errors.New("the decision must be allow-once, allow-always or deny")
)

// Request is a call as it is shown to whoever decides. All of it is untrusted text.
type Request struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Server      string `json:"server"`
	Tool        string `json:"toolName"`
	Principal   string `json:"principal,omitempty"`
	Agent       string `json:"agentId,omitempty"`
	SessionKey  string `json:"sessionKey,omitempty"`
	// Arguments is JSON text, less its last OmittedBytes.
	Arguments        string                  `json:"arguments,omitempty"`
	OmittedBytes     int                     `json:"omittedBytes,omitzero"`
	AllowedDecisions []gatewayproto.Decision `json:"allowedDecisions"`
}

// Pending is a call that waits.
type Pending struct {
	ID string
	Request
	CreatedAt, ExpiresAt time.Time
}

// Listener hears of each approval's start and end, in order. It must neither block nor call the Broker.
type Listener interface {
	Requested(Pending)
	// Resolved has an empty by when nobody answered.
	Resolved(approval Pending, decision gatewayproto.Decision, by string)
}

type waiter struct {
	Pending
	verdict chan error
}

// grant is what one allow-always answer covers.
type grant struct{ principal, agent, tool string }

func (r Request) grant() grant { return grant{r.Principal, r.Agent, r.Tool} }

// Broker is a pool.Approver whose calls are answered through Resolve.
type Broker struct {
	listener Listener

	mu       sync.Mutex // guards the fields below
	waiting  []*waiter
	standing map[grant]bool
	closed   bool
}

// New returns an empty Broker.
func New(listener Listener) *Broker { return &Broker{listener: listener, standing: map[grant]bool{}} }

// Approve waits until the call is answered, expires or is given up.
func (b *Broker) Approve(ctx context.Context, call pool.Invocation) error {
	w, err := b.open(describe(call))
	if w == nil {
		return err
	}
	expiry := time.NewTimer(Timeout)
	defer expiry.Stop()
	select {
	case err := <-w.verdict:
		return err
	case <-expiry.C:
		b.settle(w.ID, gatewayproto.Deny, "", ErrExpired)
	case <-ctx.Done():
		b.settle(w.ID, gatewayproto.Deny, "", ctx.Err())
	}
	return <-w.verdict
}

func describe(call pool.Invocation) Request {
	shown := call.Arguments[:min(len(call.Arguments), MaxShownArguments)]
	request := Request{
		Title:       "Call " + call.Tool,
		Description: fmt.Sprintf("Agent %q asks to call %q on the MCP server %q.", call.Caller.Agent, call.OwnName, call.Server),
		Server:      call.Server, Tool: call.Tool,
		Principal: call.Caller.Principal, Agent: call.Caller.Agent, SessionKey: call.Caller.SessionKey,
		Arguments: strings.ToValidUTF8(string(shown), "\uFFFD"), OmittedBytes: len(call.Arguments) - len(shown),
		AllowedDecisions: gatewayproto.Decisions(),
	}
	if request.OmittedBytes > 0 {
		request.Description += fmt.Sprintf(" The last %d bytes of the arguments are not shown.", request.OmittedBytes)
	}
	return request
}

// open returns a waiter, or else the verdict on a request that need not or cannot wait.
func (b *Broker) open(request Request) (*waiter, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	own := 0
	for _, w := range b.waiting {
		if w.Principal == request.Principal {
			own++
		}
	}
	switch {
	case b.closed:
		return nil, ErrStopping
	case b.standing[request.grant()]:
		return nil, nil
	case len(b.waiting) >= MaxPending || own >= MaxPendingPerCaller:
		return nil, ErrTooMany
	}
	now := time.Now()
	w := &waiter{Pending{"plugin:" + strings.ToLower(rand.Text()), request, now, now.Add(Timeout)}, make(chan error, 1)}
	b.waiting = append(b.waiting, w)
	b.listener.Requested(w.Pending)
	return w, nil
}

// settle ends an approval, and reports whether it was still waiting.
func (b *Broker) settle(id string, decision gatewayproto.Decision, by string, verdict error) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.waiting, func(w *waiter) bool { return w.ID == id })
	if i < 0 {
		return false
	}
	w := b.waiting[i]
	b.waiting = slices.Delete(b.waiting, i, i+1)
	if decision == gatewayproto.AllowAlways && len(b.standing) < MaxStanding {
		b.standing[w.grant()] = true
	}
	b.listener.Resolved(w.Pending, decision, by)
	w.verdict <- verdict
	return true
}

// Resolve answers an approval in the name of by, who must hold the approvals scope. Only the first answer counts.
// AllowAlways also covers later calls of that tool by that credential and agent, until Forget.
func (b *Broker) Resolve(id string, decision gatewayproto.Decision, by string) error {
	if !slices.Contains(gatewayproto.Decisions(), decision) {
		return ErrDecision
	}
	var verdict error
	if decision == gatewayproto.Deny {
		verdict = ErrDenied
	}
	if !b.settle(id, decision, by, verdict) {
		return ErrUnknown
	}
	return nil
}

// Pending returns the waiting calls, oldest first.
func (b *Broker) Pending() []Pending {
	b.mu.Lock()
	defer b.mu.Unlock()
	pending := make([]Pending, len(b.waiting))
	for i, w := range b.waiting {
		pending[i] = w.Pending
	}
	return pending
}

// Forget drops every allow-always answer.
func (b *Broker) Forget() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.standing)
}

// Start closes the Broker when ctx ends.
func (b *Broker) Start(ctx context.Context) error {
	<-ctx.Done()
	b.Close()
	return nil
}

// Close denies the calls that wait, and all later ones.
func (b *Broker) Close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	for _, pending := range b.Pending() {
		b.settle(pending.ID, gatewayproto.Deny, "", ErrStopping)
	}
}
