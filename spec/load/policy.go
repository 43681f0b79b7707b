package load

import (
	"math"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

func denyAll() spec.ToolPolicy { return spec.ToolPolicy{Deny: []string{"*"}} }

// readPolicy reads each policy section apart, so that a fault in one holds back no restriction in another.
func (l *loader) readPolicy(root *document.Node) {
	part := func(path string, read func(*reader, *document.Node) spec.Policy) spec.Policy {
		return section[spec.Policy]{path: path, part: spec.PolicyPart, of: func(c *spec.Config) *spec.Policy { return &c.Policy },
			read: func(r *reader, n *document.Node) spec.Policy {
				if n.Absent() {
					return spec.Policy{}
				}
				return read(r, n)
			}}.value(l, root)
	}
	tools, agents, channels := part("tools", (*reader).tools), part("agents", (*reader).agents), part("channels", (*reader).channels)
	http, session := part("gateway.tools", (*reader).httpTools), part("session", (*reader).session)
	l.cfg.Policy = spec.Policy{
		Tools: tools.Tools, Subagents: tools.Subagents,
		Agents: agents.Agents, DefaultModel: agents.DefaultModel, MaxSpawnDepth: agents.MaxSpawnDepth,
		Channels:  channels.Channels,
		HTTPAllow: http.HTTPAllow, HTTPDeny: http.HTTPDeny,
		MainKey: session.MainKey, GlobalScope: session.GlobalScope,
	}
}

func (r *reader) tools(n *document.Node) spec.Policy {
	policy := spec.Policy{Tools: r.toolPolicy(n)}
	if subagents := n.Get("subagents"); r.open(subagents, "tools") {
		policy.Subagents = r.toolPolicy(subagents.Get("tools"))
	}
	return policy
}

func (r *reader) toolPolicy(n *document.Node) spec.ToolPolicy {
	if !r.open(n, "profile", "allow", "alsoAllow", "deny", "byProvider", "subagents") {
		return spec.ToolPolicy{}
	}
	policy := spec.ToolPolicy{
		Profile:   r.choice(n.Get("profile"), "minimal", "coding", "messaging", "full"),
		Allow:     r.names(n.Get("allow")),
		AlsoAllow: r.names(n.Get("alsoAllow")),
		Deny:      r.names(n.Get("deny")),
	}
	if len(policy.Allow) > 0 && len(policy.AlsoAllow) > 0 {
		r.fail(n.Get("alsoAllow"), "allow and alsoAllow cannot stand together", "merge them into allow, or keep alsoAllow with a profile")
	}
	for _, provider := range r.members(n.Get("byProvider")) {
		if policy.ByProvider == nil {
			policy.ByProvider = map[string]spec.ToolPolicy{}
		}
		policy.ByProvider[provider.Key] = r.toolPolicy(provider)
	}
	return policy
}

func (r *reader) agents(n *document.Node) spec.Policy {
	r.open(n, "list", "entries")
	policy := spec.Policy{
		DefaultModel:  r.model(n.Get("defaults", "model")),
		MaxSpawnDepth: r.integer(n.Get("defaults", "subagents", "maxSpawnDepth"), 1, math.MaxInt32, 0),
	}
	seen := map[string]bool{}
	for i, entry := range slices.Concat(r.items(n.Get("list")), r.members(n.Get("entries"))) {
		if !r.open(entry, "tools") {
			continue
		}
		agent := spec.Agent{ID: entry.Key, Default: r.boolean(entry.Get("default"), false), Model: r.model(entry.Get("model")), Tools: r.toolPolicy(entry.Get("tools"))}
		if list := n.Get("list"); list != nil && i < len(list.Children) {
			agent.ID = r.required(entry, "id")
		}
		id := strings.ToLower(strings.TrimSpace(agent.ID))
		if seen[id] {
			r.fail(entry, "an agent with this id is already defined", "rename or remove one of them")
		}
		seen[id] = true
		policy.Agents = append(policy.Agents, agent)
	}
	return policy
}

// model reads "provider/model", which may stand under primary.
func (r *reader) model(n *document.Node) string {
	if n.Is(document.Object) {
		n = n.Get("primary")
	}
	return r.text(n)
}

// channels reads only the tools of groups. The rest of a channel belongs to OpenClaw.
func (r *reader) channels(n *document.Node) (policy spec.Policy) {
	for _, channel := range r.members(n) {
		found := spec.ChannelPolicy{Groups: r.groups(channel)}
		if accounts := channel.Get("accounts"); accounts.Is(document.Object) {
			for _, account := range accounts.Children {
				if groups := r.groups(account); groups != nil {
					if found.Accounts == nil {
						found.Accounts = map[string]map[string]spec.ToolPolicy{}
					}
					found.Accounts[account.Key] = groups
				}
			}
		}
		if found.Groups != nil || found.Accounts != nil {
			if policy.Channels == nil {
				policy.Channels = map[string]spec.ChannelPolicy{}
			}
			policy.Channels[channel.Key] = found
		}
	}
	return policy
}

// groups leaves out a group with no tools of its own, to which the "*" entry then applies.
func (r *reader) groups(owner *document.Node) map[string]spec.ToolPolicy {
	if !owner.Is(document.Object) || !r.open(owner, "groups") || !owner.Get("groups").Is(document.Object) {
		return nil
	}
	groups := map[string]spec.ToolPolicy{}
	for _, group := range owner.Get("groups").Children {
		if group.Is(document.Object) && r.open(group, "tools") && group.Get("tools") != nil {
			groups[group.Key] = r.toolPolicy(group.Get("tools"))
		}
	}
	return groups
}

func (r *reader) httpTools(n *document.Node) spec.Policy {
	r.closed(n, "allow", "deny")
	return spec.Policy{HTTPAllow: r.names(n.Get("allow")), HTTPDeny: r.names(n.Get("deny"))}
}

func (r *reader) session(n *document.Node) spec.Policy {
	r.object(n)
	return spec.Policy{MainKey: r.text(n.Get("mainKey")), GlobalScope: r.choice(n.Get("scope"), "per-sender", "global") == "global"}
}
