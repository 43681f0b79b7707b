package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxInputRounds bounds how often a modern server may ask a legacy agent for more input in one call.
	MaxInputRounds = 32
	// stateOnlyDelay spaces the rounds of a server that asks for nothing but to be called again.
	stateOnlyDelay = 100 * time.Millisecond
)

// NeedsInput reports whether a response asks for the call to be made again, with input.
func NeedsInput(reply *wire.Message) bool {
	return string(reply.Fields.Get("resultType")) == `"input_required"`
}

// handleInputRequired returns what the agent gets for a reply that asks for input.
// A modern agent gets the reply itself, unless it asks for roots that this server may not have.
func (c *Conn) handleInputRequired(ctx context.Context, r *Request, reply *wire.Message) (*wire.Message, error) {
	if !r.Agent.Modern {
		return c.supplyInput(ctx, r, reply)
	}
	if !c.options.PassRoots && slices.ContainsFunc(reply.Fields.Object("inputRequests"), asksForRoots) {
		return nil, Unusable.because(errors.New(rootsWithheld))
	}
	return reply, nil
}

func asksForRoots(inputRequest wire.Member) bool {
	request, _ := wire.ParseObject(inputRequest.Value)
	return request.Text("method") == "roots/list"
}

// supplyInput acts as a modern client on behalf of a legacy agent.
// It asks the agent and calls again with the answers, until the server needs no more input.
func (c *Conn) supplyInput(ctx context.Context, r *Request, reply *wire.Message) (*wire.Message, error) {
	ctx, cancel := withInputTimeout(ctx, r)
	defer cancel()
	r.Deadline = time.Time{} // Each further round has its own timeout.

	for range MaxInputRounds {
		params, err := c.nextRoundParams(ctx, r, reply)
		if err != nil {
			return nil, err
		}
		reply, err = c.sendRound(ctx, r, params)
		if FateOf(err) == Unsent {
			// The first round has run, so the call must not start over on another connection.
			return nil, Lost.because(err)
		}
		if err != nil || !NeedsInput(reply) {
			return reply, err
		}
	}
	return nil, Unusable.because(fmt.Errorf("the server asked for input more than %d times", MaxInputRounds))
}

// withInputTimeout bounds all the rounds in which a call waits for input.
func withInputTimeout(ctx context.Context, r *Request) (context.Context, context.CancelFunc) {
	tooSlow := TimedOut.because(errors.New("the input that the server asked for did not come in time"))
	return context.WithTimeoutCause(ctx, MaxTimeoutFactor*r.Timeout, tooSlow)
}

// nextRoundParams returns the params of a call, with the state and the input that the server's last reply asks for.
func (c *Conn) nextRoundParams(ctx context.Context, r *Request, reply *wire.Message) (wire.Object, error) {
	params := r.Params.Without("inputResponses", "requestState")
	if state := reply.Fields.Get("requestState"); state != nil {
		params = params.With("requestState", state)
	}
	requests := reply.Fields.Object("inputRequests")
	if len(requests) == 0 {
		c.pause(stateOnlyDelay)
		return params, nil
	}
	responses, err := c.collectInput(ctx, r.Agent, requests)
	if err != nil {
		return nil, err
	}
	return params.With("inputResponses", responses.JSON()), nil
}

// collectInput sends an agent all the requests at once, and returns each answer under the name of its request.
func (c *Conn) collectInput(ctx context.Context, agent Agent, requests wire.Object) (wire.Object, error) {
	c.awaitingInput.Add(1)
	defer c.awaitingInput.Add(-1)
	responses := make(wire.Object, len(requests))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxQuestions)
	for i, member := range requests {
		group.Go(func() error {
			request, _ := wire.ParseObject(member.Value)
			answer := c.askAgent(groupCtx, agent, request.Text("method"), request.Object("params"))
			if answer.Error != nil {
				return answer.Error
			}
			responses[i] = wire.Member{Name: member.Name, Value: answer.Result}
			return nil
		})
	}
	err := group.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, Unusable.because(fmt.Errorf("the server needs input: %w", err))
	}
	return responses, nil
}
