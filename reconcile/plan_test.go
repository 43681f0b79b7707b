package reconcile

import (
	"reflect"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

var now = time.Unix(1_000_000, 0)

func TestPlan(t *testing.T) {
	var (
		old     = &Revision{Launch: "old"}
		soon    = now.Add(time.Second)
		waiting = Attempts{Failures: 2, RetryAt: soon}
		due     = Attempts{Failures: 2, RetryAt: now}
		parked  = Attempts{Failures: 2, Parked: true}

		lazy    = Revision{Launch: "old", Settings: spec.Settings{Lazy: true}}
		idle    = Revision{Launch: "old", Settings: spec.Settings{IdleTimeout: time.Second}}
		next    = Revision{Launch: "new", Settings: spec.Settings{RequestTimeout: time.Minute}}
		same    = Desired{Run: true, Revision: *old}
		overlap = Desired{Run: true, Revision: next}

		recreate = Desired{Run: true, Revision: next, Strategy: StopFirst}
		auto     = Desired{Run: true, Revision: next, Strategy: TryFirst}
		proving  = Desired{Run: true, Revision: next, OnDemand: true, Prove: true}
		ofCaller = Desired{Run: true, Revision: next, OnDemand: true}
		byCall   = Desired{Run: true, Revision: next, NeedsCall: true, Prove: true}
		yielding = Desired{Run: true, Revision: next, Strategy: TryFirst, Yield: true, Prove: true}

		shortCall = upstream.Activity{Calls: 1, Oldest: now.Add(-LongCall)}
		longCall  = upstream.Activity{Calls: 1, Oldest: now.Add(-LongCall - 1)}
		question  = upstream.Activity{AwaitsAgent: true}
	)
	tried := func(activity upstream.Activity, holding bool, since time.Duration) Observed {
		return Observed{Serving: old, Connected: true, Tried: true, Activity: activity, Holding: holding, OutdatedAt: now.Add(-since)}
	}
	for name, c := range map[string]struct {
		want Desired
		have Observed
		step Step
	}{
		"a converged server needs nothing":    {same, Observed{Serving: old, Connected: true}, Step{}},
		"an absent server needs nothing":      {Desired{}, Observed{}, Step{}},
		"secrets are read when due":           {Desired{Run: true}, Observed{ResolveAt: now}, Step{Action: Resolve}},
		"and not before":                      {Desired{Run: true}, Observed{ResolveAt: soon}, Step{Again: soon}},
		"a logged out entry is read again":    {Desired{}, Observed{ResolveAt: now}, Step{Action: Resolve}},
		"a new entry starts":                  {overlap, Observed{}, Step{Action: Start}},
		"an unresolved entry waits":           {Desired{Run: true}, Observed{Serving: old, Connected: true}, Step{}},
		"one start at a time":                 {overlap, Observed{Starting: "new"}, Step{}},
		"a removed server stops":              {Desired{}, Observed{Serving: old, Connected: true}, Step{Action: Stop}},
		"a removed server's start is aborted": {Desired{}, Observed{Starting: "new"}, Step{Action: Abort}},
		"a changed launch overlaps":           {overlap, Observed{Serving: old, Connected: true}, Step{Action: Replace}},
		"changed settings restart nothing":    {Desired{Run: true, Revision: idle}, Observed{Serving: old, Connected: true}, Step{Action: Refilter}},
		"a later edit supersedes a rollout":   {overlap, Observed{Serving: old, Connected: true, Starting: "earlier"}, Step{Action: Abort}},

		"recreate stops first":                      {recreate, Observed{Serving: old, Connected: true}, Step{Action: Vacate}},
		"recreate waits for the old process":        {recreate, Observed{Serving: old, Stopping: true}, Step{}},
		"recreate then starts":                      {recreate, Observed{Serving: old}, Step{Action: Replace}},
		"a failed recreate brings the old one back": {recreate, Observed{Serving: old, Next: parked}, Step{Action: Reconnect}},
		"recreate gives way to a long call":         {recreate, tried(longCall, false, 0), Step{Again: now.Add(longCallPoll)}},

		"auto begins with a trial":          {auto, Observed{Serving: old, Connected: true}, Step{Action: Trial}},
		"then holds new calls":              {auto, tried(shortCall, false, 0), Step{Action: Hold}},
		"waits for those in flight":         {auto, tried(shortCall, true, 0), Step{Again: now.Add(holdPoll)}},
		"and stops the old process":         {auto, tried(upstream.Activity{}, true, 0), Step{Action: Vacate}},
		"a long call ends the hold":         {auto, tried(longCall, true, 0), Step{Action: Resume}},
		"so does a question to a person":    {auto, tried(question, true, 0), Step{Action: Resume}},
		"but only for ten request timeouts": {auto, tried(longCall, false, MaxPostponement*time.Minute), Step{Action: Hold}},
		"an undone edit ends the hold":      {same, tried(shortCall, true, 0), Step{Action: Resume}},

		"a failed rollout backs off":               {overlap, Observed{Serving: old, Connected: true, Next: waiting}, Step{Again: soon}},
		"a lost connection reconnects":             {same, Observed{Serving: old}, Step{Action: Reconnect}},
		"a waiting call does not bypass backoff":   {same, Observed{Serving: old, Busy: true, Revival: waiting}, Step{Again: soon}},
		"a fresh edit goes ahead of a reconnect":   {overlap, Observed{Serving: old, Starting: "old"}, Step{Action: Abort}},
		"a failing edit does not":                  {overlap, Observed{Serving: old, Starting: "old", Next: due}, Step{}},
		"and its retry gives way to one":           {overlap, Observed{Serving: old, Starting: "new", Next: due}, Step{Action: Abort}},
		"unless that fails too":                    {overlap, Observed{Serving: old, Starting: "new", Next: due, Revival: due}, Step{}},
		"a refused credential withdraws the tools": {same, Observed{Serving: old, Revival: parked}, Step{Action: Stop}},
		"and is not tried again":                   {same, Observed{Next: parked}, Step{}},

		"a lazy entry is proved once":       {proving, Observed{}, Step{Action: Start}},
		"unless an earlier run has":         {proving, Observed{Known: true}, Step{Action: Adopt}},
		"then sleeps":                       {Desired{Run: true, Revision: lazy, OnDemand: true}, Observed{Serving: &lazy, Connected: true}, Step{Action: Sleep}},
		"until it is called":                {Desired{Run: true, Revision: lazy, OnDemand: true}, Observed{Serving: &lazy, Busy: true}, Step{Action: Reconnect}},
		"an idle server is looked at again": {Desired{Run: true, Revision: idle}, Observed{Serving: &idle, Connected: true, IdleSince: now}, Step{Again: soon}},
		"and put to sleep":                  {Desired{Run: true, Revision: idle}, Observed{Serving: &idle, Connected: true}, Step{Action: Sleep}},
		"but not while busy":                {Desired{Run: true, Revision: idle}, Observed{Serving: &idle, Connected: true, Busy: true}, Step{Again: soon}},
		"a token is refreshed when due":     {same, Observed{Serving: old, Connected: true, RefreshAt: now}, Step{Action: Refresh}},

		"a caller's instance waits for its first call": {ofCaller, Observed{}, Step{}},
		"then takes over a spare that fits":            {ofCaller, Observed{Busy: true, SpareFits: true, Blocked: true}, Step{Action: TakeOver}},
		"or waits until the spare is gone":             {ofCaller, Observed{Busy: true, Blocked: true}, Step{}},
		"and starts by itself":                         {ofCaller, Observed{Busy: true, Known: true}, Step{Action: Start}},
		"it ends when idle for too long":               {Desired{Run: true, EndAt: now}, Observed{}, Step{Action: Expire}},
		"one that needs a call starts for it":          {byCall, Observed{Awaited: true}, Step{Action: Start}},
		"and is only tried for a list":                 {byCall, Observed{}, Step{Action: Trial}},
		"a spare makes way for callers":                {Desired{Run: true, Revision: *old, Yield: true}, Observed{Serving: old, Connected: true}, Step{Action: Sleep}},
		"even while it starts":                         {yielding, Observed{Starting: "new", Known: true}, Step{Action: Abort}},
		"beside callers an edit is only tried":         {yielding, Observed{Serving: old}, Step{Action: Trial}},
		"and then offered to them":                     {yielding, Observed{Serving: old, Known: true}, Step{Action: Adopt}},
	} {
		if got := Plan(c.want, c.have, now); got != c.step {
			t.Errorf("%s: got %+v, want %+v", name, got, c.step)
		}
	}
}

func TestBackoffIsImmediateThenDoublesWithJitterUpToItsCap(t *testing.T) {
	var a Attempts
	if a.Lost(now, 0, false); !a.RetryAt.Equal(now) {
		t.Errorf("the first retry is at %v", a.RetryAt.Sub(now))
	}
	for ceiling, i := MinBackoff, 0; i < 100; ceiling, i = min(2*ceiling, MaxBackoff), i+1 {
		if a.Lost(now, StableAfter-1, false); a.RetryAt.Sub(now) > ceiling || a.RetryAt.Sub(now) < ceiling*3/4 {
			t.Fatalf("retry %d is after %v, want up to %v", i+2, a.RetryAt.Sub(now), ceiling)
		}
	}
	for up, used := range map[time.Duration]bool{StableAfter: false, StableInUse: true} {
		stable := a
		if stable.Lost(now, up, used); !stable.RetryAt.Equal(now) {
			t.Errorf("a run of %v did not clear the backoff", up)
		}
	}
}

func TestDiffNamesEachActionAndField(t *testing.T) {
	entry := func(command string, change func(*spec.Server)) *spec.Server {
		s := &spec.Server{Enabled: true, Launch: spec.Launch{Command: command}}
		change(s)
		return s
	}
	same := func(*spec.Server) {}
	from := &spec.Config{Servers: map[string]*spec.Server{"broken": entry("a", same), "gone": entry("a", same), "kept": entry("a", same), "moved": entry("a", same), "off": entry("a", same), "tight": entry("a", same)}}
	to := &spec.Config{Servers: map[string]*spec.Server{
		"added": entry("a", same), "kept": entry("a", same),
		"broken": entry("b", func(s *spec.Server) { s.Problems = []spec.Problem{{}} }),
		"moved":  entry("b", func(s *spec.Server) { s.Settings.Rollout = spec.RolloutRecreate }),
		"off":    entry("a", func(s *spec.Server) { s.Enabled = false }),
		"tight":  entry("a", func(s *spec.Server) { s.Settings.Access.Filter, s.Settings.MaxConcurrentCalls = &spec.ToolFilter{}, 1 }),
	}}
	var got [][]string
	for _, change := range Diff(from, to) {
		got = append(got, append([]string{change.Server, string(change.Action)}, change.Fields...))
	}
	want := [][]string{{"added", "start"}, {"gone", "stop"}, {"moved", "replace", "command", "rollout"}, {"off", "stop"}, {"tight", "refilter", "toolFilter", "maxConcurrentCalls"}}
	if !reflect.DeepEqual(got, want) || len(Diff(to, to)) > 0 {
		t.Errorf("got %v, want %v", got, want)
	}
}
