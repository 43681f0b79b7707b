package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
)

// gatewayRig is the real binary on a scratch state folder, with scripted servers.
type gatewayRig struct {
	*harness.Controller
	t      *testing.T
	faulty string
}

var builtFaulty = sync.OnceValues(func() (string, error) { return harness.Build("hack/faulty/cmd/faulty", false) })

// newGatewayRig starts nothing.
func newGatewayRig(t *testing.T, options harness.Options) *gatewayRig {
	t.Helper()
	t.Parallel()
	options.Config = "{}"
	g := &gatewayRig{t: t}
	var built, prepared error
	g.faulty, built = builtFaulty()
	g.Controller, prepared = harness.Prepare(options)
	g.must(errors.Join(built, prepared))
	t.Cleanup(func() {
		if g.must(g.Close()); t.Failed() && g.Process != nil {
			t.Logf("the controller wrote:\n%s", g.Output())
		}
	})
	return g
}

func (g *gatewayRig) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *gatewayRig) file(name string) string { return filepath.Join(g.Dir, name) }

func (g *gatewayRig) server(flags ...string) harness.Entry { return harness.Stdio(g.faulty, flags) }

// serve runs a controller until its servers have had their first start.
func (g *gatewayRig) serve(servers harness.Servers) {
	g.t.Helper()
	g.must(errors.Join(g.WriteConfig(servers.Config()), g.Run()))
	g.must(harness.Until(func() error { return g.get("/readyz") }))
}

func (g *gatewayRig) get(path string) error {
	conn := g.Connect()
	defer conn.Close()
	_, err := conn.Do("GET", path, "", "")
	return err
}

func (g *gatewayRig) matches(text string, patterns ...string) {
	g.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			g.t.Errorf("no match for %q in:\n%s", pattern, text)
		}
	}
}

func (g *gatewayRig) succeeds(args ...string) string {
	g.t.Helper()
	out, err := g.CLI(args...)
	g.must(err)
	return out
}

// fails returns all the output of a command that must exit with status 1.
func (g *gatewayRig) fails(args ...string) string {
	g.t.Helper()
	_, err := g.CLI(args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		g.t.Fatalf("%v ended with %v", args, err)
	}
	return err.Error()
}

func (g *gatewayRig) report() (report status.Report) {
	g.t.Helper()
	g.must(json.Unmarshal([]byte(g.succeeds("mcp", "status", "--json")), &report))
	return report
}

func (g *gatewayRig) await(what string, holds func() bool) {
	g.t.Helper()
	never := errors.New("it never came true that " + what)
	g.must(harness.Until(func() error { return map[bool]error{false: never}[holds()] }))
}

// pids waits for a file to hold so many.
func (g *gatewayRig) pids(name string, count int) (pids []int) {
	g.t.Helper()
	var lines []string
	g.await(name+" is written", func() bool {
		text, _ := os.ReadFile(g.file(name))
		lines = strings.Fields(string(text))
		return len(lines) >= count
	})
	for _, line := range lines[:count] {
		pid, _ := strconv.Atoi(line)
		pids = append(pids, pid)
	}
	return pids
}

func (g *gatewayRig) awaitDeath(pids ...int) {
	g.t.Helper()
	for _, pid := range pids {
		g.await(fmt.Sprint("process ", pid, " is gone"), func() bool { return !harness.Alive(pid) })
	}
}

// stubborn is a server with a lock and a child, neither of which ends for less than SIGKILL. They are noted in the file "tree".
func (g *gatewayRig) stubborn() harness.Servers {
	return harness.Servers{"s": g.server("--starts", g.file("tree"), "--grandchild", g.file("tree"), "--lock", g.file("lock"), "--ignore-term", "--ignore-eof")}
}

// watchdog returns the controller's child of that name, or zero.
func (g *gatewayRig) watchdog() (pid int) {
	table, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "args=").Output()
	g.must(err)
	if row := regexp.MustCompile(fmt.Sprintf(`(?m)^ *(\d+) +%d +openclaw-watchdog`, g.PID())).FindSubmatch(table); row != nil {
		pid, _ = strconv.Atoi(string(row[1]))
	}
	return pid
}

func (g *gatewayRig) killWatchdog() {
	g.t.Helper()
	pid := g.watchdog()
	if pid == 0 {
		g.t.Fatal("there is no watchdog")
	}
	g.must(syscall.Kill(pid, syscall.SIGKILL))
	g.awaitDeath(pid)
}

func TestSIGTERMFinishesCallsEndsEveryTreeAndExitsZero(t *testing.T) {
	g := newGatewayRig(t, harness.Options{})
	servers := g.stubborn()
	servers["slow"] = g.server("--journal", g.file("calls"))
	g.serve(servers)
	tree, ended := append(g.pids("tree", 2), g.watchdog()), make(chan error, 1)
	go func() { _, err := g.Invoke("slow__sleep", `{"ms":1000,"id":"1"}`); ended <- err }()
	g.pids("calls", 1)
	g.must(errors.Join(g.Stop(), <-ended))
	for _, pid := range tree {
		if harness.Alive(pid) {
			t.Errorf("process %d of %v outlived the controller", pid, tree)
		}
	}
}

func TestAShutdownTurnsUnreadyRefusesNewCallsAndEndsThosePastItsTimeout(t *testing.T) {
	g := newGatewayRig(t, harness.Options{Args: []string{"--shutdown-timeout", "2s"}})
	g.serve(harness.Servers{"s": g.server("--journal", g.file("calls")).With(`{"requestTimeoutMs":600000}`)})
	ended := make(chan error, 1)
	go func() { _, err := g.Invoke("s__sleep", `{"ms":600000,"id":"1"}`); ended <- err }()
	g.pids("calls", 1)
	g.Signal(syscall.SIGTERM)
	g.await("new calls are refused", func() bool {
		_, err := g.Invoke("s__echo", `{}`)
		return strings.Contains(fmt.Sprint(err), "shutting_down")
	})
	g.matches(fmt.Sprint(g.get("/readyz"), g.get("/healthz")), `HTTP 503(.|\n)*<nil>`)
	g.matches(fmt.Sprint(<-ended), "outcome_unknown")
	g.await("it has exited", g.Exited)
	g.must(g.Stop())
}

func TestEveryTreeEndsAfterKill9OfTheControllerEvenIfAWatchdogDiedBefore(t *testing.T) {
	g := newGatewayRig(t, harness.Options{})
	g.serve(g.stubborn())
	g.killWatchdog()
	g.await("there is a new watchdog", func() bool { return g.watchdog() != 0 })
	tree := append(g.pids("tree", 2), g.watchdog())
	g.Kill()
	g.awaitDeath(tree...)
}

func TestANewControllerEndsAnOrphanThatHoldsItsServersLock(t *testing.T) {
	g := newGatewayRig(t, harness.Options{})
	g.serve(g.stubborn())
	orphans := g.pids("tree", 2)
	g.Signal(syscall.SIGSTOP) // It must not replace its watchdog.
	g.killWatchdog()
	if g.Kill(); !harness.Alive(orphans[0]) || !harness.Alive(orphans[1]) {
		t.Fatal("there are no orphans")
	}
	g.serve(g.stubborn())
	g.awaitDeath(orphans...)
	successors := g.pids("tree", 4)[2:]
	who, err := g.Invoke("s__whoami", `{}`)
	g.matches(fmt.Sprint(who, err, g.Output()), fmt.Sprintf("^pid=%d ", successors[0]), "an earlier controller left.* count=1")
	g.Kill()
	g.awaitDeath(successors...)
}

func TestSIGHUPRetriesWhatHadBeenGivenUp(t *testing.T) {
	g := newGatewayRig(t, harness.Options{})
	g.serve(harness.Servers{"s": g.server()})
	g.must(os.WriteFile(g.file("blocker"), []byte("not yet"), 0o600))
	g.must(g.WriteConfig(harness.Servers{"s": g.server("--tag", "new", "--exit-if", g.file("blocker")).With(`{"rollout":"recreate"}`)}.Config()))
	g.await("the rollout has failed", func() bool { return strings.Contains(g.succeeds("mcp", "status"), "RolloutFailed") })
	g.must(os.Remove(g.file("blocker")))
	g.Signal(syscall.SIGHUP)
	_, err := g.Await("s__whoami", `{}`, "tag=new")
	g.must(err)
}

func TestTheHealthFlagsGovernWhenAFrozenServerIsReplaced(t *testing.T) {
	g := newGatewayRig(t, harness.Options{Args: []string{"--health-interval", "50ms"}, Env: []string{"OPENCLAW_HEALTH_TIMEOUT=700ms"}})
	g.serve(harness.Servers{"s": g.server("--starts", g.file("starts"))})
	_, err := g.Invoke("s__freeze", `{}`)
	g.must(err)
	g.awaitDeath(g.pids("starts", 2)[0])
	g.matches(g.succeeds("mcp", "logs", "s"), "connection lost: health check failed: no answer within 700ms")
	g.matches(g.fails("gateway", "run", "--port", "0", "--health-interval", "-1s"), "--health-interval.* negative")
}

func TestTheFirstRunMakesAPrivateTokenAndPrintsACurlLineThatWorks(t *testing.T) {
	g := newGatewayRig(t, harness.Options{Env: []string{"OPENCLAW_GATEWAY_TOKEN="}})
	g.serve(harness.Servers{"s": g.server()})
	path := g.file("mcp-controller/gateway-token")
	token, err := os.ReadFile(path)
	g.must(err)
	if info, _ := os.Stat(path); info.Mode() != 0o600 || strings.Contains(g.Output(), strings.TrimSpace(string(token))) {
		t.Errorf("the token has the mode %s, or was printed", info.Mode())
	}
	g.matches(g.Output()+fmt.Sprint(g.get("/metrics")), "token is in "+path, "HTTP 401")
	g.matches(g.succeeds("mcp", "call", "s__whoami"), "pid=")

	g.must(errors.Join(g.Stop(), g.Run()))
	g.Token = strings.TrimSpace(string(token))
	g.must(g.get("/metrics"))
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the rest needs curl")
	}
	curl := exec.Command("sh", "-c", regexp.MustCompile(`curl .*`).FindString(g.Output()))
	curl.Env = []string{"PATH=" + os.Getenv("PATH")}
	out, _ := curl.CombinedOutput()
	g.matches(string(out), `^\{"ok":true`)
}

func TestAPortInUseASecondControllerAndABadConfigEachSaySo(t *testing.T) {
	g := newGatewayRig(t, harness.Options{})
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	g.must(err)
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	g.matches(g.fails("gateway", "run", "--port", port), port+" is already in use.* --port")
	g.must(g.WriteConfig("{\n  mcp: {,\n}"))
	g.matches(g.fails("gateway", "run", "--port", "0"), `openclaw\.json:2`)

	g.serve(harness.Servers{"s": g.server()})
	g.matches(g.fails("gateway", "run", "--port", "0"), fmt.Sprintf(`another controller \(pid %d, at %s\).*OPENCLAW_STATE_DIR`, g.PID(), g.URL))
	if !g.report().Running {
		t.Error("the second controller took the first one's socket")
	}
}

func TestJSONLogsAreAnObjectALineAndNameEachDroppedVariable(t *testing.T) {
	g := newGatewayRig(t, harness.Options{})
	entry := g.server("--stderr", "starting with hunter2-hunter2")
	entry.Env = map[string]string{"NODE_OPTIONS": "x", "LD_PRELOAD": "x", "API_TOKEN": "hunter2-hunter2"}
	g.must(g.WriteConfig(harness.Servers{"s": entry, "broken": g.server("--exit", "two\nlines")}.Config()))
	cmd := g.Command("gateway", "run", "--port", "0", "--log-format", "json", "--log-level", "debug")
	cmd.Stdout = new(strings.Builder)
	var err error
	g.Process, err = harness.Launch(cmd)
	g.must(err)
	g.await("it is ready", func() bool { return strings.Contains(g.Output(), `"msg":"ready"`) })
	g.must(g.Stop())
	for line := range strings.Lines(g.Output()) {
		var record struct {
			Time  string `json:"time"`
			Level string `json:"level"`
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil || record.Time == "" || record.Level == "" || strings.Contains(line, "hunter2") {
			t.Errorf("%v in %s", err, line)
		}
	}
	g.matches(g.Output(), `dropped.*"server":"s","keys":\["LD_PRELOAD","NODE_OPTIONS"\]`, `"ERROR".*"server":"broken".*two\\nlines`, `"DEBUG","msg":"starting with `)
}

// stateFiles returns the content of each file that the controller keeps.
func (g *gatewayRig) stateFiles() map[string]string {
	files := map[string]string{}
	g.must(filepath.WalkDir(g.file("mcp-controller"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			files[path] = string(data)
		}
		return err
	}))
	return files
}

// degrades checks that a controller starts, follows an edit and says what is wrong, though it cannot write.
func (g *gatewayRig) degrades() {
	g.t.Helper()
	g.serve(harness.Servers{"s": g.server()})
	g.matches(g.succeeds("mcp", "status"), "^StateWritable=False: .*mcp-controller.*run openclaw mcp reload", "^s .* Serving$")
	g.must(g.WriteConfig(harness.Servers{"s": g.server("--tag", "edited")}.Config()))
	_, err := g.Await("s__whoami", `{}`, "tag=edited")
	g.must(err)
	g.matches(g.fails("gateway", "run", "--port", "0"), "another controller")
}

// recovers checks that a reload puts an end to that, once the folder is mended.
func (g *gatewayRig) recovers() {
	g.t.Helper()
	g.matches(g.fails("gateway", "run", "--port", "0"), "another controller")
	g.succeeds("mcp", "reload")
	g.await("the condition has cleared", func() bool { return g.report().Conditions.True(conditions.StateWritable) })
	g.must(errors.Join(g.Stop(), g.WriteConfig("{broken"), g.Run()))
	_, err := g.Await("s__whoami", `{}`, "tag=edited")
	g.must(err)
}

func TestAStateFolderThatCannotBeMadeDegradesWithACondition(t *testing.T) {
	g := newGatewayRig(t, harness.Options{})
	g.must(os.WriteFile(g.file("mcp-controller"), nil, 0o600))
	g.degrades()
	g.must(os.Remove(g.file("mcp-controller")))
	g.recovers()
}

func TestAReadOnlyStateFolderDegradesWithACondition(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("no mode stops root")
	}
	g := newGatewayRig(t, harness.Options{})
	g.must(os.Mkdir(g.file("mcp-controller"), 0o500))
	g.degrades()
	g.must(os.Chmod(g.file("mcp-controller"), 0o700))
	g.recovers()
}

func TestAFullStateFolderDegradesWithAConditionAndCorruptsNothing(t *testing.T) {
	// A limit of zero on the size of files fails each write after the file is made, as a full disk does.
	binary, err := harness.Binary()
	wrapper := filepath.Join(t.TempDir(), "openclaw")
	err = errors.Join(err, os.WriteFile(wrapper, []byte("#!/bin/sh\n[ -e \"$HOME/full\" ] && ulimit -f 0\nexec \"$REAL\" \"$@\"\n"), 0o700))
	g := newGatewayRig(t, harness.Options{Binary: wrapper, Env: []string{"REAL=" + binary}})
	g.must(err)
	g.serve(harness.Servers{"s": g.server()})
	g.must(errors.Join(g.Stop(), os.WriteFile(g.file("full"), nil, 0o600)))
	before := g.stateFiles()
	g.degrades()
	g.must(g.Stop())
	if after := g.stateFiles(); len(before) < 3 || !maps.Equal(before, after) {
		t.Errorf("the files were %v, and are %v", before, after)
	}

	first := g.Command("gateway", "run", "--port", "0")
	first.Env = append(first.Env, "OPENCLAW_GATEWAY_TOKEN=")
	out, _ := first.CombinedOutput()
	g.matches(string(out), "keep a generated token.*make the state folder writable, or set gateway.auth.token")
}
