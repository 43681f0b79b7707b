package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

const (
	// ClientPrefix is what Claude Code puts before each tool of a server that it knows as "openclaw".
	ClientPrefix = "mcp__openclaw__"
	// MaxNamed bounds the tools that one finding spells out.
	MaxNamed = 5
)

// checkConditions reports the first condition that is false for a cause which no other finding gives.
func (e *examination) checkConditions() {
	if e.live == nil || !e.ok() {
		return
	}
	for _, t := range []conditions.Type{conditions.Accepted, conditions.Authorized, conditions.UpToDate, conditions.Ready} {
		c := e.live.Conditions.Find(t)
		if c == nil || e.holds(t) {
			continue
		}
		switch message := fmt.Sprintf("%s=False (%s): %s", t, c.Reason, c.Message); c.Reason {
		case conditions.Starting, conditions.RollingOut:
			e.add(Info, "the server is still starting; look again with openclaw mcp status")
		case conditions.LoginRequired:
			e.add(Warning, e.loginAdvice())
		default:
			e.add(Error, message+"\nonce that is mended, run openclaw mcp reload; for its output, run "+spec.Command("logs", e.server.Name))
		}
		return
	}
}

func (e *examination) loginAdvice() string {
	return "no usable OAuth login is stored; run " + spec.Command("login", e.server.Name)
}

func (e *examination) checkProbe() {
	switch probe, probed := e.Probes[e.server.Name]; {
	case !probed:
	case probe.Failure != "":
		e.add(Error, "the probe failed: "+probe.Failure)
	default:
		e.add(Info, fmt.Sprintf("the probe connected; tools offered: %d", probe.Tools))
		for _, notice := range probe.Notices {
			e.add(Warning, notice)
		}
	}
}

func (e *examination) checkTools() {
	items := e.Tools[e.server.Name]
	var hidden, long []string
	for _, item := range items {
		switch {
		case item.Unpinned:
			e.add(Warning, fmt.Sprintf("tool %q is withheld: %s", item.OwnName, item.Hidden))
		case item.Filtered:
		case item.Hidden != "":
			hidden = append(hidden, fmt.Sprintf("tool %q is hidden: %s", item.OwnName, item.Hidden))
		case len(ClientPrefix+item.Name) > pool.MaxName:
			long = append(long, item.Name)
		}
	}
	if len(hidden) > 0 {
		e.add(Info, abridge(hidden, "\n"))
	}
	if len(long) > 0 {
		e.add(Info, fmt.Sprintf("a client's prefix, such as %s, would take these names past %d characters: %s; shorten the server's name, or point the client at %s",
			ClientPrefix, pool.MaxName, abridge(long, ", "), spec.Command("proxy", e.server.Name)))
	}
	if len(items) == 0 {
		return
	}
	access := e.server.Settings.Access
	if filter := access.Filter; filter != nil {
		remedy := "correct it with " + spec.Command("tools", e.server.Name)
		e.checkPatterns("toolFilter.include", filter.Include, items, remedy)
		e.checkPatterns("toolFilter.exclude", filter.Exclude, items, remedy)
	}
	idle := slices.DeleteFunc(slices.Clone(access.RequireApproval), func(pattern string) bool {
		return slices.ContainsFunc(items, func(item pool.Item) bool { return pool.Guards(pattern, e.server.Name, item.OwnName) })
	})
	e.checkPatterns("requireApproval", idle, items, "it guards nothing until you correct it in the config")
}

// checkPatterns finds the patterns that match no tool. A glob may well be meant for tools to come, unless it fits a pooled name.
func (e *examination) checkPatterns(key string, patterns []string, items []pool.Item, remedy string) {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.OwnName
	}
	for _, pattern := range patterns {
		if slices.ContainsFunc(names, func(name string) bool { return spec.Match(pattern, name) }) {
			continue
		}
		message := fmt.Sprintf("%s names %q, which the server does not list", key, pattern)
		if i := slices.IndexFunc(items, func(item pool.Item) bool { return spec.Match(pattern, item.Name) }); i >= 0 {
			message += fmt.Sprintf(" (write the server's own names, such as %q)", names[i])
		} else if strings.Contains(pattern, "*") {
			continue
		} else if near := spec.Nearest(pattern, names); near != "" {
			message += fmt.Sprintf(" (did you mean %q?)", near)
		}
		e.add(Warning, message+"; "+remedy)
	}
}

func abridge(items []string, separator string) string {
	if len(items) > MaxNamed {
		items = append(items[:MaxNamed:MaxNamed], fmt.Sprintf("and %d more", len(items)-MaxNamed))
	}
	return strings.Join(items, separator)
}
