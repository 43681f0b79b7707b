package proxy

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// question is a request of a controller to the agent.
// Each controller numbers its requests from 1, so the agent is given an id of the relay's own, which never repeats.
type question struct {
	from *attachment
	// controllerID is the id that the controller gave the request.
	controllerID jsontext.Value
}

// forwardQuestion passes a request of the controller to the agent.
func (a *attachment) forwardQuestion(m *message) {
	r := a.relay
	r.mu.Lock()
	r.lastSerial++
	agentID := strconv.FormatUint(r.lastSerial, 10)
	r.questions[agentID] = question{from: a, controllerID: m.ID.Clone()}
	r.mu.Unlock()

	r.write(encodeMessage(&wire.Message{
		ID:     jsontext.Value(agentID),
		Method: m.Method,
		Params: m.parseFully().Params,
	}))
}

// answerQuestion passes on the agent's answer, unless the question has been withdrawn.
func (r *relay) answerQuestion(m *message) {
	r.mu.Lock()
	q, open := r.questions[string(m.ID)]
	delete(r.questions, string(m.ID))
	r.mu.Unlock()
	if !open {
		return
	}
	answer := m.parseFully()
	q.from.link.send(encodeMessage(&wire.Message{
		ID:     q.controllerID,
		Result: answer.Result,
		Error:  answer.Error,
	}))
}

// withdrawQuestion passes the controller's cancellation of a question to the agent.
func (r *relay) withdrawQuestion(cancellation *message) {
	if agentID, found := r.takeQuestion(cancellation.Params.Get("requestId")); found {
		r.writeCancellation(agentID, cancellation.Params)
	}
}

// takeQuestion forgets the question with an id of the controller's, and returns the id that the agent was given.
func (r *relay) takeQuestion(controllerID jsontext.Value) (agentID string, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for agentID, q := range r.questions {
		if bytes.Equal(q.controllerID, controllerID) {
			delete(r.questions, agentID)
			return agentID, true
		}
	}
	return "", false
}

// withdrawAllQuestions tells the agent that no open question needs an answer any more.
func (r *relay) withdrawAllQuestions() {
	r.mu.Lock()
	withdrawn := r.questions
	r.questions = map[string]question{}
	r.mu.Unlock()
	for agentID := range withdrawn {
		r.writeCancellation(agentID, nil)
	}
}

// writeCancellation tells the agent that a question is cancelled. params may hold more, such as a reason.
func (r *relay) writeCancellation(agentID string, params wire.Object) {
	r.write(encodeMessage(&wire.Message{
		Method: methodCancelled,
		Params: params.With("requestId", jsontext.Value(agentID)),
	}))
}
