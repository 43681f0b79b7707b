package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxInputRounds bounds how often a modern server may ask a legacy agent for more input in one call.
	MaxInputRounds = 32
	// stateOnlyDelay spaces the retries of a server that asks for nothing but to be called again.
	stateOnlyDelay = 100 * time.Millisecond

	rootsWithheld = `roots are passed on only to a server with sharing: "session"`
)

// Request is an agent's request, ready for the server.
type Request struct {
	Method string
	// Params lacks _meta, which is Meta, less the keys that describe the protocol in use.
	Params, Meta wire.Object
	Agent        Agent
	Timeout      time.Duration
	// Deadline, if set, is when Timeout first runs out, for a call that has waited. Progress still grants a whole Timeout.
	Deadline time.Time
	// Headers are the tool's arguments that modern HTTP mirrors.
	Headers []wire.ParamHeader
}

// Agent is the MCP client behind a request. The zero value is a script, which can be asked nothing.
type Agent struct {
	// Session is the same, and not zero, for requests known to come from one agent.
	Session uint64
	// Modern agents answer input_required results themselves.
	Modern       bool
	Capabilities wire.Object
	// LogLevel is the least severe level of the logs that the agent has asked for, if it has.
	LogLevel string
	Peer     Peer
}

// Peer reaches an agent. Its methods may be called concurrently, and after the request that brought it has ended.
type Peer interface {
	Notify(m *wire.Message)
	// Post queues a notification on the agent's session, if it is a legacy one. It never waits.
	Post(m *wire.Message)
	// Ask sends the agent a request, and returns its response.
	Ask(ctx context.Context, method string, params wire.Object) (*wire.Message, error)
}

// Call sends a request at most once. It returns the server's response, which may hold
// an error, or else a *CallError or the cause of ctx.
func (c *Conn) Call(ctx context.Context, r *Request) (*wire.Message, error) {
	c.mu.Lock()
	if err := c.err; err != nil {
		c.mu.Unlock()
		return nil, &CallError{Unsent, err}
	}
	c.calls.Add(1)
	c.mu.Unlock()
	defer c.calls.Done()

	if r.Agent.LogLevel != "" {
		c.EnableLogs(ctx)
	}
	reply, err := c.roundTrip(ctx, r.Method, r.Params, r.Meta, r, r.Timeout)
	if _, tooLarge := errors.AsType[*wire.TooLargeError](err); tooLarge {
		c.oversized.Store(new(fmt.Sprintf("a call of %.100q failed: %v", cmp.Or(r.Params.Text("name"), r.Method), err)))
	}
	switch {
	case err == nil && reply.Error != nil && reply.Error.Code == codeElicitationRequired:
		data, _ := wire.ParseObject(reply.Error.Data)
		for _, raw := range data.Array("elicitations") {
			params, _ := wire.ParseObject(raw)
			c.elicitations.open(params, r.Agent.Peer)
		}
	case err != nil || !NeedsInput(reply):
	case !r.Agent.Modern:
		reply, err = c.supplyInput(ctx, r, reply)
	case !c.target.Launch.PerSession && slices.ContainsFunc(reply.Fields.Object("inputRequests"), asksForRoots):
		reply, err = nil, &CallError{Unusable, errors.New(rootsWithheld)}
	}
	return reply, c.target.scrub(err)
}

// NeedsInput reports whether a response asks for the call to be made again, with input.
func NeedsInput(reply *wire.Message) bool {
	return string(reply.Fields.Get("resultType")) == `"input_required"`
}

func asksForRoots(inputRequest wire.Member) bool {
	request, _ := wire.ParseObject(inputRequest.Value)
	return request.Text("method") == "roots/list"
}

// supplyInput plays the modern client for a legacy agent: it asks the agent, then calls again with the answers.
func (c *Conn) supplyInput(ctx context.Context, r *Request, reply *wire.Message) (*wire.Message, error) {
	waiting, cancel := context.WithTimeoutCause(ctx, MaxTimeoutFactor*r.Timeout, &CallError{TimedOut, errors.New("the input that the server asked for did not come in time")})
	defer cancel()
	r.Deadline = time.Time{} // Each further round has its own timeout.
	for range MaxInputRounds {
		params := r.Params.Without("inputResponses", "requestState")
		if state := reply.Fields.Get("requestState"); state != nil {
			params = params.With("requestState", state)
		}
		if requests := reply.Fields.Object("inputRequests"); len(requests) > 0 {
			responses, err := c.gather(waiting, r.Agent, requests)
			if waiting.Err() != nil {
				return nil, context.Cause(waiting)
			} else if err != nil {
				return nil, &CallError{Unusable, fmt.Errorf("the server needs input: %w", err)}
			}
			params = params.With("inputResponses", responses.JSON())
		} else {
			c.pause(stateOnlyDelay)
		}
		var err error
		if reply, err = c.roundTrip(waiting, r.Method, params, r.Meta, r, r.Timeout); FateOf(err) == Unsent {
			return nil, &CallError{Lost, err} // The first round has run, so the call may not start over.
		} else if err != nil || !NeedsInput(reply) {
			return reply, err
		}
	}
	return nil, &CallError{Unusable, fmt.Errorf("the server asked for input more than %d times", MaxInputRounds)}
}

func (c *Conn) gather(ctx context.Context, agent Agent, requests wire.Object) (wire.Object, error) {
	responses := make(wire.Object, len(requests))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxAsks)
	for i, member := range requests {
		group.Go(func() error {
			request, _ := wire.ParseObject(member.Value)
			answer := c.askAgent(ctx, agent, request.Text("method"), request.Object("params"))
			if responses[i] = (wire.Member{Name: member.Name, Value: answer.Result}); answer.Error != nil {
				return answer.Error
			}
			return nil
		})
	}
	return responses, group.Wait()
}

// EnableLogs asks a legacy server, once, for all its logs. Each agent's own level is applied on the way out.
func (c *Conn) EnableLogs(ctx context.Context) {
	if !c.modern() && c.Catalog().Offers("logging") && c.logging.CompareAndSwap(false, true) {
		ctx, cancel := context.WithTimeout(ctx, optionalWait)
		defer cancel()
		_, _ = c.request(ctx, "logging/setLevel", wire.Object{}.With("level", wire.Quote("debug"))) // Logs are not worth failing a call for.
	}
}

// withProtocolMeta adds what a modern request must say about its client.
func (c *Conn) withProtocolMeta(meta wire.Object, call *Request) wire.Object {
	var agent Agent
	if call != nil {
		agent = call.Agent
	}
	meta = meta.With(wire.MetaVersion, wire.Quote(*c.version.Load())).
		With(wire.MetaClientInfo, wire.Object{}.With("name", wire.Quote(clientName)).With("version", wire.Quote(c.options.version)).JSON()).
		With(wire.MetaCapabilities, c.advertise(agent.Capabilities))
	if agent.LogLevel != "" {
		meta = meta.With(wire.MetaLogLevel, wire.Quote(agent.LogLevel))
	}
	return meta
}

// advertise returns those of an agent's capabilities that can be honoured through us. Roots
// stay hidden from a shared server, which might put one agent's in place of its configured folders.
func (c *Conn) advertise(capabilities wire.Object) jsontext.Value {
	var passed wire.Object
	for _, m := range capabilities {
		if name := string(m.Name); name == "sampling" || name == "elicitation" || name == "experimental" || name == "roots" && c.target.Launch.PerSession {
			passed = append(passed, m)
		}
	}
	if c.target.apps {
		passed = passed.With("extensions", jsontext.Value(`{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}`))
	}
	return passed.JSON()
}
