package upstream

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// CodeElicitationRequired is the error by which a server of 2025-11-25 sends the user to a URL.
// It says that the request was not processed, and may be made again once the user has been there.
const CodeElicitationRequired = -32042

// RequiredElicitations returns the params of the elicitations in an error whose code is CodeElicitationRequired.
func RequiredElicitations(failure *wire.Error) []wire.Object {
	data, _ := wire.ParseObject(failure.Data)
	var required []wire.Object
	for _, raw := range data.Array("elicitations") {
		if params, err := wire.ParseObject(raw); err == nil {
			required = append(required, params)
		}
	}
	return required
}

// OpensURLs reports whether the agent can send its user to a URL.
func (a *Agent) OpensURLs() bool { return a.Capabilities.Object("elicitation").Has("url") }

func needsURLVisit(reply *wire.Message) bool {
	return reply.Error != nil && reply.Error.Code == CodeElicitationRequired
}

// handleURLRequired returns what the agent gets for a reply that sends the user to a URL.
// A legacy agent gets the reply itself. The modern revision has no such error, so a modern agent is asked for the
// visit as for any other input, and the call is made again when it comes back with the user's consent.
func (c *Conn) handleURLRequired(ctx context.Context, r *Request, reply *wire.Message) (*wire.Message, error) {
	if !r.Agent.Modern || !r.Agent.OpensURLs() {
		for _, params := range RequiredElicitations(reply.Error) {
			c.elicitations.add(params, r.Agent.Peer)
		}
		return reply, nil
	}
	ctx, cancel := withInputTimeout(ctx, r)
	defer cancel()
	r.Deadline = time.Time{} // Each further round has its own timeout.

	for range MaxInputRounds {
		required := RequiredElicitations(reply.Error)
		if len(required) == 0 {
			return reply, nil
		}
		err := c.askToVisit(ctx, r.Agent, required)
		if err != nil {
			return nil, err
		}
		reply, err = c.callOnce(ctx, r)
		if err != nil || !needsURLVisit(reply) {
			return reply, err
		}
	}
	return nil, Unusable.because(fmt.Errorf("the server sent the user to a URL more than %d times", MaxInputRounds))
}

// askToVisit puts URL elicitations to an agent, and returns an error unless the user accepts them all.
func (c *Conn) askToVisit(ctx context.Context, agent Agent, required []wire.Object) error {
	for i, params := range required {
		request := wire.Object{}.With("method", wire.Quote("elicitation/create")).With("params", params.JSON())
		name := strconv.Itoa(i)
		responses, err := c.collectInput(ctx, agent, wire.Object{}.With(name, request.JSON()))
		if err != nil {
			return err
		}
		if responses.Object(name).Text("action") != "accept" {
			return Unusable.because(errors.New("the call needs the user to open a URL, and the user did not agree"))
		}
	}
	return nil
}
