package servers_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/servers"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
)

// occupy begins a call of "s" that lasts until its caller leaves.
func (r rig) occupy(id string) (leave func()) {
	ctx, leave := context.WithCancel(r.t.Context())
	go r.Client().Invoke(ctx, control.Invocation{Tool: "s__sleep", Args: []byte(`{"ms":600000,"id":"` + id + `"}`)}) //nolint:errcheck // It ends by being cancelled.
	return leave
}

func TestALazyServerIsProvedOnceAndACrowdThenStartsItOnce(t *testing.T) {
	t.Parallel()
	dir, starts := t.TempDir(), newJournal(t)
	config := only(inproc.Faulty("--starts", string(starts), "--start-delay", "100ms").With(`{"start":"lazy"}`))
	r := run(t, config, in(dir))
	r.await(conditions.Ready, conditions.Idle)
	awaitDeath(t, starts.await(t, 1))
	r.Stop()

	r = run(t, config, in(dir))
	if r.await(conditions.Ready, conditions.Idle); r.server("s").Tools == 0 || !r.server("s").Conditions.True(conditions.Ready) || len(starts.lines()) != 1 {
		t.Fatalf("got %+v after %d starts", r.server("s").Live, len(starts.lines()))
	}
	var crowd []<-chan error
	for range 20 {
		crowd = append(crowd, r.begin("s__echo", `{}`))
	}
	for _, call := range crowd {
		must(t, <-call)
	}
	if r.answers("") != starts.await(t, 2) || len(starts.lines()) != 2 {
		t.Errorf("it was started as %v", starts.lines())
	}
}

func TestASavedCatalogIsListedWhileItsServerStarts(t *testing.T) {
	t.Parallel()
	dir, server := t.TempDir(), faulty.New(faulty.Options{LegacySSE: true})
	config := only(remote(t, "sse", server))
	run(t, config, in(dir)).Stop()
	server.Freeze(true)
	r := run(t, nil, in(dir))
	r.edit(config)
	if r.await(conditions.Ready, conditions.Starting); r.server("s").Tools == 0 {
		t.Errorf("got %+v", r.server("s").Live)
	}
}

func TestAnIdleServerStopsButNotDuringACallAndStartsAgainWhenCalled(t *testing.T) {
	t.Parallel()
	r := run(t, only(inproc.Faulty().With(`{"idleTimeoutMs":100}`)))
	for range 2 {
		var pid int
		_, _ = fmt.Sscanf(r.call("s__sleep", `{"ms":400}`), "pid=%d", &pid)
		r.await(conditions.Ready, conditions.Idle)
		awaitDeath(t, pid)
	}
	if live := r.server("s").Live; live.Restarts != 0 || live.Tools == 0 || !live.Conditions.True(conditions.Ready) {
		t.Errorf("got %+v", live)
	}
}

func TestMaxConcurrentCallsQueuesUpToItsLimitAndRefusesPastIt(t *testing.T) {
	t.Parallel()
	server := faulty.New(faulty.Options{})
	r := run(t, only(remote(t, "streamable-http", server).With(`{"maxConcurrentCalls":1}`)))
	leave := r.occupy("")
	eventually(t, "a call runs", func() bool { return server.Stats().Active == 1 })
	ended := make(chan error, pool.MaxQueued+1)
	for range cap(ended) {
		go func() { ended <- <-r.begin("s__count", `{}`) }()
	}
	contains(t, fmt.Sprint(<-ended), "HTTP 429", "1 calls are running and 128 waiting", "maxConcurrentCalls")
	if calls := server.Stats().Calls; calls != 1 {
		t.Errorf("%d calls got through", calls)
	}
	leave()
	for range pool.MaxQueued {
		must(t, <-ended)
	}
}

func TestAChangeOfMaxConcurrentCallsCountsTheCallsThatRunAndWait(t *testing.T) {
	t.Parallel()
	runs := newJournal(t)
	limited := func(limit int) harness.Servers {
		return only(inproc.Faulty("--journal", string(runs)).With(fmt.Sprintf(`{"maxConcurrentCalls":%d}`, limit)))
	}
	r := run(t, limited(1))
	leaveFirst := r.occupy("first")
	runs.await(t, 1)
	leaveSecond := r.occupy("second")
	r.edit(limited(2))
	runs.await(t, 2)

	r.edit(limited(1))
	third := r.begin("s__count", `{"id":"third"}`)
	leaveFirst()
	runs.await(t, 3)
	r.reload() // The third call has the time to overtake.
	if slices.Contains(runs.lines(), "third") {
		t.Errorf("a call ran beside another: %v", runs.lines())
	}
	leaveSecond()
	must(t, <-third)
}

func TestStartsAreCappedAndServersThatHangCannotExhaustTheCap(t *testing.T) {
	t.Parallel()
	arrived := make(chan time.Time, 2*servers.MaxStarts)
	stuck := remote(t, "sse", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arrived <- time.Now()
		<-r.Context().Done()
	})).With(`{"connectionTimeoutMs":600000}`)
	config := harness.Servers{}
	for i := range servers.MaxStarts + 1 {
		config[fmt.Sprint("stuck", i)] = stuck
	}
	r, edited := run(t, nil), time.Now()
	r.edit(config)
	eventually(t, "all have begun", func() bool { return len(arrived) == len(config) })
	early := 0
	for range config {
		if (<-arrived).Sub(edited) < time.Second {
			early++
		}
	}
	if early > servers.MaxStarts {
		t.Errorf("%d servers started at once", early)
	}
	config["s"] = inproc.Faulty()
	r.edit(config)
	r.answers("")
}

func TestAStopClosesStdinFirstAndEndsTheChildrenOfAWrapper(t *testing.T) {
	t.Parallel()
	children, ends := newJournal(t), newJournal(t)
	command, args := faulty.Command("--grandchild", string(children), "--ignore-term")
	// Like "docker run -i", this wrapper cleans up only if its server sees the end of input.
	r := run(t, only(harness.Stdio("sh", append([]string{"-c", `"$@" && echo clean >"$0"`, string(ends), command}, args...))))
	pid := r.answers("")
	r.edit(nil)
	ends.await(t, 1)
	awaitDeath(t, pid, children.await(t, 1))
}

func TestDroppedVariablesAreNamed(t *testing.T) {
	t.Parallel()
	entry := inproc.Faulty()
	entry.Env = map[string]string{"NODE_OPTIONS": "--require x", "PYTHONPATH": "/x", "KEPT": "yes"}
	r := run(t, only(entry))
	contains(t, fmt.Sprint(r.server("s").Notices), "dropped", "loads: NODE_OPTIONS]")
	if env := r.call("s__env", `{}`); strings.Contains(env, "NODE_OPTIONS") || !strings.Contains(env, `"KEPT":"yes"`) || !strings.Contains(env, `"PYTHONPATH":"/x"`) {
		t.Errorf("the child has %s", env)
	}
}

func TestLogLineLimit(t *testing.T) {
	t.Parallel()
	for _, printed := range []int{servers.MaxLogLines, servers.MaxLogLines + 1} {
		command, args := faulty.Command()
		r := run(t, only(harness.Stdio("sh", append([]string{"-c", `seq "$0" >&2; exec "$@"`, strconv.Itoa(printed), command}, args...))))
		var kept []string
		eventually(t, "the last line is kept", func() bool {
			kept = nil
			must(t, r.Client().Logs(t.Context(), "s", false, func(line status.LogLine) bool { kept = append(kept, line.Text); return true }))
			return slices.Contains(kept, strconv.Itoa(printed))
		})
		if len(kept) != servers.MaxLogLines || kept[0] != strconv.Itoa(printed-servers.MaxLogLines+1) {
			t.Errorf("of %d lines, %d were kept, from %s on", printed, len(kept), kept[0])
		}
	}
}

// block puts a file in the place of a folder, which stops writes there for any user.
func block(t *testing.T, folder string) (unblock func()) {
	must(t, os.RemoveAll(folder))
	must(t, os.WriteFile(folder, nil, 0o600))
	return func() { must(t, os.Remove(folder)) }
}

func TestAFailedWriteToTheStateFolderIsAConditionUntilAReloadMakesItGood(t *testing.T) {
	t.Parallel()
	for _, part := range []string{"catalogs", "last-good"} {
		dir := t.TempDir()
		r, folder := run(t, nil, in(dir)), dir+"/mcp-controller/"+part
		r.reload()
		unblock := block(t, folder)
		writable := func() bool { return r.Report().Conditions.True(conditions.StateWritable) }
		r.edit(only(inproc.Faulty()))
		r.answers("")
		eventually(t, "the failure shows, and no other write hides it", func() bool {
			catalogs, _ := os.ReadDir(dir + "/mcp-controller/catalogs")
			return (part == "catalogs" || len(catalogs) > 0) && !writable()
		})
		contains(t, r.Report().Conditions.Find(conditions.StateWritable).Message, folder, "openclaw mcp reload")
		unblock()
		r.reload()
		eventually(t, part+" is written", func() bool { files, _ := os.ReadDir(folder); return len(files) == 1 && writable() })
	}
}
