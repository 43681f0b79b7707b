package reconcile

import (
	"reflect"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

var now = time.Unix(1_000_000, 0)

func TestPlan(t *testing.T) {
	old, soon := &Revision{Launch: "old"}, now.Add(time.Second)
	run := func(launch string, settings spec.Settings) Desired {
		return Desired{Run: true, Revision: Revision{Launch: launch, Settings: settings}}
	}
	var (
		plain, recreate = spec.Settings{}, spec.Settings{Recreate: true}
		lazy, idle      = spec.Settings{Lazy: true}, spec.Settings{IdleTimeout: time.Second}
		oldLazy         = &Revision{Launch: "old", Settings: lazy}
		oldIdle         = &Revision{Launch: "old", Settings: idle}
		waiting, due    = Attempts{Failures: 2, RetryAt: soon}, Attempts{Failures: 2, RetryAt: now}
		parked          = Attempts{Failures: 2, Parked: true}
	)
	for name, c := range map[string]struct {
		want Desired
		have Observed
		step Step
	}{
		"a converged server needs nothing":          {run("old", plain), Observed{Serving: old, Connected: true}, Step{}},
		"an absent server needs nothing":            {Desired{}, Observed{}, Step{}},
		"a new entry starts":                        {run("new", plain), Observed{}, Step{Action: Start}},
		"an unresolved entry waits":                 {run("", plain), Observed{Serving: old, Connected: true}, Step{}},
		"one start at a time":                       {run("new", plain), Observed{Starting: "new"}, Step{}},
		"a removed server stops":                    {Desired{}, Observed{Serving: old, Connected: true}, Step{Action: Stop}},
		"a removed server's start is aborted":       {Desired{}, Observed{Starting: "new"}, Step{Action: Abort}},
		"a changed launch overlaps":                 {run("new", plain), Observed{Serving: old, Connected: true}, Step{Action: Replace}},
		"changed settings restart nothing":          {run("old", idle), Observed{Serving: old, Connected: true}, Step{Action: Refilter}},
		"a later edit supersedes a rollout":         {run("newer", plain), Observed{Serving: old, Connected: true, Starting: "new"}, Step{Action: Abort}},
		"recreate stops first":                      {run("new", recreate), Observed{Serving: old, Connected: true}, Step{Action: Vacate}},
		"recreate waits for the old process":        {run("new", recreate), Observed{Serving: old, Stopping: true}, Step{}},
		"recreate then starts":                      {run("new", recreate), Observed{Serving: old}, Step{Action: Replace}},
		"a failed recreate brings the old one back": {run("new", recreate), Observed{Serving: old, Next: parked}, Step{Action: Reconnect}},
		"a failed rollout backs off":                {run("new", plain), Observed{Serving: old, Connected: true, Next: waiting}, Step{Again: soon}},
		"a lost connection reconnects":              {run("old", plain), Observed{Serving: old}, Step{Action: Reconnect}},
		"a waiting call does not bypass backoff":    {run("old", plain), Observed{Serving: old, Busy: true, Revival: waiting}, Step{Again: soon}},
		"a fresh edit goes ahead of a reconnect":    {run("new", plain), Observed{Serving: old, Starting: "old"}, Step{Action: Abort}},
		"a failing edit does not":                   {run("new", plain), Observed{Serving: old, Starting: "old", Next: due}, Step{}},
		"and its retry gives way to one":            {run("new", plain), Observed{Serving: old, Starting: "new", Next: due}, Step{Action: Abort}},
		"unless that fails too":                     {run("new", plain), Observed{Serving: old, Starting: "new", Next: due, Revival: due}, Step{}},
		"a refused credential withdraws the tools":  {run("old", plain), Observed{Serving: old, Revival: parked}, Step{Action: Stop}},
		"and is not tried again":                    {run("old", plain), Observed{Next: parked}, Step{}},
		"a lazy entry is proved once":               {run("new", lazy), Observed{}, Step{Action: Start}},
		"unless an earlier run has":                 {run("new", lazy), Observed{Saved: true}, Step{Action: Adopt}},
		"then sleeps":                               {run("old", lazy), Observed{Serving: oldLazy, Connected: true}, Step{Action: Sleep}},
		"until it is called":                        {run("old", lazy), Observed{Serving: oldLazy, Asleep: true, Busy: true}, Step{Action: Reconnect}},
		"an idle server is looked at again":         {run("old", idle), Observed{Serving: oldIdle, Connected: true, IdleSince: now}, Step{Again: soon}},
		"and put to sleep":                          {run("old", idle), Observed{Serving: oldIdle, Connected: true}, Step{Action: Sleep}},
		"but not while busy":                        {run("old", idle), Observed{Serving: oldIdle, Connected: true, Busy: true}, Step{Again: soon}},
		"a token is refreshed when due":             {run("old", plain), Observed{Serving: old, Connected: true, RefreshAt: now}, Step{Action: Refresh}},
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
		"moved":  entry("b", func(s *spec.Server) { s.Settings.Recreate = true }),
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
