package reconcile

import (
	"reflect"
	"time"
)

const (
	// LongCall is how long a call may run before a replacement stops holding new calls back for it.
	LongCall = 5 * time.Second
	// MaxPostponement is how long a replacement gives way to long calls, in request timeouts.
	MaxPostponement = 10

	// A replacement looks at the calls in flight every holdPoll while it holds others back,
	// and else every longCallPoll.
	holdPoll     = 2 * time.Millisecond
	longCallPoll = 100 * time.Millisecond
)

// Step is what to do now. With None, Again is when time alone may change the answer, or zero for never.
type Step struct {
	Action Action
	Again  time.Time
}

// Plan returns the next step. The caller takes it and asks again, until the answer is None.
func Plan(want Desired, have Observed, now time.Time) Step {
	p := planner{Desired: want, Observed: have, now: now}
	for _, decide := range [...]func() Action{p.withdraw, p.resolve, p.refilter, p.connect, p.rest, p.refresh} {
		if action := decide(); action != None {
			return Step{Action: action}
		}
	}
	return Step{Again: p.again}
}

type planner struct {
	Desired
	Observed
	now   time.Time
	again time.Time
}

// due reports whether a time has come. If it has not, it asks to be called then.
func (p *planner) due(at time.Time) bool {
	if !at.After(p.now) {
		return true
	}
	p.callAgain(at)
	return false
}

func (p *planner) callAgain(at time.Time) {
	if p.again.IsZero() || at.Before(p.again) {
		p.again = at
	}
}

// current reports whether the serving revision is the desired one.
func (p *planner) current() bool { return p.Serving != nil && p.Serving.Launch == p.Launch }

// outdated reports whether there is a desired revision to roll out.
func (p *planner) outdated() bool { return p.Run && p.Launch != "" && !p.current() }

// wantsConnection reports whether the instance should be connected, to whichever revision.
func (p *planner) wantsConnection() bool {
	switch {
	case p.Yield:
		return false
	case p.NeedsCall:
		return p.Awaited
	}
	return p.Busy || !p.OnDemand
}

// needsRevival reports whether the serving revision is down and should not be.
func (p *planner) needsRevival() bool { return p.Serving != nil && !p.Connected && p.wantsConnection() }

// withdraw ends what is no longer wanted.
func (p *planner) withdraw() Action {
	switch {
	case p.Serving != nil && (!p.Run || p.Revival.Parked):
		return Stop
	case p.Starting != "" && !p.Aborting && !p.startIsWanted():
		return Abort
	case p.Holding && p.Connected && (!p.outdated() || p.Next.Parked):
		return Resume
	case p.Run && !p.EndAt.IsZero() && p.due(p.EndAt):
		return Expire
	}
	return None
}

// startIsWanted reports whether the start in progress should go on.
func (p *planner) startIsWanted() bool {
	editHasFailed := p.outdated() && p.Next.Failures > 0
	if p.Serving != nil && p.Starting == p.Serving.Launch {
		// A fresh edit goes ahead of a reconnect. An edit that has failed does not, or it would starve the reconnect.
		return !p.Yield && (!p.outdated() || editHasFailed)
	}
	if !p.Run || p.Starting != p.Launch || p.Yield && p.Known {
		return false
	}
	// One more try of a failed rollout gives way to the first try to bring back what was serving.
	givesWay := editHasFailed && p.needsRevival() && !p.Revival.KeepsFailing() && p.Strategy != StopFirst
	return !givesWay
}

func (p *planner) resolve() Action {
	if !p.ResolveAt.IsZero() && p.due(p.ResolveAt) {
		return Resolve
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
	isFreshEdit := p.outdated() && p.Next.Failures == 0
	isDown := !p.Connected && !p.Stopping
	switch {
	case isDown && p.SpareFits && p.wantsConnection() && p.due(p.Next.RetryAt):
		return TakeOver
	case isDown && isFreshEdit && p.Known && !p.wantsConnection():
		return Adopt
	case !isFreshEdit && p.needsRevival() && p.due(p.Revival.RetryAt) && p.isFreeToConnect():
		return Reconnect
	case !p.outdated() || p.Next.Parked || !p.due(p.Next.RetryAt):
		return None
	case p.Yield:
		return p.proveBesideCallers()
	case p.Connected:
		return p.replaceConnected()
	}
	return p.connectDesired()
}

func (p *planner) isFreeToConnect() bool {
	return !p.Blocked && (p.Strategy == Overlap || !p.Stopping)
}

// proveBesideCallers tries a new revision on behalf of the callers' instances, which follow once it has passed.
func (p *planner) proveBesideCallers() Action {
	if p.Known || p.Strategy == StopFirst {
		return None
	}
	return Trial
}

// connectDesired connects the desired revision, for an instance that is not connected.
func (p *planner) connectDesired() Action {
	isWanted := p.wantsConnection()
	mustProve := p.Prove && !p.Known
	switch {
	case !isWanted && !mustProve || !p.isFreeToConnect():
		return None
	case !isWanted && p.NeedsCall:
		return Trial
	case p.Serving == nil:
		return Start
	}
	return Replace
}

// replaceConnected takes the next step of a rollout, for an instance whose old revision is connected.
func (p *planner) replaceConnected() Action {
	switch {
	case p.Strategy == Overlap:
		return Replace
	case p.Strategy == TryFirst && !p.Tried:
		return Trial
	case p.Activity.Calls == 0 && !p.Activity.AwaitsAgent:
		return Vacate
	}
	hasLongCall := p.Activity.AwaitsAgent || p.now.Sub(p.Activity.Oldest) > LongCall
	mayPostpone := p.now.Before(p.OutdatedAt.Add(MaxPostponement * p.Settings.RequestTimeout))
	shouldHold := !hasLongCall || !mayPostpone
	switch {
	case shouldHold && !p.Holding:
		return Hold
	case !shouldHold && p.Holding:
		return Resume
	case hasLongCall:
		p.callAgain(p.now.Add(longCallPoll))
	default:
		p.callAgain(p.now.Add(holdPoll))
	}
	return None
}

// rest closes a connection that nobody needs.
func (p *planner) rest() Action {
	idleTimeout := p.Settings.IdleTimeout
	wasOnlyProved := p.Settings.Lazy && !p.Used && !p.Busy
	switch {
	case !p.Connected:
	case p.Yield || wasOnlyProved:
		return Sleep
	case idleTimeout > 0 && p.Busy:
		p.callAgain(p.now.Add(idleTimeout))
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
