package policy

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// DefaultMaxSpawnDepth applies when agents.defaults.subagents.maxSpawnDepth is absent.
const DefaultMaxSpawnDepth = 5

// Compile prepares a config's policy for use. It keeps no reference to anything that may change.
func Compile(source spec.Policy) *Policy {
	p := &Policy{
		mainKey:       cmp.Or(fold(source.MainKey), mainName),
		globalScope:   source.GlobalScope,
		maxSpawnDepth: cmp.Or(source.MaxSpawnDepth, DefaultMaxSpawnDepth),
		agents:        map[string]*agent{},
		channels:      compileChannels(source.Channels),
		routes:        compileRoutes(source),
		seed:          maphash.MakeSeed(),
		combined:      map[combination]*Rules{},
	}
	p.subagent = append(scope{"tools.subagents.tools", source.Subagents}.narrowing(),
		builtinDenyLayer(compileList("subagent deny list", strings.Fields(subagentDeny))))
	p.leaf = builtinDenyLayer(compileList("subagent deny list at the greatest depth", strings.Fields(leafDeny)))
	p.compileAgents(source)
	return p
}

func (p *Policy) compileAgents(source spec.Policy) {
	// Agents to which the same sections of the config apply share their Rules.
	shared := map[string]*base{}
	baseOf := func(a spec.Agent) *base {
		model := fold(cmp.Or(a.Model, source.DefaultModel))
		chain := chain{global: scope{"tools", source.Tools}, own: scope{"agents." + fold(a.ID) + ".tools", a.Tools}}
		chain.globalByModel, chain.ownByModel = chain.global.byProvider(model), chain.own.byProvider(model)
		key := chain.key()
		if shared[key] == nil {
			shared[key] = p.newBase(chain.layers())
		}
		return shared[key]
	}
	add := func(a spec.Agent) *agent {
		id := cmp.Or(fold(a.ID), mainName)
		if p.agents[id] == nil {
			p.agents[id] = &agent{id: id, mainSession: p.mainSession(id), base: baseOf(a)}
		}
		return p.agents[id]
	}

	p.unconfigured = baseOf(spec.Agent{})
	for _, a := range source.Agents {
		add(a)
	}
	p.defaultAgent = add(spec.Agent{})
	if len(source.Agents) > 0 {
		marked := slices.IndexFunc(source.Agents, func(a spec.Agent) bool { return a.Default })
		p.defaultAgent = add(source.Agents[max(marked, 0)])
	}
}

func (p *Policy) newBase(layers []layer) *base {
	b := new(base)
	for r, last := range p.routes {
		b[r] = &Rules{slices.Concat(layers, last)}
	}
	if p.routes[networkGuest] == nil {
		b[networkGuest] = b[networkOwner]
	}
	return b
}

// compileRoutes leaves the guest's route nil when nothing is lifted, since it is then the owner's.
func compileRoutes(source spec.Policy) (routes [routeCount][]layer) {
	deny := denyLayer(compileList("gateway.tools.deny", source.HTTPDeny))
	http := httpLayer{
		denied: compileList("default HTTP deny list", DefaultHTTPDeny()),
		lifted: compileList("gateway.tools.allow", source.HTTPAllow),
	}
	routes[networkOwner] = []layer{deny, http}
	if len(http.lifted) > 0 {
		http.reserved = compileList("owner-only HTTP tools", strings.Fields(ownerOnly))
		routes[networkGuest] = []layer{deny, http}
	}
	return routes
}

func compileChannels(source map[string]spec.ChannelPolicy) map[string]channel {
	channels := map[string]channel{}
	for _, name := range slices.Sorted(maps.Keys(source)) {
		path := "channels." + name
		compiled := channel{groups: compileGroups(path, source[name].Groups), accounts: map[string]groups{}}
		for _, account := range slices.Sorted(maps.Keys(source[name].Accounts)) {
			compiled.accounts[fold(account)] = compileGroups(path+".accounts."+account, source[name].Accounts[account])
		}
		channels[fold(name)] = compiled
	}
	return channels
}

// compileGroups gives ids that differ only in case the layers of them all, as no session key can tell them apart.
func compileGroups(path string, source map[string]spec.ToolPolicy) groups {
	compiled := groups{}
	for _, id := range slices.Sorted(maps.Keys(source)) {
		layers := scope{path + ".groups." + id + ".tools", source[id]}.narrowing()
		if earlier := compiled[fold(id)]; earlier != nil {
			layers = append(layers, earlier.layers...)
		}
		compiled[fold(id)] = nil
		if len(layers) > 0 {
			compiled[fold(id)] = &group{layers}
		}
	}
	return compiled
}

// scope is a tools section and its place in the config.
type scope struct {
	path string
	spec.ToolPolicy
}

// narrowing returns the layers of the scope's deny and allow lists.
func (s scope) narrowing() []layer {
	var layers []layer
	if deny := compileList(s.path+".deny", s.Deny); len(deny) > 0 {
		layers = append(layers, denyLayer(deny))
	}
	if allow := compileList(s.path+".allow", s.Allow); len(allow) > 0 {
		layers = append(layers, allowLayer{s.path + ".allow", "no entry matches", append(allow, s.alsoAllow()...)})
	}
	return layers
}

func (s scope) alsoAllow() list { return compileList(s.path+".alsoAllow", s.AlsoAllow) }

// byProvider returns the sections for a model and for its provider, in that order.
func (s scope) byProvider(model string) []scope {
	provider, _, _ := strings.Cut(model, "/")
	var found []scope
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(s.ByProvider))) {
		if folded := fold(key); folded != "" && (folded == model || folded == provider) {
			found = append(found, scope{s.path + ".byProvider." + key, s.ByProvider[key]})
		}
	}
	slices.SortStableFunc(found, func(a, b scope) int { return cmp.Compare(len(b.path), len(a.path)) })
	return found
}

// chain holds the sections that apply to one agent.
type chain struct {
	global, own               scope
	globalByModel, ownByModel []scope
}

func (c chain) scopes() []scope {
	return slices.Concat([]scope{c.global}, c.globalByModel, []scope{c.own}, c.ownByModel)
}

// key is equal for chains in which the same sections say something.
func (c chain) key() string {
	var key strings.Builder
	for _, s := range c.scopes() {
		if s.Profile != "" || len(s.Allow)+len(s.AlsoAllow)+len(s.Deny) > 0 {
			key.WriteString(strconv.Quote(s.path))
		}
	}
	return key.String()
}

func (c chain) layers() []layer {
	layers := slices.Concat(profileLayer([]scope{c.own, c.global}), profileLayer(slices.Concat(c.ownByModel, c.globalByModel)))
	for _, s := range c.scopes() {
		layers = append(layers, s.narrowing()...)
	}
	return layers
}

// profileLayer takes the first profile and the first alsoAllow among scopes.
func profileLayer(scopes []scope) []layer {
	i := slices.IndexFunc(scopes, func(s scope) bool { return s.Profile != "" })
	if i < 0 {
		return nil
	}
	path, name := scopes[i].path+".profile", scopes[i].Profile
	rules := compileList(path, profile(fold(name)))
	for i := range rules {
		rules[i].text = name
	}
	if i := slices.IndexFunc(scopes, func(s scope) bool { return len(s.AlsoAllow) > 0 }); i >= 0 {
		rules = append(rules, scopes[i].alsoAllow()...)
	}
	return []layer{allowLayer{path, "not in " + name, rules}}
}
