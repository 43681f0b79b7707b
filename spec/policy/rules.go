package policy

import (
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Rules are the layers that apply to a caller. They are immutable.
type Rules struct {
	layers []layer
}

// Check decides on a tool, which must pass every layer. A refusal names the first
// layer that refuses, and a permission the last one that had to admit the tool.
func (r *Rules) Check(tool Tool) Decision {
	tool.Name, tool.OwnName, tool.Plugin = fold(tool.Name), fold(tool.OwnName), fold(tool.Plugin)
	verdict := Decision{Allowed: true, Rule: "no rule restricts it"}
	for _, l := range r.layers {
		switch decision := l.check(tool); {
		case !decision.Allowed:
			return decision
		case decision.Layer != "":
			verdict = decision
		}
	}
	return verdict
}

// layer is one step of the chain. It gets a folded tool, and leaves Layer empty when it has nothing to say.
type layer interface {
	check(tool Tool) Decision
}

// rule is one entry of a list.
type rule struct {
	// path and text are where the entry stands and how it reads, for decisions.
	path, text string
	pattern    string
	members    []string
}

type list []rule

func compileList(path string, entries []string) list {
	var rules list
	for _, text := range entries {
		if pattern := fold(text); pattern != "" {
			rules = append(rules, rule{path, text, pattern, members(pattern)})
		}
	}
	return rules
}

// covers reports whether the rule takes in a tool by its pooled name, its kind or its plugin.
func (r rule) covers(tool Tool) bool {
	switch r.pattern {
	case "bundle-mcp", "group:plugins":
		return !tool.Builtin
	case "group:openclaw":
		return tool.Builtin && inOpenClawGroup(tool.Name)
	}
	return r.pattern == tool.Plugin || slices.Contains(r.members, tool.Name) || spec.Match(r.pattern, tool.Name)
}

// coversOwnName reports whether the rule is a name, alias or glob that fits the server's own name for a tool.
func (r rule) coversOwnName(tool Tool) bool {
	return tool.OwnName != "" && (spec.Match(r.pattern, tool.OwnName) ||
		!strings.HasPrefix(r.pattern, "group:") && slices.Contains(r.members, tool.OwnName))
}

func (r rule) coversEitherName(tool Tool) bool { return r.covers(tool) || r.coversOwnName(tool) }

// find returns the first rule that matches a tool, as a decision.
func (l list) find(tool Tool, matches func(rule, Tool) bool, allowed bool) (Decision, bool) {
	for _, r := range l {
		if matches(r, tool) {
			return Decision{Allowed: allowed, Layer: r.path, Rule: r.text}, true
		}
	}
	return Decision{Allowed: true}, false
}

// denyLayer refuses what it lists, under either of a tool's names.
type denyLayer list

func (l denyLayer) check(tool Tool) Decision {
	decision, _ := list(l).find(tool, rule.coversEitherName, false)
	return decision
}

// builtinDenyLayer refuses the built-in tools that it lists, and no server's tools of the same name.
type builtinDenyLayer list

func (l builtinDenyLayer) check(tool Tool) Decision {
	decision, _ := list(l).find(tool, rule.covers, false)
	return decision
}

// allowLayer refuses what it does not list. It disregards own names,
// or a server could let itself in by what it calls its tools.
type allowLayer struct {
	path, miss string
	rules      list
}

func (l allowLayer) check(tool Tool) Decision {
	if decision, found := l.rules.find(tool, rule.covers, true); found {
		return decision
	}
	return Decision{Layer: l.path, Rule: l.miss}
}

// httpLayer is the default HTTP deny list, less what gateway.tools.allow lifts.
type httpLayer struct {
	denied, lifted list
	// reserved is what a lift by bare name leaves closed to this caller.
	reserved list
}

func (l httpLayer) check(tool Tool) Decision {
	denial, denied := l.denied.find(tool, rule.coversEitherName, false)
	if !denied {
		return denial
	}
	if lift, found := l.lifted.find(tool, rule.covers, true); found && !tool.Builtin {
		return lift
	}
	lift, found := l.lifted.find(tool, rule.coversEitherName, true)
	if !found {
		return denial
	}
	if reservation, reserved := l.reserved.find(tool, rule.coversEitherName, false); reserved {
		return reservation
	}
	return lift
}
