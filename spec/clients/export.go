package clients

import (
	"fmt"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// Export writes the servers of a config in a client's own form.
type Export struct {
	Config  *spec.Config
	Sources load.Sources
	// Client is ClaudeCode, Gemini or Codex.
	Client Client
	// Agent is the agent whose policy applies, and whom codex.agents must name. Empty means the default policy, and nobody.
	Agent string
	// Program is the absolute path of this program.
	Program string
	// Prefix returns what begins the pooled names of a server's tools.
	Prefix func(server string) string
	// Token returns the current access token of a server that uses OAuth.
	Token func(server string) (string, error)
}

// Exported is a file's content, and what its user should know.
type Exported struct {
	Content []byte
	Notes   []string
}

func (e *Exported) note(server, text string) { e.Notes = append(e.Notes, server+": "+text) }

// Servers gives each enabled server an entry. One that the client could not run as we
// do, with every restriction, gets an entry that reaches it through "mcp proxy".
func (e Export) Servers() (out Exported, err error) {
	rules, err := e.rules(&out)
	if err != nil {
		return out, err
	}
	if err := checkEntries(e.Config, true); err != nil {
		return out, err
	}
	entries := map[string]native{}
	for _, name := range e.Config.Names() {
		switch server := e.Config.Servers[name]; {
		case !server.Enabled:
		case !e.selects(server):
			out.note(name, "left out, since codex.agents keeps it for "+strings.Join(server.Codex.Agents, ", ")+"; see --agent")
		case !rules.Reaches(e.Prefix(name), server.Origin.Plugin):
			out.note(name, "left out, since the tool policy allows none of its tools")
		default:
			if entry, err := e.entry(server, e.limited(rules, server), &out); err != nil {
				out.note(name, "left out: "+err.Error())
			} else {
				entries[name] = entry
			}
		}
	}
	out.Content, err = e.encode(entries)
	return out, err
}

// ViaProxy gives the one entry that reaches every server through "mcp proxy".
func (e Export) ViaProxy() (out Exported, err error) {
	if _, err := e.rules(&out); err != nil {
		return out, err
	}
	var servers []*spec.Server
	for _, name := range e.Config.Names() {
		if server := e.Config.Servers[name]; server.Enabled {
			if servers = append(servers, server); !e.selects(server) {
				out.note(name, "the proxy offers it, since it follows the tool policy and not codex.agents; deny it there, or leave out --via-proxy")
			}
		}
	}
	out.Content, err = e.encode(map[string]native{"openclaw": e.proxy(nil, servers...)})
	return out, err
}

// checkEntries refuses invalid entries, of which a restriction may have been misread.
func checkEntries(cfg *spec.Config, onlyEnabled bool) error {
	var faults []spec.Problem
	for _, name := range cfg.Names() {
		if server := cfg.Servers[name]; server.Enabled || !onlyEnabled {
			faults = append(faults, faultsOf(server)...)
		}
	}
	if faults != nil {
		return &edit.InvalidError{Problems: faults}
	}
	return nil
}

// rules returns the agent's policy, and points out an id that may be mistyped.
func (e Export) rules(out *Exported) (*policy.Rules, error) {
	compiled := policy.Compile(e.Config.Policy)
	caller, err := compiled.Resolve(policy.Caller{Agent: e.Agent})
	if err != nil {
		return nil, err
	}
	known := func(agent spec.Agent) bool { return strings.EqualFold(strings.TrimSpace(agent.ID), caller.Agent) }
	if agents := e.Config.Policy.Agents; len(agents) > 0 && !slices.ContainsFunc(agents, known) {
		out.Notes = append(out.Notes, fmt.Sprintf("the config has no agent %q, so only the global policy applies", caller.Agent))
	}
	return compiled.For(caller), nil
}

// selects applies codex.agents, which concerns no other client.
func (e Export) selects(server *spec.Server) bool {
	return e.Client != Codex || server.Codex == nil || server.Codex.Agents == nil ||
		slices.ContainsFunc(server.Codex.Agents, func(agent string) bool { return strings.EqualFold(agent, strings.TrimSpace(e.Agent)) })
}

// limited reports whether the rules could refuse some tool of a server. It tries a name that no rule spells, and each that one denies.
func (e Export) limited(rules *policy.Rules, server *spec.Server) bool {
	patterns := append(denials(e.Config.Policy.Tools), "*")
	for _, agent := range e.Config.Policy.Agents {
		patterns = append(patterns, denials(agent.Tools)...)
	}
	prefix := e.Prefix(server.Name)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.ReplaceAll(pattern, "*", "\x00")
		if _, own, pooled := strings.Cut(pattern, "__"); pooled {
			pattern = own
		} else if strings.HasPrefix(pattern, "group:") {
			return false
		}
		return !rules.Check(policy.Tool{Name: prefix + pattern, OwnName: pattern, Plugin: server.Origin.Plugin}).Allowed
	})
}

func denials(tools spec.ToolPolicy) []string {
	patterns := slices.Clone(tools.Deny)
	for _, provider := range tools.ByProvider {
		patterns = append(patterns, provider.Deny...)
	}
	return patterns
}

func (e Export) entry(server *spec.Server, limited bool, out *Exported) (native, error) {
	p, err := e.project(server)
	if err != nil {
		return native{}, err
	}
	if p.needIf(limited, "the tool policy"); len(p.unmet) > 0 {
		out.note(server.Name, fmt.Sprintf("goes through openclaw mcp proxy, since %s cannot express %s", e.Client, strings.Join(p.unmet, ", ")))
		return e.proxy(server, server), nil
	}
	if server.Launch.OAuth != nil {
		token, err := e.Token(server.Name)
		if err != nil {
			return native{}, err
		}
		p.setHeader("Authorization", "Bearer "+token)
		p.notes = append(p.notes, "holds the current access token, which will expire; with --via-proxy the login stays fresh")
	}
	for _, note := range p.notes {
		out.note(server.Name, note)
	}
	return p.native, nil
}
