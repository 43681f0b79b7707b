// Package reconcile decides what to do about the difference between a server's desired and observed state. It is pure.
package reconcile

import (
	"reflect"
	"time"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Revision is one form of a server.
type Revision struct {
	// Launch is equal for two revisions exactly when one connection would do for both.
	Launch     string
	PerSession bool
	Settings   spec.Settings
}

// Desired is what the config asks of one server.
type Desired struct {
	// Run is false for a server that is absent, disabled, invalid or logged out.
	Run bool
	// Revision has an empty Launch while the entry's secrets are unresolved.
	Revision
}

// Observed is the actual state of one server.
type Observed struct {
	// Serving is the revision whose tools are offered, connected or not.
	Serving   *Revision
	Connected bool
	// Asleep means that the connection was closed for being idle.
	Asleep bool
	// Starting is the Launch of the start in progress. Aborting means that it has been told to end.
	Starting string
	Aborting bool
	// Stopping means that an earlier connection is not yet gone.
	Stopping bool
	// Saved means that the desired revision's catalog is known from an earlier run.
	Saved bool
	// Next holds the failures of the desired Launch, and Revival those of the serving one. They agree when the two are one.
	Next, Revival Attempts

	// Busy means that a call waits or is in flight. Used means that there was one since the connection began.
	Busy, Used bool
	IdleSince  time.Time
	// RefreshAt is when the serving credential is due for a refresh, if it is and none is under way.
	RefreshAt time.Time
}

// Action is one step towards the desired state.
type Action string

// The actions.
const (
	None Action = ""
	// Start connects a server that has no tools on offer.
	Start Action = "start"
	// Replace connects the desired revision beside the serving one, to take over once it has listed its tools.
	Replace Action = "replace"
	// Vacate closes the serving connection ahead of a Replace that may not overlap it. Calls wait.
	Vacate Action = "vacate"
	// Refilter gives the serving revision the desired settings.
	Refilter Action = "refilter"
	// Stop withdraws the server's tools and drains its connection.
	Stop Action = "stop"
	// Reconnect connects the serving revision again.
	Reconnect Action = "reconnect"
	// Abort ends a start that is no longer wanted.
	Abort Action = "abort"
	// Adopt offers a saved catalog without starting the server.
	Adopt Action = "adopt"
	// Sleep closes a connection that nobody needs.
	Sleep Action = "sleep"
	// Refresh renews the serving credential.
	Refresh Action = "refresh"
)

// Step is what to do now. With None, Again is when time alone will change the answer, or zero for never.
type Step struct {
	Action Action
	Again  time.Time
}

// Plan returns the next step. The caller takes it and asks again, until the answer is None.
func Plan(want Desired, have Observed, now time.Time) Step {
	p := planner{Desired: want, Observed: have, now: now}
	for _, decide := range []func() Action{p.withdraw, p.refilter, p.connect, p.rest, p.refresh} {
		if action := decide(); action != None {
			return Step{Action: action}
		}
	}
	return Step{Again: p.again}
}

type planner struct {
	Desired
	Observed
	now, again time.Time
}

// due reports whether a time has come, and otherwise asks to be called then.
func (p *planner) due(at time.Time) bool {
	if at.After(p.now) && (p.again.IsZero() || at.Before(p.again)) {
		p.again = at
	}
	return !at.After(p.now)
}

func (p *planner) current() bool { return p.Serving != nil && p.Serving.Launch == p.Launch }

// outdated reports whether there is a desired revision to roll out.
func (p *planner) outdated() bool { return p.Run && p.Launch != "" && !p.current() }

func (p *planner) withdraw() Action {
	if p.Serving != nil && (!p.Run || p.Revival.Parked) {
		return Stop
	}
	// One more try of a rollout that has failed gives way to the first try to bring back what was serving.
	yields := p.outdated() && p.Next.Failures > 0 && p.needsConnection() && p.Revival.Failures <= 1 && !p.Settings.Recreate
	wanted := p.Run && p.Starting == p.Launch && !yields
	// A fresh edit goes ahead of a reconnect. One that has failed does not, or it would starve it.
	reviving := p.Serving != nil && p.Starting == p.Serving.Launch && (!p.outdated() || p.Next.Failures > 0)
	if p.Starting != "" && !p.Aborting && !wanted && !reviving {
		return Abort
	}
	return None
}

func (p *planner) refilter() Action {
	if p.current() && !reflect.DeepEqual(p.Serving.Settings, p.Settings) {
		return Refilter
	}
	return None
}

func (p *planner) connect() Action {
	if !p.Run || p.Starting != "" {
		return None
	}
	if p.outdated() && p.Serving == nil && p.Saved && p.Next.Failures == 0 && (p.Settings.Lazy || p.PerSession) {
		return Adopt
	}
	free := !p.Settings.Recreate || !p.Stopping
	fresh := p.outdated() && p.Next.Failures == 0
	if !fresh && p.needsConnection() && p.due(p.Revival.RetryAt) && free {
		return Reconnect
	}
	switch {
	case !p.outdated() || p.Next.Parked || !p.due(p.Next.RetryAt):
		return None
	case p.Settings.Recreate && p.Connected:
		return Vacate
	case !free:
		return None
	case p.Serving == nil:
		return Start
	}
	return Replace
}

func (p *planner) needsConnection() bool {
	if p.Serving == nil || p.Serving.PerSession || p.Connected {
		return false
	}
	return p.Busy || !p.Settings.Lazy && (!p.Asleep || p.Settings.IdleTimeout == 0)
}

func (p *planner) rest() Action {
	idleTimeout := p.Settings.IdleTimeout
	switch {
	case !p.Connected:
	case p.Serving.PerSession || p.Settings.Lazy && !p.Used && !p.Busy:
		return Sleep // It was started only to prove the entry and learn its catalog.
	case idleTimeout > 0 && p.Busy:
		p.due(p.now.Add(idleTimeout))
	case idleTimeout > 0 && p.due(p.IdleSince.Add(idleTimeout)):
		return Sleep
	}
	return None
}

func (p *planner) refresh() Action {
	if !p.RefreshAt.IsZero() && p.due(p.RefreshAt) {
		return Refresh
	}
	return None
}
