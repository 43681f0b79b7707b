package ui

import (
	"errors"
	"net/http"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

var errStale = errors.New("the config has changed since this editor read it; nothing was written")

// draft is the editor's text, and the hash of the sources that it was made from.
type draft struct {
	Text     string `json:"text"`
	BaseHash string `json:"baseHash"`
}

func (u *UI) config(request) (draft, *httperr.Error) {
	// The hash is read first, so an edit between the two reads makes the draft stale rather than wrong.
	cfg := load.Load(u.Controller.Info().Sources)
	current, err := readSection(cfg)
	if err != nil {
		return draft{}, refuseEdit(err)
	}
	return draft{Text: indented(current.shown.JSON()) + "\n", BaseHash: cfg.Hash}, nil
}

// parse returns the draft's tree. Its error is a spec.Problem.
func (d draft) parse() (*document.Node, error) {
	edited, err := document.ParseJSON5("", d.Text)
	if err == nil && !edited.Is(document.Object) {
		err = spec.Problem{Position: spec.Position{Line: 1}, Message: "the section must be an object", Remedy: `write {"servers": {}} for one with no servers`}
	}
	return edited, err
}

// plan is the edit that makes a config what the draft says.
func (d draft) plan(cfg *spec.Config) ([]edit.Change, error) {
	if cfg.Hash != d.BaseHash {
		return nil, errStale
	}
	edited, err := d.parse()
	if err != nil {
		return nil, err
	}
	current, err := readSection(cfg)
	if err == nil {
		err = current.restore(edited)
	}
	if err != nil {
		return nil, err
	}
	return current.changes(edited), nil
}

// verdict is what saving a draft would do. The positions of its problems are in the draft's text.
type verdict struct {
	// Errors forbid saving. Warnings do not.
	Errors   []spec.Problem     `json:"errors"`
	Warnings []spec.Problem     `json:"warnings"`
	Changes  []reconcile.Change `json:"changes"`
	// Logouts names the deleted entries whose OAuth logins would end.
	Logouts []string `json:"logouts"`
}

func (u *UI) check(_ request, d draft) (verdict, *httperr.Error) {
	edited, err := d.parse()
	if syntax, ok := errors.AsType[spec.Problem](err); ok {
		return verdict{Errors: []spec.Problem{syntax}}, nil
	}
	after, err := edit.Preview(u.Controller.Info().Sources, d.plan)
	if faults, ok := errors.AsType[*edit.InvalidError](err); ok {
		return verdict{Errors: located(edited, faults.Problems)}, nil
	} else if err != nil {
		return verdict{}, refuseEdit(err)
	}
	warnings := slices.Concat(after.AllProblems(), after.Warnings)
	for _, name := range after.Names() {
		warnings = append(warnings, after.Servers[name].Warnings...)
	}
	warnings = slices.DeleteFunc(located(edited, warnings), func(p spec.Problem) bool { return p.Line == 0 })
	before := u.Controller.Servers.Config()
	return verdict{Warnings: warnings, Changes: planned(before, after), Logouts: u.registry().EndingLogins(before, after)}, nil
}

func (u *UI) registry() *admin.Registry {
	return &admin.Registry{Sources: u.Controller.Info().Sources}
}

func located(edited *document.Node, problems []spec.Problem) []spec.Problem {
	for i, problem := range problems {
		problems[i].Position = locate(edited, problem)
	}
	return problems
}

// planned is reconcile.Diff, with the servers that reconnect only to hear that Apps are on or off.
func planned(from, to *spec.Config) []reconcile.Change {
	changes := reconcile.Diff(from, to)
	if from.Apps.Enabled == to.Apps.Enabled {
		return changes
	}
	for _, name := range to.Names() {
		if !from.Servers[name].Runnable() || !to.Servers[name].Runnable() {
			continue
		}
		i := slices.IndexFunc(changes, func(c reconcile.Change) bool { return c.Server == name })
		if i < 0 {
			i, changes = len(changes), append(changes, reconcile.Change{Server: name})
		}
		changes[i].Action, changes[i].Fields = reconcile.Replace, append(changes[i].Fields, "mcp.apps.enabled")
	}
	return changes
}

type switchRequest struct {
	Server  string `json:"server"`
	Enabled *bool  `json:"enabled"`
}

// enable flips one entry's switch, and returns once that is in force. It needs no base hash, as it overwrites nothing else.
func (u *UI) enable(r request, in switchRequest) (struct{}, *httperr.Error) {
	if in.Enabled == nil {
		return struct{}{}, invalid("enabled must be true or false")
	}
	_, err := u.registry().Configure(r.Context(), in.Server, admin.Patch{Enabled: in.Enabled}, false)
	if _, unknown := errors.AsType[*admin.UnknownServerError](err); unknown {
		return struct{}{}, unknownServer(in.Server)
	} else if err == nil {
		err = u.Controller.Watcher.Sync(r.Context(), false)
	}
	return struct{}{}, refuseEdit(err)
}

// refuseEdit returns nil for no error.
func refuseEdit(err error) *httperr.Error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errStale):
		return &httperr.Error{Status: http.StatusConflict, Type: "conflict", Message: err.Error()}
	case errors.Is(err, edit.ErrReadOnly):
		return &httperr.Error{Status: http.StatusForbidden, Type: "read_only", Message: err.Error()}
	}
	return invalid(err.Error())
}
