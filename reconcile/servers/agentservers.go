package servers

import (
	"strconv"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// AgentServers are entries that one attached agent has brought, and that exist for nobody else.
type AgentServers struct {
	r *Reconciler
	// names gives the loop's name for each entry. That has a suffix, since two agents may bring the same name.
	names map[string]string
}

// AddAgentServers runs entries for the one caller who has a workspace, until Remove is called.
func (r *Reconciler) AddAgentServers(owner *process.Workspace, entries []*spec.Server) *AgentServers {
	added := &AgentServers{r: r, names: make(map[string]string, len(entries))}
	if len(entries) == 0 {
		return added
	}
	defer r.commit()
	r.mu.Lock()
	defer r.mu.Unlock()
	in := inputs{apps: r.config.Apps.Enabled}
	r.agentsWithServers++
	for _, entry := range entries {
		name := entry.Name + "@agent-" + strconv.Itoa(r.agentsWithServers)
		for r.servers[name] != nil {
			name += "+"
		}
		// Nobody else can use the entry, so it starts only as that agent's own instance.
		own := *entry
		own.Launch.Sharing = spec.SharingSession
		own.Launch.NeedsProject = true

		s := newServer(r, name)
		s.owner = owner
		r.servers[name] = s
		added.names[entry.Name] = name
		s.want(&own, in, false)
		s.publish(time.Now())
		r.Queue.Add(name)
	}
	return added
}

// Lookup returns the pool's name for one of the entries, and whether the agent has brought one of that name.
func (a *AgentServers) Lookup(name string) (string, bool) {
	inPool, found := a.names[name]
	return inPool, found
}

// Remove stops the servers.
func (a *AgentServers) Remove() {
	r := a.r
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range a.names {
		if s := r.servers[name]; s != nil && r.life.Err() == nil {
			s.want(nil, inputs{}, false)
			s.publish(time.Now())
			r.Queue.Add(name)
		}
	}
}
