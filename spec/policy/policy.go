package policy

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
)

// Policy is the compiled policy of one config generation. It is safe for concurrent use.
type Policy struct {
	mainKey       string
	globalScope   bool
	maxSpawnDepth int

	agents       map[string]*agent
	defaultAgent *agent
	// unconfigured serves the agents that the config does not name.
	unconfigured *base
	channels     map[string]channel
	subagent     []layer
	leaf         layer
	routes       [routeCount][]layer

	seed   maphash.Seed
	recent [recentAgents]atomic.Pointer[agent]

	// mu guards combined, which fills on demand: agents times groups can be a large number.
	mu       sync.RWMutex
	combined map[combination]*Rules
}

type agent struct {
	id, mainSession string
	base            *base
}

// route is the way by which a call came, as far as the HTTP deny list cares.
type route uint8

const (
	local route = iota
	networkOwner
	networkGuest
	routeCount
)

// base holds an agent's Rules outside groups and subagents, for each route.
type base [routeCount]*Rules

type channel struct {
	groups   groups
	accounts map[string]groups
}

// groups holds nil for a group whose section restricts nothing.
type groups map[string]*group

type group struct{ layers []layer }

// combination identifies the layers of a group's or a subagent's session. It holds nothing that a caller made up.
type combination struct {
	base           *Rules
	group          *group
	subagent, leaf bool
}

// agent returns the configured agent of a canonical id, the default one for an empty id, and otherwise nil.
func (p *Policy) agent(id string) *agent {
	if id == "" || id == p.defaultAgent.id {
		return p.defaultAgent
	}
	return p.agents[id]
}

// For returns the rules of a resolved caller. Callers to whom the same layers apply
// get the same pointer, so the config alone bounds how many there are.
func (p *Policy) For(c Caller) *Rules {
	via := local
	switch {
	case c.Network && c.Owner:
		via = networkOwner
	case c.Network:
		via = networkGuest
	}
	b := p.unconfigured
	if known := p.recall(c.Agent); known != nil {
		b = known.base
		if c.SessionKey == known.mainSession {
			return b[via]
		}
	}
	name := sessionName(c.SessionKey)
	depth := spawnDepth(name)
	key := combination{base: b[via], group: p.group(name, c), subagent: depth > 0, leaf: depth > 0 && depth >= p.maxSpawnDepth}
	if key.group == nil && !key.subagent {
		return key.base
	}
	return p.combine(key, len(b[local].layers))
}

// group finds the policy of a session's group. The channel in the key outranks the caller's hint.
func (p *Policy) group(session string, c Caller) *group {
	name, id := groupOf(session)
	if id == "" {
		return nil
	}
	ch := p.channels[cmp.Or(name, fold(c.Channel))]
	candidates, overridden := ch.accounts[cmp.Or(fold(c.Account), "default")]
	if !overridden {
		candidates = ch.groups
	}
	for _, key := range [...]string{id, parentGroup(id), "*"} {
		if found, ok := candidates[key]; ok {
			return found
		}
	}
	return nil
}

// combine puts the session's layers after the first agentLayers of the base, and so before those of the route.
func (p *Policy) combine(key combination, agentLayers int) *Rules {
	p.mu.RLock()
	rules := p.combined[key]
	p.mu.RUnlock()
	if rules != nil {
		return rules
	}

	var session []layer
	if key.group != nil {
		session = append(session, key.group.layers...)
	}
	if key.subagent {
		session = append(session, p.subagent...)
	}
	if key.leaf {
		session = append(session, p.leaf)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.combined[key] == nil {
		p.combined[key] = &Rules{slices.Concat(key.base.layers[:agentLayers], session, key.base.layers[agentLayers:])}
	}
	return p.combined[key]
}
