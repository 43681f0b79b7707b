package servers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/controller/daemon"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
)

// hanging is a server that never finishes its handshake, and is waited for longer than any test lasts.
func hanging(flags ...string) harness.Entry {
	return inproc.Faulty(append(flags, "--hang", "initialize")...).With(`{"connectionTimeoutMs":600000}`)
}

func TestAddingChangingDisablingAndRemovingTouchNoOtherServer(t *testing.T) {
	t.Parallel()
	runs, others := newJournal(t), newJournal(t)
	steady := inproc.Faulty("--journal", string(runs))
	r := run(t, only(steady))
	pid, stop := r.answers(""), r.load(runs)
	other := func(tag string) harness.Entry {
		return inproc.Shared("--tag", tag, "--starts", string(others)).With(`{"rollout":"overlap"}`)
	}

	for i, tag := range []string{"added", "changed"} {
		r.edit(harness.Servers{"s": steady, "other": other(tag)})
		want := fmt.Sprintf("pid=%d tag=%s", others.await(t, i+1), tag)
		eventually(t, "it answers as "+tag, func() bool { return r.call("other__whoami", `{}`) == want })
	}
	r.edit(harness.Servers{"s": steady, "other": other("changed").With(`{"enabled":false}`)})
	r.refuses("other__whoami", `{}`, "HTTP 404")
	awaitDeath(t, others.await(t, 1), others.await(t, 2))
	r.edit(harness.Servers{"s": steady, "other": other("enabled")})
	contains(t, r.call("other__whoami", `{}`), "tag=enabled")
	r.edit(only(steady))
	r.refuses("other__whoami", `{}`, "HTTP 404")
	awaitDeath(t, others.await(t, 3))

	if stop(); r.answers("") != pid || r.server("s").Generation != 1 || r.server("other") != nil {
		t.Errorf("the steady server has %+v", r.server("s").Live)
	}
}

func TestNoCallIsDroppedOrRepeatedByEditsAndRestartsUnderLoad(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]string{"overlap": `{}`, "recreate": `{"rollout":"recreate"}`, "a queue": `{"maxConcurrentCalls":2}`, "lazy": `{"start":"lazy"}`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runs, starts := newJournal(t), newJournal(t)
			flags := []string{"--journal", string(runs), "--starts", string(starts)}
			if name == "recreate" {
				flags = append(flags, "--lock", filepath.Join(t.TempDir(), "lock"))
			}
			entry := func(tag string) harness.Entry { return inproc.Faulty(append(flags, "--tag", tag)...).With(more) }
			r := run(t, only(entry("first")))
			stop := r.load(runs)
			for _, tag := range []string{"a", "b", "c"} {
				old := r.server("s").PID
				r.edit(only(entry(tag)))
				r.await(conditions.UpToDate, conditions.Current)
				pid := r.answers(tag)
				must(t, r.Client().Restart(t.Context(), "s"))
				r.await(conditions.UpToDate, conditions.Current)
				awaitDeath(t, old, pid)
			}
			stop()
		})
	}
}

func TestALongCallOutlivesTheReplacementAndRemovalOfItsServer(t *testing.T) {
	t.Parallel()
	runs := newJournal(t)
	r := run(t, only(inproc.Faulty("--journal", string(runs))), func(o *daemon.Options) { o.HealthInterval = 20 * time.Millisecond })
	old, first := r.answers(""), r.begin("s__sleep", `{"ms":1500,"id":"first"}`)
	runs.await(t, 1)
	r.edit(only(inproc.Faulty("--journal", string(runs), "--tag", "new")))
	r.await(conditions.UpToDate, conditions.Current)
	next, second := r.answers("new"), r.begin("s__sleep", `{"ms":1000,"id":"second"}`)
	runs.await(t, 2)
	r.edit(nil)
	must(t, <-first)
	must(t, <-second)
	awaitDeath(t, old, next)
}

func TestFilterPolicyAndTimeoutChangesRestartNothing(t *testing.T) {
	t.Parallel()
	r := run(t, only(inproc.Faulty()))
	pid := r.answers("")
	r.Edit(only(inproc.Faulty().With(`{"toolFilter":{"exclude":["echo"]},"requestTimeoutMs":700,"connectionTimeoutMs":9000}`)).Config(`{"tools":{"deny":["s__count"]}}`))
	r.refuses("s__echo", `{}`, "HTTP 404")
	r.refuses("s__count", `{}`, "HTTP 404")
	r.refuses("s__sleep", `{"ms":600000}`, `"timeout"`, "may have run")
	contains(t, fmt.Sprint(r.server("s").HiddenTools), "echo it matches toolFilter.exclude", "openclaw mcp tools s", "count ")
	r.edit(only(inproc.Faulty()))
	if r.call("s__echo", `{}`); r.answers("") != pid {
		t.Error("the server was restarted")
	}
}

func TestAFailedRolloutLeavesTheOldServerServingAndSaysWhy(t *testing.T) {
	t.Parallel()
	runs, blocker := newJournal(t), filepath.Join(t.TempDir(), "blocker")
	must(t, os.WriteFile(blocker, []byte("the database is locked"), 0o600))
	r := run(t, only(inproc.Faulty("--journal", string(runs))))
	pid, stop := r.answers(""), r.load(runs)
	r.edit(only(harness.Stdio("no-such-program", nil)))
	contains(t, r.await(conditions.UpToDate, conditions.RolloutFailed), `"no-such-program" not found in PATH`)
	r.edit(only(inproc.Faulty("--journal", string(runs), "--exit-if", blocker, "--tag", "new")))
	contains(t, r.await(conditions.UpToDate, conditions.RolloutFailed), "exited with status 1", "the database is locked")
	if r.answers("") != pid || !r.server("s").Conditions.True(conditions.Ready) {
		t.Errorf("got %+v", r.server("s").Live)
	}
	must(t, os.Remove(blocker))
	r.await(conditions.UpToDate, conditions.Current)
	r.answers("new")
	stop()
}

func TestAFailedRecreateBringsTheOldServerBackAndWaitsForAReload(t *testing.T) {
	t.Parallel()
	runs, blocker := newJournal(t), filepath.Join(t.TempDir(), "blocker")
	must(t, os.WriteFile(blocker, []byte("not today"), 0o600))
	entry := func(flags ...string) harness.Servers {
		return only(inproc.Faulty(append(flags, "--journal", string(runs), "--lock", blocker+".lock")...).With(`{"rollout":"recreate"}`))
	}
	r := run(t, entry("--tag", "old"))
	stop := r.load(runs)
	r.edit(entry("--tag", "new", "--exit-if", blocker))
	contains(t, r.await(conditions.UpToDate, conditions.RolloutFailed), "not today", "run openclaw mcp reload")
	r.answers("old")
	must(t, os.Remove(blocker))
	r.reload()
	r.await(conditions.UpToDate, conditions.Current)
	r.answers("new")
	stop()
}

func TestAnEditDuringARolloutSupersedesIt(t *testing.T) {
	t.Parallel()
	starts := newJournal(t)
	r := run(t, only(inproc.Faulty("--tag", "first")))
	first := r.answers("first")
	for i, tag := range []string{"first", "last"} {
		r.edit(only(hanging("--starts", string(starts))))
		stuck := starts.await(t, i+1)
		r.await(conditions.UpToDate, conditions.RollingOut)
		r.edit(only(inproc.Faulty("--tag", tag)))
		r.await(conditions.UpToDate, conditions.Current)
		if awaitDeath(t, stuck); (r.answers(tag) == first) != (tag == "first") {
			t.Errorf("%s: only an edit that was undone keeps the process", tag)
		}
	}
}

func TestARolloutThatKeepsFailingDoesNotDelayTheOldServersRecovery(t *testing.T) {
	t.Parallel()
	starts := newJournal(t)
	r := run(t, only(inproc.Faulty()))
	r.edit(only(hanging("--starts", string(starts))))
	must(t, syscall.Kill(starts.await(t, 1), syscall.SIGKILL))
	starts.await(t, 2)
	old := r.answers("")
	must(t, syscall.Kill(old, syscall.SIGKILL))
	eventually(t, "the old entry runs again", func() bool { pid := r.server("s").PID; return pid != 0 && pid != old })
	r.answers("")
}

func TestRestrictionsApplyAtOnceAndNothingLoosensEarly(t *testing.T) {
	t.Parallel()
	excluding := func(tool string, entry harness.Entry) harness.Servers {
		return only(entry.With(`{"connectionTimeoutMs":600000,"toolFilter":{"exclude":["` + tool + `"]}}`))
	}
	r := run(t, excluding("echo", inproc.Faulty()))
	pid := r.answers("")
	for _, config := range []harness.Servers{
		excluding("count", hanging()), excluding("count", inproc.Faulty("--exit", "broken")),
		excluding("count", harness.Entry{Command: "${NEVER_SET_ANYWHERE}"}),
	} {
		r.edit(config)
		r.refuses("s__count", `{}`, "HTTP 404")
		r.refuses("s__echo", `{}`, "HTTP 404")
		r.answers("")
	}
	r.edit(excluding("count", inproc.Faulty("--tag", "new")))
	r.await(conditions.UpToDate, conditions.Current)
	r.call("s__echo", `{}`)
	next := r.answers("new")
	r.edit(only(harness.Entry{Command: "${NEVER_SET_ANYWHERE}"}.With(`{"enabled":false}`)))
	r.refuses("s__whoami", `{}`, "HTTP 404")
	awaitDeath(t, pid, next)
}

func TestARestrictionHoldsForACallThatIsAlreadyWaiting(t *testing.T) {
	t.Parallel()
	runs, starts := newJournal(t), newJournal(t)
	entry := func(exclude string, flags ...string) harness.Servers {
		return only(inproc.Faulty(append(flags, "--journal", string(runs))...).With(`{"rollout":"recreate","toolFilter":{"exclude":["` + exclude + `"]}}`))
	}
	r := run(t, entry("none"))
	r.edit(entry("none", "--hang", "initialize", "--starts", string(starts)))
	starts.await(t, 1)
	waiting := r.begin("s__count", `{"id":"forbidden"}`)
	r.edit(entry("count"))
	contains(t, fmt.Sprint(<-waiting), "HTTP 404")
	if r.answers(""); len(runs.lines()) != 0 {
		t.Errorf("the server ran %v", runs.lines())
	}
}

func TestAnInvalidEntryAffectsOnlyItselfAndKeepsItsLastGoodFormAcrossARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := run(t, only(inproc.Faulty("--tag", "good")), in(dir))
	pid := r.answers("good")
	bad := harness.Servers{"s": inproc.Faulty("--tag", "bad").With(`{"toolFiltre":{}}`), "new": inproc.Faulty(), "hopeless": {}}
	r.edit(bad)
	if r.answers("good") != pid {
		t.Error("the server was restarted")
	}
	r.Stop()
	r = run(t, bad, in(dir))
	contains(t, r.await(conditions.Accepted, conditions.Invalid), "openclaw.json:1", "toolFiltre", "toolFilter")
	r.answers("good")
	if r.call("new__echo", `{}`); r.Report().Conditions.True(conditions.ConfigValid) || r.server("hopeless").Conditions.True(conditions.Ready) {
		t.Errorf("got %+v", r.Report())
	}

	r.Stop()
	r = rig{inproc.Start(t, `{"mcp":{"serv`, in(dir)), t}
	r.answers("good")
	r.call("new__echo", `{}`)
	r.edit(only(inproc.Faulty("--tag", "mended")))
	r.await(conditions.UpToDate, conditions.Current)
	if r.answers("mended"); !r.Report().Conditions.True(conditions.ConfigValid) {
		t.Errorf("got %+v", r.Report().Conditions)
	}
}

func TestAnotherClientsDisabledKeyIsHonoured(t *testing.T) {
	t.Parallel()
	starts := newJournal(t)
	r := run(t, only(inproc.Faulty("--starts", string(starts)).With(`{"disabled":true}`)))
	if contains(t, r.await(conditions.Ready, conditions.Disabled), "--enable"); len(starts.lines()) != 0 {
		t.Error("the server was started")
	}
}

func TestTheControllerNeverWritesTheConfigAndShowsWhichOneItLoaded(t *testing.T) {
	t.Parallel()
	config := "// mine\n" + only(inproc.Faulty().With(`{"env":{"KEY":"${NEVER_SET_ANYWHERE:-fallback}"}}`)).Config()
	r := run(t, nil)
	empty := r.Report().ConfigHash
	r.Edit(config)
	before, _ := os.Stat(r.Sources.Config)
	contains(t, r.call("s__env", `{"name":"KEY"}`), "fallback")
	r.reload()
	loaded := r.Report().ConfigHash
	r.Stop()
	after, _ := os.Stat(r.Sources.Config)
	if text, _ := os.ReadFile(r.Sources.Config); string(text) != config || !after.ModTime().Equal(before.ModTime()) || loaded == empty || loaded == "" {
		t.Errorf("the config is now %s, and its hash went from %q to %q", text, empty, loaded)
	}
}
