package servers_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/controller/daemon"
	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
)

func TestADeadServerIsRespawnedItsCallIsNotRepeatedAndItsChildrenEnd(t *testing.T) {
	t.Parallel()
	runs, children := newJournal(t), newJournal(t)
	r := run(t, only(inproc.Faulty("--journal", string(runs), "--grandchild", string(children), "--drop", "count")))
	for i, fatal := range []string{"s__crash", "s__count"} { // The second only closes its stdout.
		pid := r.answers("")
		r.refuses(fatal, `{"id":"write"}`, "outcome_unknown", "may have run, and was not sent again")
		if r.answers("") == pid || r.server("s").Restarts != i+1 || len(runs.lines()) != i+1 {
			t.Errorf("%s: got %+v, and the server ran %v", fatal, r.server("s").Live, runs.lines())
		}
		awaitDeath(t, pid, children.await(t, i+1))
	}
}

func TestWhileAServerIsDownItsToolsStayListedAndCallsWaitWithinTheirTimeout(t *testing.T) {
	t.Parallel()
	blocker := filepath.Join(t.TempDir(), "blocker")
	entry := inproc.Faulty("--exit-if", blocker)
	r := run(t, only(entry))
	pid := r.answers("")
	must(t, os.WriteFile(blocker, []byte("no database"), 0o600))
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	eventually(t, "status has the cause", func() bool {
		return strings.Contains(r.await(conditions.Ready, conditions.Reconnecting), "no database")
	})

	agent, err := harness.DialHTTP(r.URL()+"/mcp", r.Token, true)
	must(t, err)
	defer agent.Close()
	list, _ := agent.List()
	contains(t, string(list), "s__whoami")
	r.edit(only(entry.With(`{"requestTimeoutMs":100}`)))
	r.refuses("s__echo", `{}`, "the call was not sent", "openclaw mcp logs s")
	r.edit(only(entry))
	waiting := r.begin("s__echo", `{}`)
	must(t, os.Remove(blocker))
	must(t, <-waiting)
}

func TestAFirstFailureIsNotFinalAndRetriesBackOff(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	server, tries := faulty.New(faulty.Options{LegacySSE: true}), make(chan time.Time, 1000)
	entry := remote(t, "sse", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if up.Load() {
			server.ServeHTTP(w, r)
			return
		}
		tries <- time.Now()
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	r := run(t, only(entry))
	contains(t, r.await(conditions.Ready, conditions.StartFailed), "HTTP 503")
	// Neither calls nor the edits of other servers may hurry it.
	for i := 0; len(tries) < 4; i++ {
		r.refuses("s__echo", `{}`, "HTTP 404")
		r.edit(harness.Servers{"s": entry, "other": {Command: fmt.Sprint("other", i), More: `{"enabled":false}`}})
	}
	up.Store(true)
	for last, delay := <-tries, reconcile.MinBackoff; len(tries) > 0; delay *= 2 {
		next := <-tries
		if next.Sub(last) < delay*3/4 {
			t.Errorf("a retry came after %s, not about %s", next.Sub(last), delay)
		}
		last = next
	}
	r.await(conditions.Ready, conditions.Serving)
	r.answers("")
}

func TestAStaleSessionGetsANewHandshakeAndTheCallRunsOnce(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"streamable-http", "sse"} {
		server := faulty.New(faulty.Options{Sessions: transport != "sse", LegacySSE: transport == "sse"})
		r := run(t, only(remote(t, transport, server)))
		server.ExpireSessions()
		if count := r.call("s__count", `{}`); count != "1" || server.Stats().Handshakes != 2 {
			t.Errorf("%s: the call counted %s, and the server has %+v", transport, count, server.Stats())
		}
	}
}

func TestAClosedEventStreamReconnectsUnasked(t *testing.T) {
	t.Parallel()
	server := faulty.New(faulty.Options{LegacySSE: true})
	r := run(t, only(remote(t, "sse", server)))
	server.DropStreams()
	eventually(t, "it has shaken hands again", func() bool { return server.Stats().Handshakes == 2 })
	r.answers("")
}

func TestAFrozenServerIsReplacedAndABusyOneIsNot(t *testing.T) {
	t.Parallel()
	r := run(t, only(inproc.Faulty("--busy")), func(o *daemon.Options) { o.HealthInterval, o.HealthTimeout = 20*time.Millisecond, time.Second })
	pid := r.answers("")
	if r.call("s__sleep", `{"ms":1500}`); r.answers("") != pid {
		t.Error("a busy server was replaced")
	}
	must(t, syscall.Kill(pid, syscall.SIGSTOP))
	eventually(t, "it is restarted", func() bool { return r.server("s").Restarts == 1 })
	r.answers("")
	awaitDeath(t, pid)
}

func TestARefusedCredentialParksTheServerUntilAReloadOrAnEdit(t *testing.T) {
	t.Parallel()
	server := faulty.New(faulty.Options{Token: "first-token", NoStream: true})
	entry := remote(t, "streamable-http", server)
	entry.Headers = map[string]string{"Authorization": "Bearer first-token"}
	r := run(t, only(entry))
	revoke := func() {
		server.SetToken("second-token")
		r.refuses("s__echo", `{}`, "HTTP 401")
		eventually(t, "its tools are withdrawn", func() bool { return r.server("s").Tools == 0 })
		contains(t, r.await(conditions.Authorized, conditions.Refused), "HTTP 401", "openclaw mcp reload")
	}
	revoke()
	refused := server.Stats().Refused
	for start := time.Now(); time.Since(start) < 4*reconcile.MinBackoff; {
		r.refuses("s__echo", `{}`, "HTTP 404")
		r.edit(harness.Servers{"s": entry, "other": {Command: time.Now().String(), More: `{"enabled":false}`}})
	}
	if more := server.Stats().Refused - refused; more != 0 {
		t.Errorf("%d requests followed the refusal", more)
	}
	server.SetToken("first-token")
	r.reload()
	r.await(conditions.Ready, conditions.Serving)

	revoke()
	entry.Headers["Authorization"] = "Bearer second-token"
	r.edit(only(entry))
	r.answers("")
}

func TestOnlyRepeatedProtocolFailuresPauseAServer(t *testing.T) {
	t.Parallel()
	const garbage = `{"result":"[}"}`
	r := run(t, only(inproc.Shared().With(`{"requestTimeoutMs":5000}`)))
	pid := r.answers("")
	for range pool.PauseAfter + 1 {
		_, _ = r.Invoke("s__fail", `{}`)
		r.refuses("s__error", `{}`, "tool_error")
	}
	for range 2 {
		for range pool.PauseAfter - 1 {
			r.refuses("s__raw", garbage, "malformed")
		}
		r.answers("")
	}
	for range pool.PauseAfter {
		r.refuses("s__raw", garbage, "malformed")
	}
	r.refuses("s__echo", `{}`, "paused for")
	contains(t, r.await(conditions.Ready, conditions.Paused), "openclaw mcp logs s")
	if r.await(conditions.Ready, conditions.Serving); r.answers("") != pid {
		t.Error("the server was restarted")
	}
}

func TestTimeoutsAndDisconnectsCancelUpstreamAndCountAsNoFailure(t *testing.T) {
	t.Parallel()
	runs := newJournal(t)
	entry := inproc.Faulty("--journal", string(runs))
	r := run(t, only(entry.With(`{"requestTimeoutMs":100}`)))
	for range pool.PauseAfter + 1 {
		r.refuses("s__sleep", `{"ms":600000,"id":"late"}`, `"timeout"`)
	}
	r.edit(only(entry.With(`{"requestTimeoutMs":600000}`)))
	for i := range pool.PauseAfter + 1 {
		id := fmt.Sprint("left", i)
		leave := r.occupy(id)
		eventually(t, "the call runs", func() bool { return slices.Contains(runs.lines(), id) })
		leave()
	}
	runs.await(t, 4*(pool.PauseAfter+1))
	if r.answers(""); r.server("s").Restarts != 0 {
		t.Errorf("got %+v", r.server("s").Live)
	}
}

func TestAnUnreachableServerStallsNoOtherAndAListThatBreaksOffIsReported(t *testing.T) {
	t.Parallel()
	r := run(t, nil)
	r.edit(harness.Servers{"stuck": hanging(), "s": inproc.Faulty("--only", "whoami,add_tool", "--page-size", "1", "--repeat-cursor")})
	r.answers("")
	contains(t, fmt.Sprint(r.server("s").Notices), "tools/list broke off", "repeats an earlier cursor")
	if ready := r.server("stuck").Conditions.Find(conditions.Ready); ready.Reason != conditions.Starting {
		t.Errorf("got %+v", ready)
	}
}

func TestAServerThatHangsKeepsTheControllerUnreadyOnlyUpToALimit(t *testing.T) {
	t.Parallel()
	start := time.Now()
	r := run(t, harness.Servers{"stuck": hanging(), "s": inproc.Faulty()})
	if r.answers(""); time.Since(start) < daemon.MaxReadyWait {
		t.Errorf("it was ready after %s", time.Since(start))
	}
}
