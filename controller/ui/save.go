package ui

import (
	"net/http"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

type saveRequest struct {
	draft
	// Publish asks for a reconcile now, and for a line at each step of its rollout.
	Publish bool `json:"publish"`
}

// saved is one line of the answer to a save. In the last, no step is pending.
type saved struct {
	Warnings []string `json:"warnings"`
	Steps    []step   `json:"steps"`
}

// step is how far one server has come.
type step struct {
	reconcile.Change
	Outcome outcome `json:"outcome"`
	Message string  `json:"message,omitempty"`
}

type outcome string

const (
	pending outcome = "pending"
	done    outcome = "done"
	failed  outcome = "failed"
)

func (u *UI) save(w http.ResponseWriter, r request) *httperr.Error {
	in, refusal := decode[saveRequest](r.Request, document.MaxSize)
	if refusal != nil {
		return refusal
	}
	before := u.Controller.Servers.Config()
	written, err := u.registry().Edit(r.Context(), in.plan)
	if err != nil {
		return refuseEdit(err)
	}
	if !in.Publish {
		_ = emit(w, saved{Warnings: written.Warnings}) // A browser that has gone needs no reply.
		return nil
	}
	if _, err := u.Controller.Reload(r.Context()); err != nil {
		return &httperr.Error{Status: http.StatusServiceUnavailable, Type: "shutting_down", Message: "the config was saved, but the controller stopped before it could publish"}
	}
	streaming(w)
	changes := followed(before, u.Controller.Servers.Config())
	// Each start ends within its connection timeout, so this does too.
	for {
		changed := u.Controller.Servers.Changed()
		steps := progress(changes, u.Controller.Report())
		if emit(w, saved{Warnings: written.Warnings, Steps: steps}) != nil || !slices.ContainsFunc(steps, func(s step) bool { return s.Outcome == pending }) || !r.await(changed) {
			return nil
		}
	}
}

// followed adds to the plan the edited entries that may be saved and cannot run, as with an unset variable.
func followed(before, after *spec.Config) []reconcile.Change {
	changes := planned(before, after)
	for _, name := range after.Names() {
		old, entry := before.Servers[name], after.Servers[name]
		if entry.Enabled && len(entry.Problems) > 0 && (old == nil || !slices.Equal(old.Raw, entry.Raw)) &&
			!slices.ContainsFunc(changes, func(c reconcile.Change) bool { return c.Server == name }) {
			changes = append(changes, reconcile.Change{Server: name, Action: reconcile.Start})
		}
	}
	return changes
}

// progress judges each change as "mcp wait" would, except that a failed attempt ends the wait.
func progress(changes []reconcile.Change, report status.Report) []step {
	steps := make([]step, len(changes))
	for i, change := range changes {
		s := step{Change: change, Outcome: done}
		for _, unmet := range report.Unmet(change.Server) {
			if unmet.Reason == conditions.Starting || unmet.Reason == conditions.RollingOut {
				s.Outcome, s.Message = pending, ""
			} else if unmet.Server == change.Server && (s.Outcome == done || unmet.Type == conditions.UpToDate) {
				s.Outcome, s.Message = failed, unmet.Message
			}
		}
		steps[i] = s
	}
	return steps
}
