package upstream

import (
	"time"

	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// afterCallWindow is how long after its reply a call is assumed to cause logs and requests still.
const afterCallWindow = 5 * time.Second

// agentKey is equal for calls that follow each other and are taken to come from one agent.
// Without a session, the caller is all that there is to go by.
type agentKey struct {
	session  uint64
	caller   policy.Caller
	isScript bool
}

func (r *Request) agentKey() agentKey {
	if r.Agent.Session != 0 {
		return agentKey{session: r.Agent.Session}
	}
	return agentKey{caller: r.Caller, isScript: r.Agent.Peer == nil}
}

// recentCalls remembers whose calls a shared connection has finished.
type recentCalls struct {
	// last and lastKey are the agent of the call that ended last, at lastEnd.
	last    Agent
	lastKey agentKey
	lastEnd time.Time
	// otherEnd is when a call of any other agent last ended.
	otherEnd time.Time
}

// onlyBy reports whether all the calls that ended within afterCallWindow before a time were those of one agent.
func (r *recentCalls) onlyBy(key agentKey, at time.Time) bool {
	otherEnd := r.lastEnd
	if key == r.lastKey {
		otherEnd = r.otherEnd
	}
	return at.Sub(otherEnd) > afterCallWindow
}

// recordCallEnd notes the end of an agent's call on a shared connection. The caller holds c.mu.
func (c *Conn) recordCallEnd(key agentKey, agent Agent) {
	if c.owner.Load() != nil {
		return
	}
	recent := &c.recent
	if key != recent.lastKey {
		recent.otherEnd = recent.lastEnd
	}
	recent.last = agent
	recent.last.Capabilities = nil // They may lie in the buffer of the request.
	recent.lastKey = key
	recent.lastEnd = time.Now()
}

// currentCall finds the agent's call that a log or a request of the server belongs to.
//
// A message that came in the HTTP response to a call belongs to that call. Any other message names no call.
// It is attributed to the newest one, but on a shared connection only if all that the server may be working on,
// or has just finished, comes from one agent.
// If no call is found, idle reports whether that is because the server is working on none.
func (c *Conn) currentCall(parent *exchange) (newest *exchange, idle bool) {
	if parent != nil && parent.call != nil {
		return parent, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, x := range c.pending {
		if x.call != nil && (newest == nil || x.id > newest.id) {
			newest = x
		}
	}
	if c.owner.Load() == nil && c.worksForOthers(newest) {
		return nil, false
	}
	return newest, newest == nil
}

// worksForOthers reports whether the server may be working for an agent other than that of a call.
// With no call, any agent counts as another. The caller holds c.mu.
func (c *Conn) worksForOthers(call *exchange) bool {
	var session uint64
	if call != nil {
		session = call.call.Agent.Session
	}
	for _, x := range c.pending {
		if x.call != nil && !sameCall(x, call) && !sameAgent(x.call.Agent.Session, session) {
			return true
		}
	}
	now := time.Now()
	c.pruneAbandoned(now)
	for _, request := range c.abandoned {
		if request.fromAgent && !sameAgent(request.agent.session, session) {
			return true
		}
	}
	return call != nil && !c.recent.onlyBy(call.call.agentKey(), now)
}

// sameCall reports whether two exchanges belong to one call of an agent, as those about one task do. b may be nil.
func sameCall(a, b *exchange) bool {
	return a == b || b != nil && a.call.task != nil && a.call.task == b.call.task
}

// sameAgent reports whether two values of Agent.Session are known to stand for one agent.
func sameAgent(a, b uint64) bool { return a != 0 && a == b }
