package policy

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
)

const (
	// MaxAgentID is the longest agent id, in bytes, that a caller may give.
	MaxAgentID = 128
	// MaxSessionKey is the longest session key, in bytes, once resolved.
	MaxSessionKey = 1024

	// recentAgents is how many unconfigured agents a Policy remembers.
	recentAgents = 64

	// mainName is the default agent's id and the main session's name, where the config gives no other.
	mainName = "main"
	// globalKey is the one session of session.scope: "global".
	globalKey = "global"
)

// fold gives the form in which ids, keys and names are compared.
func fold(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// AgentID returns the canonical form of an agent's id, or says why there is none.
func AgentID(id string) (string, error) {
	id = fold(id)
	switch {
	case id == "":
		return "", errors.New("the agent id is empty")
	case len(id) > MaxAgentID:
		return "", fmt.Errorf("the agent id is longer than %d bytes", MaxAgentID)
	case strings.ContainsFunc(id, func(r rune) bool { return r == ':' || r < ' ' || r == 0x7f }):
		return "", fmt.Errorf("the agent id %q holds a colon or a control character", id)
	}
	return id, nil
}

// Resolve fills in the caller's agent and session key, in canonical form.
// It fails when either is malformed, or when they name different agents.
func (p *Policy) Resolve(c Caller) (Caller, error) {
	if c.SessionKey == "" || c.SessionKey == mainName {
		if known := p.recall(c.Agent); known != nil {
			c.Agent, c.SessionKey = known.id, known.mainSession
			return c, nil
		}
	}
	id, session, err := splitKey(c.SessionKey)
	if err != nil {
		return Caller{}, err
	}
	if c.Agent != "" {
		if c.Agent, err = AgentID(c.Agent); err != nil {
			return Caller{}, err
		}
		if id != "" && id != c.Agent {
			return Caller{}, fmt.Errorf("the session key belongs to agent %q, not to agent %q", id, c.Agent)
		}
	}
	c.Agent = cmp.Or(c.Agent, id, p.defaultAgent.id)
	switch {
	case session == "" || session == mainName || session == p.mainKey:
		c.SessionKey = p.mainSession(c.Agent)
	case session == globalKey && id == "":
		c.SessionKey = globalKey
	default:
		c.SessionKey = "agent:" + c.Agent + ":" + session
	}
	if len(c.SessionKey) > MaxSessionKey {
		return Caller{}, errLongKey()
	}
	return c, nil
}

// recall is agent, but also serves canonical ids that the config does not name. It keeps
// a few of those, so that an agent known only by its token allocates nothing either.
func (p *Policy) recall(id string) *agent {
	if known := p.agent(id); known != nil {
		return known
	}
	slot := &p.recent[maphash.String(p.seed, id)%recentAgents]
	if known := slot.Load(); known != nil && known.id == id {
		return known
	}
	if canonical, err := AgentID(id); err != nil || canonical != id {
		return nil
	}
	known := &agent{id: strings.Clone(id), mainSession: p.mainSession(id), base: p.unconfigured}
	slot.Store(known)
	return known
}

func (p *Policy) mainSession(agent string) string {
	if p.globalScope {
		return globalKey
	}
	return "agent:" + agent + ":" + p.mainKey
}

func errLongKey() error {
	return fmt.Errorf("the session key, with its agent:<id>: prefix, is longer than %d bytes", MaxSessionKey)
}

// splitKey parts agent:<id>:<session>. Any other key is a session of no particular agent.
func splitKey(key string) (agent, session string, err error) {
	if len(key) > MaxSessionKey {
		return "", "", errLongKey()
	}
	key = fold(key)
	rest, scoped := strings.CutPrefix(key, "agent:")
	if !scoped {
		return "", key, nil
	}
	agent, session, _ = strings.Cut(rest, ":")
	if session == "" {
		return "", "", fmt.Errorf("the session key %q is incomplete; write agent:<id>:<session>", key)
	}
	agent, err = AgentID(agent)
	return agent, session, err
}

// sessionName returns what follows agent:<id>: in a resolved key.
func sessionName(key string) string {
	_, name, _ := strings.Cut(strings.TrimPrefix(key, "agent:"), ":")
	return name
}

// spawnDepth counts the subagents between an agent and a session of that name.
func spawnDepth(name string) int {
	if !strings.HasPrefix(name, "subagent:") {
		return 0
	}
	return 1 + strings.Count(name, ":subagent:")
}

// groupOf reads a session name of the form [<channel>:]group|channel:<id>. The id is empty for any other.
func groupOf(name string) (channel, id string) {
	first, rest, _ := strings.Cut(name, ":")
	if first == "group" || first == "channel" {
		return "", rest
	}
	if kind, id, _ := strings.Cut(rest, ":"); kind == "group" || kind == "channel" {
		return first, id
	}
	return "", ""
}

// parentGroup drops the topic or thread from a group's id.
func parentGroup(id string) string {
	id, _, _ = strings.Cut(id, ":topic:")
	id, _, _ = strings.Cut(id, ":thread:")
	return id
}
