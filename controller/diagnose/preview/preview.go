// Package preview says what delivering a config would do, in a form that is safe to print.
package preview

import (
	"reflect"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Compare describes the way from one config to another. If a file or section of to has a fault, that is all it reports.
func Compare(from, to *spec.Config) control.ConfigDiff {
	p := control.ConfigDiff{Problems: to.AllProblems()}
	if vanished := missingFile(to); vanished != nil && missingFile(from) == nil {
		p.Problems = append(p.Problems, *vanished)
		return p
	} else if len(to.Problems) > 0 {
		return p
	}
	for _, step := range reconcile.Diff(from, to) {
		change, before, after := control.ServerChange{Change: step}, from.Servers[step.Server], to.Servers[step.Server]
		switch step.Action {
		case reconcile.Start:
			change.Launch = after.Summary
		case reconcile.Stop:
			change.Launch = before.Summary
		default:
			change.Values = entryFields(before, after, step.Fields)
		}
		p.Changes = append(p.Changes, change)
	}
	p.Sections = sectionFields(from, to)
	return p
}

func missingFile(cfg *spec.Config) *spec.Problem {
	if i := slices.IndexFunc(cfg.Warnings, func(p spec.Problem) bool { return p.Kind == spec.MissingFile }); i >= 0 {
		return &cfg.Warnings[i]
	}
	return nil
}

// AddUnfinished adds the starts and replacements that a controller still owes for entries that do not differ.
func AddUnfinished(p *control.ConfigDiff, report status.Report) {
	for _, server := range report.Servers {
		listed := slices.ContainsFunc(p.Changes, func(c control.ServerChange) bool { return c.Server == server.Name })
		if listed || !server.OK || server.Conditions.True(conditions.UpToDate) {
			continue
		}
		step := reconcile.Change{Server: server.Name, Action: reconcile.Start}
		if server.Conditions.True(conditions.Ready) {
			step.Action = reconcile.Replace
		}
		p.Changes = append(p.Changes, control.ServerChange{Change: step, Launch: server.Launch, Unfinished: server.Conditions.Find(conditions.UpToDate).Message})
	}
	slices.SortFunc(p.Changes, func(a, b control.ServerChange) int { return strings.Compare(a.Server, b.Server) })
}

// entryFields gives the values of an entry that differ as written, and the bare name of a key that differs only in what it expands to.
func entryFields(before, after *spec.Server, keys []string) (fields []control.FieldChange) {
	old, now := written(nil, before.Raw), written(nil, after.Raw)
	// The text of an invalid entry is not what runs.
	if !before.LastGood {
		fields = differences(nil, old, now)
	}
	unexplained := len(fields) == 0
	for _, key := range keys {
		if unexplained || old.member(key).plain != nil && old.member(key).equal(now.member(key)) {
			fields = append(fields, control.FieldChange{Path: key})
		}
	}
	return fields
}

func sectionFields(from, to *spec.Config) (fields []control.FieldChange) {
	a, b := from.Policy, to.Policy
	for _, section := range []struct {
		path string
		// same is about the keys that mean something here. OpenClaw keeps many others in these sections.
		same bool
	}{
		{"gateway", same(from.Gateway, to.Gateway) && same(a.HTTPAllow, b.HTTPAllow) && same(a.HTTPDeny, b.HTTPDeny)},
		{"tools", same(a.Tools, b.Tools) && same(a.Subagents, b.Subagents)},
		{"agents", same(a.Agents, b.Agents) && a.DefaultModel == b.DefaultModel && a.MaxSpawnDepth == b.MaxSpawnDepth},
		{"channels", same(a.Channels, b.Channels) && same(from.Webhook, to.Webhook)},
		{"session", a.MainKey == b.MainKey && a.GlobalScope == b.GlobalScope},
		{"commands.ownerAllowFrom", same(from.OwnerAllowFrom, to.OwnerAllowFrom)},
		{"mcp.apps", from.Apps == to.Apps},
		{"mcp.sessionIdleTtlMs", from.SessionIdleTTL == to.SessionIdleTTL},
	} {
		path, old, now := strings.Split(section.path, "."), from.Sections[section.path], to.Sections[section.path]
		// Where a variable has no value, the section was not read, and only its text can tell.
		read := from.Unusable|to.Unusable == 0
		if section.same && read && spec.References(string(old)+string(now)) == nil {
			continue
		}
		found := differences(path, written(path, old), written(path, now))
		if found == nil && !section.same && read {
			found = []control.FieldChange{{Path: section.path}}
		}
		fields = append(fields, found...)
	}
	for i, field := range fields {
		fields[i].NeedsRestart = spec.MatchAny([]string{"gateway.port", "gateway.bind", "gateway.customBindHost", "gateway.tls.*"}, field.Path)
	}
	return fields
}

func same[T any](a, b T) bool { return reflect.DeepEqual(a, b) }
