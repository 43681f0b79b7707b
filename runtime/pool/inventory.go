package pool

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// Item is one tool of a server, shown or not, for the operator's eyes.
type Item struct {
	// Name is the pooled name.
	Name, OwnName string
	// Definition is the server's own.
	Definition jsontext.Value
	// Hidden says why the view's caller is not shown the tool, and what mends that.
	Hidden string
	// Filtered and Unpinned mark tools that toolFilter or pins withhold.
	Filtered, Unpinned bool
	// Utility marks the tools that we add for resources and prompts.
	Utility bool
	// Shortened marks a name that was cut to MaxName.
	Shortened bool
}

// Servers names every server in the pool, the built-in one too.
func (v *View) Servers() []string {
	names := make([]string, len(v.sections))
	for i, sec := range v.sections {
		names[i] = sec.server.name
	}
	return names
}

// Has reports whether a configured server is in the pool.
func (v *View) Has(server string) bool { return v.byServer[server] != nil && server != Builtin }

// Inventory returns every tool of a server.
func (v *View) Inventory(server string) []Item {
	sec := v.byServer[server]
	if sec == nil {
		return nil
	}
	items := make([]Item, len(sec.entries))
	for i := range sec.entries {
		e := &sec.entries[i]
		items[i] = Item{Name: e.name, OwnName: e.ownName, Definition: e.raw, Filtered: e.filtered, Unpinned: e.unpinned, Utility: e.utility != nil}
		items[i].Shortened = toolClaim(sec.prefix, server, e.ownName).shortened
		if !v.allows(e) || !e.forModel {
			d := v.explain(e)
			if items[i].Hidden = d.Rule; e.hidden == "" && e.forModel {
				items[i].Hidden = fmt.Sprintf("policy denies it (%s: %s); see openclaw mcp call --explain %s", d.Layer, d.Rule, e.name)
			}
		}
	}
	return items
}

// Allows reports whether the caller may use a tool, by its pooled name.
func (v *View) Allows(name string) bool { return v.allows(v.byName[name]) }

// Explain names the layer and rule that allow or deny a tool, by its pooled name.
func (v *View) Explain(name string) (policy.Decision, bool) {
	e := v.byName[name]
	if e == nil {
		return policy.Decision{}, false
	}
	return v.explain(e), true
}

func (v *View) explain(e *entry) policy.Decision {
	switch layer := "mcp.servers." + e.section.server.name; {
	case e.hidden != "":
		return policy.Decision{Layer: layer, Rule: e.hidden}
	case !e.forModel:
		return policy.Decision{Layer: layer, Rule: "its server offers it only to its own app (_meta.ui.visibility)"}
	}
	return v.rules.Check(e.forPolicy())
}
