package pool

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// View is the pool at one moment, as one caller may see it. What cannot be called is not in it.
//
// Methods take a scope: "" for the whole pool under pooled names, or a server's name for that server under its own.
type View struct {
	*snapshot
	rules *policy.Rules
	// verdicts remembers the policy's answer for each entry, so that a call costs the same under any number of rules.
	verdicts []atomic.Uint32
	// encoded caches a func() jsontext.Value for each listKey.
	encoded sync.Map
	// fingerprints caches a Fingerprint for each scope.
	fingerprints sync.Map
}

type listKey struct {
	scope  string
	modern bool
}

const (
	undecided = iota
	allowed
	denied
)

// View returns the pool as a caller sees it, and the caller with its agent and session key filled in.
func (p *Pool) View(caller policy.Caller) (*View, policy.Caller, error) {
	return p.snapshot().view(caller)
}

// ViewOf is View for the agent of a call, whose own connections may list other things than their servers first did.
func (p *Pool) ViewOf(call *Call) (*View, policy.Caller, error) {
	return p.snapshotFor(call).view(call.Caller)
}

func (s *snapshot) view(caller policy.Caller) (*View, policy.Caller, error) {
	caller, err := s.policy.Resolve(caller)
	if err != nil {
		return nil, caller, &Error{Invalid, err.Error()}
	}
	rules := s.policy.For(caller)
	view, ok := s.views.Load(rules)
	if !ok {
		view, _ = s.views.LoadOrStore(rules, &View{snapshot: s, rules: rules, verdicts: make([]atomic.Uint32, len(s.entries))})
	}
	return view.(*View), caller, nil
}

// allows reports whether a tool passes its entry's restrictions and the caller's policy. e may be nil.
func (v *View) allows(e *entry) bool {
	if e == nil || e.hidden != "" {
		return false
	}
	verdict := v.verdicts[e.index].Load()
	if verdict == undecided {
		if verdict = denied; v.rules.Check(e.forPolicy()).Allowed {
			verdict = allowed
		}
		v.verdicts[e.index].Store(verdict)
	}
	return verdict == allowed
}

// listed returns the tools that a model is shown.
func (v *View) listed(scope string) []*entry {
	var all []*entry
	if scope == "" {
		all = slices.Clone(v.sorted())
	} else if sec := v.byServer[scope]; sec != nil {
		for i := range len(sec.entries) - len(sec.utilities) {
			all = append(all, &sec.entries[i])
		}
	}
	return slices.DeleteFunc(all, func(e *entry) bool { return !e.forModel || !v.allows(e) })
}

// Listed is a tool as it is listed.
type Listed struct {
	Name       string
	Definition jsontext.Value
}

// Tools returns the tools of a scope: the pool's by name, one server's in its own order.
func (v *View) Tools(scope string, modern bool) []Listed {
	entries := v.listed(scope)
	tools := make([]Listed, len(entries))
	for i, e := range entries {
		t := Listed{e.ownName, e.raw}
		if e.modernOutput && !modern {
			members, _ := wire.ParseObject(e.raw)
			t.Definition = members.Without("outputSchema").JSON()
		}
		if scope == "" {
			t = Listed{e.name, wire.Replace(t.Definition, "name", wire.Quote(e.name))}
		}
		tools[i] = t
	}
	return tools
}

// EncodedTools returns the result of tools/list, which is encoded once for each view. wrap completes the result around its array.
func (v *View) EncodedTools(scope string, modern bool, wrap func(tools jsontext.Value) jsontext.Value) jsontext.Value {
	if scope != "" && v.byServer[scope] == nil {
		return wrap(wire.Array(nil))
	}
	encode, ok := v.encoded.Load(listKey{scope, modern})
	if !ok {
		encode, _ = v.encoded.LoadOrStore(listKey{scope, modern}, sync.OnceValue(func() jsontext.Value {
			var definitions []jsontext.Value
			for _, t := range v.Tools(scope, modern) {
				definitions = append(definitions, t.Definition)
			}
			return wrap(wire.Array(definitions))
		}))
	}
	return encode.(func() jsontext.Value)()
}

// Headers returns the arguments that a modern HTTP call of a tool must mirror.
func (v *View) Headers(scope, name string) []wire.ParamHeader {
	if e := v.find(scope, name); v.allows(e) {
		return e.headers
	}
	return nil
}

// Fingerprint differs between two views of a scope exactly where their lists do.
type Fingerprint struct{ Tools, Prompts, Resources uint64 }

// Fingerprint sums up the lists of a scope.
func (v *View) Fingerprint(scope string) Fingerprint {
	var f Fingerprint
	if scope != "" && v.byServer[scope] == nil {
		return f
	}
	if known, ok := v.fingerprints.Load(scope); ok {
		return known.(Fingerprint)
	}
	defer func() { v.fingerprints.Store(scope, f) }()
	for _, e := range v.listed(scope) {
		f.Tools = fold(fold(f.Tools, e.sum), maphash.String(seed, e.name))
	}
	for _, sec := range v.within(scope) {
		if v.allows(sec.utilityEntry(listPrompts)) {
			f.Prompts = fold(fold(f.Prompts, sec.promptSum), maphash.String(seed, sec.prefix))
		}
		if v.allows(sec.utilityEntry(listResources)) {
			f.Resources = fold(fold(f.Resources, sec.resourceSum), maphash.String(seed, sec.prefix))
		}
	}
	return f
}

// Offer is a server that a caller may use.
type Offer struct {
	Server, Prefix string
	// Catalog is nil while the server has no tools to offer.
	Catalog *upstream.Catalog
}

// Offers returns the servers of a scope of which the caller may use something.
func (v *View) Offers(scope string) []Offer {
	var offers []Offer
	for _, sec := range v.within(scope) {
		if sec.server.name != Builtin && v.sees(sec) {
			offers = append(offers, Offer{sec.server.name, sec.prefix, sec.catalog})
		}
	}
	return offers
}

// Sees reports whether the caller may know of a server, which need not be in the pool.
func (v *View) Sees(server string) bool {
	if sec := v.byServer[server]; sec != nil {
		return v.sees(sec)
	}
	return v.rules.Reaches(serverClaim(server).name+Separator, "")
}

func (v *View) sees(sec *section) bool {
	if len(sec.entries) == 0 {
		return v.rules.Reaches(sec.prefix+Separator, sec.plugin)
	}
	for i := range sec.entries {
		if v.allows(&sec.entries[i]) {
			return true
		}
	}
	return false
}

// awaits reports whether a call that finds no tool to use waits for the first start of a server, which may yet
// bring one. It does not depend on the tool, or the wait would tell a denied tool from an unknown one.
func (v *View) awaits(sec *section) bool {
	_, starting := v.starting[sec.server.name]
	return starting && (sec.server.name == Builtin || v.sees(sec) || v.rules.Reaches(sec.prefix+Separator, sec.plugin))
}
