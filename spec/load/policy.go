package load

import (
	"math"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

func denyAll() spec.ToolPolicy { return spec.ToolPolicy{Deny: []string{"*"}} }

// readPolicy reads each policy section separately, so that a fault in one does not block a restriction in another.
func (l *loader) readPolicy(root *document.Node) spec.Policy {
	tools := l.readPolicySection(root, "tools", (*reader).tools)
	agents := l.readPolicySection(root, "agents", (*reader).agents)
	channels := l.readPolicySection(root, "channels", (*reader).channels)
	http := l.readPolicySection(root, "gateway.tools", (*reader).httpTools)
	session := l.readPolicySection(root, "session", (*reader).session)
	return spec.Policy{
		Tools:         tools.Tools,
		Subagents:     tools.Subagents,
		Agents:        agents.Agents,
		DefaultModel:  agents.DefaultModel,
		MaxSpawnDepth: agents.MaxSpawnDepth,
		Channels:      channels.Channels,
		HTTPAllow:     http.HTTPAllow,
		HTTPDeny:      http.HTTPDeny,
		MainKey:       session.MainKey,
		GlobalScope:   session.GlobalScope,
	}
}

// readPolicySection reads one section. The caller may use only those fields of the result that the section sets.
func (l *loader) readPolicySection(root *document.Node, path string, read readFunc[spec.Policy]) spec.Policy {
	return readSection(l, root, section[spec.Policy]{
		path: path,
		part: spec.PolicyPart,
		read: func(r *reader, n *document.Node) spec.Policy {
			if n.Absent() {
				return spec.Policy{}
			}
			return read(r, n)
		},
		get: func(cfg *spec.Config) spec.Policy { return cfg.Policy },
	})
}

// tools reads the top-level tools section.
func (r *reader) tools(n *document.Node) spec.Policy {
	policy := spec.Policy{Tools: r.toolPolicy(n)}
	if subagents := n.Get("subagents"); r.lenientObject(subagents, "tools") {
		policy.Subagents = r.toolPolicy(subagents.Get("tools"))
	}
	return policy
}

// toolPolicy reads one layer of rules, wherever in the config it is.
func (r *reader) toolPolicy(n *document.Node) spec.ToolPolicy {
	if !r.lenientObject(n, "profile", "allow", "alsoAllow", "deny", "byProvider", "subagents") {
		return spec.ToolPolicy{}
	}
	policy := spec.ToolPolicy{
		Profile:   r.choice(n.Get("profile"), "minimal", "coding", "messaging", "full"),
		Allow:     r.names(n.Get("allow")),
		AlsoAllow: r.names(n.Get("alsoAllow")),
		Deny:      r.names(n.Get("deny")),
	}
	if len(policy.Allow) > 0 && len(policy.AlsoAllow) > 0 {
		r.fail(n.Get("alsoAllow"), "allow and alsoAllow cannot stand together",
			"merge them into allow, or keep alsoAllow with a profile")
	}
	for _, provider := range r.members(n.Get("byProvider")) {
		if policy.ByProvider == nil {
			policy.ByProvider = map[string]spec.ToolPolicy{}
		}
		policy.ByProvider[provider.Key] = r.toolPolicy(provider)
	}
	return policy
}

// agents reads the agents section.
func (r *reader) agents(n *document.Node) spec.Policy {
	r.lenientObject(n, "list", "entries")
	policy := spec.Policy{
		DefaultModel:  r.model(n.Get("defaults", "model")),
		MaxSpawnDepth: r.integer(n.Get("defaults", "subagents", "maxSpawnDepth"), 1, math.MaxInt32, 0),
	}

	// An agent in agents.list has its id in a member. One in agents.entries has it as its key.
	list := n.Get("list")
	entries := slices.Concat(r.items(list), r.members(n.Get("entries")))
	seen := map[string]bool{}
	for i, entry := range entries {
		if !r.lenientObject(entry, "tools") {
			continue
		}
		agent := spec.Agent{
			ID:      entry.Key,
			Default: r.boolean(entry.Get("default"), false),
			Model:   r.model(entry.Get("model")),
			Tools:   r.toolPolicy(entry.Get("tools")),
		}
		inList := list != nil && i < len(list.Children)
		if inList {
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

// model reads "provider/model", given either directly or as the member primary of an object.
func (r *reader) model(n *document.Node) string {
	if n.Is(document.Object) {
		n = n.Get("primary")
	}
	return r.text(n)
}

// channels reads the tool policies of each channel's groups. The rest of a channel belongs to OpenClaw.
func (r *reader) channels(n *document.Node) spec.Policy {
	var channels map[string]spec.ChannelPolicy
	for _, channel := range r.members(n) {
		policy := spec.ChannelPolicy{
			Groups:   r.groups(channel),
			Accounts: r.accounts(channel.Get("accounts")),
		}
		if policy.Groups == nil && policy.Accounts == nil {
			continue
		}
		if channels == nil {
			channels = map[string]spec.ChannelPolicy{}
		}
		channels[channel.Key] = policy
	}
	return spec.Policy{Channels: channels}
}

// accounts reads the groups of each account of a channel. It returns nil if no account has groups.
func (r *reader) accounts(n *document.Node) map[string]map[string]spec.ToolPolicy {
	if !n.Is(document.Object) {
		return nil
	}
	var accounts map[string]map[string]spec.ToolPolicy
	for _, account := range n.Children {
		groups := r.groups(account)
		if groups == nil {
			continue
		}
		if accounts == nil {
			accounts = map[string]map[string]spec.ToolPolicy{}
		}
		accounts[account.Key] = groups
	}
	return accounts
}

// groups reads the groups of a channel or an account.
// It leaves out a group that has no tools section, so that the "*" entry applies to that group.
func (r *reader) groups(owner *document.Node) map[string]spec.ToolPolicy {
	if !owner.Is(document.Object) {
		return nil
	}
	r.lenientObject(owner, "groups")
	groups := owner.Get("groups")
	if !groups.Is(document.Object) {
		return nil
	}
	policies := map[string]spec.ToolPolicy{}
	for _, group := range groups.Children {
		if !group.Is(document.Object) {
			continue
		}
		r.lenientObject(group, "tools")
		if tools := group.Get("tools"); tools != nil {
			policies[group.Key] = r.toolPolicy(tools)
		}
	}
	return policies
}

// httpTools reads gateway.tools.
func (r *reader) httpTools(n *document.Node) spec.Policy {
	r.strictObject(n, "allow", "deny")
	return spec.Policy{
		HTTPAllow: r.names(n.Get("allow")),
		HTTPDeny:  r.names(n.Get("deny")),
	}
}

// session reads the session section.
func (r *reader) session(n *document.Node) spec.Policy {
	r.expectObject(n)
	return spec.Policy{
		MainKey:     r.text(n.Get("mainKey")),
		GlobalScope: r.choice(n.Get("scope"), "per-sender", "global") == "global",
	}
}
