package reconcile

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// situation is any state of one instance, with the step that Plan takes in it.
type situation struct {
	want   Desired
	have   Observed
	action Action
}

// connects reports whether the step starts a process that will get calls.
func (s situation) connects() bool {
	return slices.Contains([]Action{Start, Reconnect, Replace}, s.action)
}

func (s situation) hasLongCall() bool {
	activity := s.have.Activity
	return activity.AwaitsAgent || activity.Calls > 0 && now.Sub(activity.Oldest) > LongCall
}

func TestNoSituationMakesPlanBreakARuleOfInstances(t *testing.T) {
	forbidden := map[string]func(s situation) bool{
		"started an instance that should not run": func(s situation) bool {
			return !s.want.Run && (s.connects() || s.action == Trial || s.action == TakeOver)
		},
		"started an instance that must wait for another": func(s situation) bool {
			return s.have.Blocked && !s.have.Connected && s.connects()
		},
		"started a second copy without rollout: overlap": func(s situation) bool {
			return s.want.Strategy != Overlap && (s.have.Connected || s.have.Stopping) && s.connects()
		},
		"started a spare beside callers": func(s situation) bool { return s.want.Yield && s.connects() },
		"started an instance for a caller that only lists": func(s situation) bool {
			onlyLists := s.want.OnDemand && s.have.Known && !s.have.Busy && !s.have.Connected
			return onlyLists && (s.connects() || s.action == TakeOver)
		},
		"stopped the old process before a trial": func(s situation) bool {
			return s.action == Vacate && s.want.Strategy == TryFirst && !s.have.Tried
		},
		"stopped the old process during a call": func(s situation) bool {
			return s.action == Vacate && (s.have.Activity.Calls > 0 || s.have.Activity.AwaitsAgent)
		},
		"held calls back for a long call": func(s situation) bool {
			mayPostpone := now.Sub(s.have.OutdatedAt) < MaxPostponement*s.want.Settings.RequestTimeout
			return s.action == Hold && s.hasLongCall() && mayPostpone
		},
		"ended an instance that has no timeout": func(s situation) bool {
			return s.action == Expire && s.want.EndAt.IsZero()
		},
	}
	rapid.Check(t, func(t *rapid.T) {
		// Most situations call for no step, so each case tries many.
		for _, s := range rapid.SliceOfN(rapid.Custom(drawSituation), 100, 100).Draw(t, "situations") {
			for fault, holds := range forbidden {
				if holds(s) {
					t.Fatalf("Plan %s: %+v", fault, s)
				}
			}
		}
	})
}

func drawSituation(t *rapid.T) situation {
	flag := func(name string) bool { return rapid.Bool().Draw(t, name) }
	settings := spec.Settings{RequestTimeout: time.Minute}
	revisions := []*Revision{nil, {Launch: "old", Settings: settings}, {Launch: "new", Settings: settings}}
	attempts := rapid.SampledFrom([]Attempts{{}, {Failures: 2, RetryAt: now}, {Failures: 2, RetryAt: now.Add(1)}})
	activities := []upstream.Activity{
		{},
		{Calls: 1, Oldest: now},
		{Calls: 1, Oldest: now.Add(-2 * LongCall)},
		{AwaitsAgent: true},
	}

	want := Desired{
		Run:       flag("run"),
		Revision:  Revision{Launch: "new", Settings: settings},
		Strategy:  rapid.SampledFrom([]Strategy{Overlap, StopFirst, TryFirst}).Draw(t, "strategy"),
		OnDemand:  flag("on demand"),
		Prove:     flag("prove"),
		NeedsCall: flag("needs call"),
		Yield:     flag("yield"),
	}
	have := Observed{
		Serving:    rapid.SampledFrom(revisions).Draw(t, "serving"),
		Stopping:   flag("stopping"),
		Blocked:    flag("blocked"),
		SpareFits:  flag("spare fits"),
		Known:      flag("known"),
		Tried:      flag("tried"),
		Next:       attempts.Draw(t, "next"),
		Revival:    attempts.Draw(t, "revival"),
		OutdatedAt: rapid.SampledFrom([]time.Time{now, now.Add(-time.Hour)}).Draw(t, "outdated at"),
		Holding:    flag("holding"),
		Busy:       flag("busy"),
	}
	have.Awaited = have.Busy && flag("awaited")
	have.Connected = have.Serving != nil && flag("connected")
	if have.Connected {
		have.Activity = rapid.SampledFrom(activities).Draw(t, "activity")
	}
	return situation{want: want, have: have, action: Plan(want, have, now).Action}
}
