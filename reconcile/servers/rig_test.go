package servers_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/controller/daemon"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
)

// rig is a running controller, and the questions that tests ask of it.
type rig struct {
	*inproc.Controller
	t *testing.T
}

func run(t *testing.T, servers harness.Servers, adjust ...func(*daemon.Options)) rig {
	t.Helper()
	return rig{inproc.Start(t, servers.Config(), adjust...), t}
}

// only is a config of the one server "s".
func only(entry harness.Entry) harness.Servers { return harness.Servers{"s": entry} }

// in makes a controller use a state folder, which an earlier one may have used.
func in(dir string) func(*daemon.Options) {
	return func(o *daemon.Options) {
		o.Sources.StateDir, o.Sources.Config = dir, filepath.Join(dir, "openclaw.json")
	}
}

func (r rig) edit(servers harness.Servers) {
	r.t.Helper()
	r.Edit(servers.Config())
}

func (r rig) reload() {
	r.t.Helper()
	_, err := r.Reload(r.t.Context())
	must(r.t, err)
}

func (r rig) server(name string) *status.Server {
	report := r.Report()
	return report.Find(name)
}

// await waits for a condition of "s" to have a reason, and returns its message.
func (r rig) await(condition conditions.Type, reason conditions.Reason) (message string) {
	r.t.Helper()
	must(r.t, harness.Until(func() error {
		all := r.server("s").Conditions
		found := all.Find(condition)
		if found == nil || found.Reason != reason {
			return fmt.Errorf("%s never had the reason %s: %+v", condition, reason, all)
		}
		message = found.Message
		return nil
	}))
	return message
}

func (r rig) call(tool, args string) string {
	r.t.Helper()
	text, err := r.Invoke(tool, args)
	must(r.t, err)
	return text
}

// answers checks that "s" is served by the form of its entry that has a tag, and returns the pid of that.
func (r rig) answers(tag string) (pid int) {
	r.t.Helper()
	who := r.call("s__whoami", `{}`)
	if _, _ = fmt.Sscanf(who, "pid=%d", &pid); !strings.HasSuffix(who, "tag="+tag) {
		r.t.Fatalf("got %q, want the tag %q", who, tag)
	}
	return pid
}

// refuses checks that a call fails with each of the texts.
func (r rig) refuses(tool, args string, texts ...string) {
	r.t.Helper()
	_, err := r.Invoke(tool, args)
	if _, ok := errors.AsType[*harness.StatusError](err); !ok {
		r.t.Fatalf("%s gave %v, want a refusal with %q", tool, err, texts)
	}
	contains(r.t, err.Error(), texts...)
}

// begin makes a call in the background.
func (r rig) begin(tool, args string) <-chan error {
	ended := make(chan error, 1)
	go func() { _, err := r.Invoke(tool, args); ended <- err }()
	return ended
}

// load keeps clients calling "s" until stop, which checks that no call failed and that the journal has each exactly once.
func (r rig) load(runs journal) (stop func()) {
	var (
		clients sync.WaitGroup
		stopped atomic.Bool
		calls   atomic.Int64
	)
	for range 8 {
		clients.Go(func() {
			conn := r.Connect()
			defer conn.Close()
			for !stopped.Load() {
				if _, err := conn.Invoke("s__sleep", fmt.Sprintf(`{"ms":5,"id":"%d"}`, calls.Add(1))); err != nil {
					r.t.Error(err)
					return
				}
			}
		})
	}
	stop = sync.OnceFunc(func() {
		stopped.Store(true)
		clients.Wait()
		if ran := len(runs.lines()); ran != int(calls.Load()) {
			r.t.Errorf("%d calls ran %d times", calls.Load(), ran)
		}
	})
	r.t.Cleanup(stop)
	runs.await(r.t, 8)
	return stop
}

// journal is a file to which scripted servers add lines.
type journal string

func newJournal(t *testing.T) journal { return journal(filepath.Join(t.TempDir(), "journal")) }

func (j journal) lines() []string {
	data, _ := os.ReadFile(string(j))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// await waits for so many lines, and returns the last of them as a pid.
func (j journal) await(t *testing.T, lines int) (pid int) {
	t.Helper()
	eventually(t, fmt.Sprint("a server has written ", lines, " lines"), func() bool { return len(j.lines()) >= lines })
	pid, _ = strconv.Atoi(j.lines()[lines-1])
	return pid
}

// remote serves a handler, which must outlive the controller, and so comes first.
func remote(t *testing.T, transport string, handler http.Handler) harness.Entry {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return harness.Entry{URL: server.URL, Transport: transport}
}

func awaitDeath(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		eventually(t, fmt.Sprint("process ", pid, " is gone"), func() bool { return !harness.Alive(pid) })
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	never := errors.New("it never came true that " + what)
	must(t, harness.Until(func() error { return map[bool]error{false: never}[holds()] }))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q lacks %q", got, text)
		}
	}
}
