package servers_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/renameio/v2"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/servers"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func TestMain(m *testing.M) {
	faulty.RunIfChild()
	// Each case of the model runs real processes, so there are few. The other tests mostly wait, so many run at once.
	// Flags on the command line still win.
	defaults := map[string]string{
		"rapid.seed":       "1",
		"rapid.checks":     "8",
		"rapid.steps":      "30",
		"rapid.nofailfile": "true",
		"test.parallel":    "8",
	}
	for name, value := range defaults {
		_ = flag.Set(name, value)
	}
	goleak.VerifyTestMain(m)
}

var (
	modelServers = []string{"a", "b", "c"}
	modelAgents  = []string{"ada", "bob", "cy"}

	anyServer = rapid.SampledFrom(modelServers)
	anyAgent  = rapid.SampledFrom(modelAgents)
	rarely    = rapid.SampledFrom([]bool{false, false, false, true})
)

// scriptCaller names the caller on the network, which has no project and is never attached.
const scriptCaller = "script"

func TestAfterAnyHistoryActualEqualsDesiredAndAReconcileDoesNothing(t *testing.T) {
	sharedProject := newProject(t)
	m := &model{
		c:         inproc.Start(t, `{}`),
		starts:    newJournal(t),
		forbidden: newJournal(t),
		projects:  map[string]string{"ada": sharedProject, "bob": sharedProject, "cy": newProject(t)},
	}
	rapid.Check(t, func(t *rapid.T) {
		m.reset(t)
		stopTrying := m.keepTryingForbiddenTools()
		defer stopTrying()
		t.Repeat(map[string]func(*rapid.T){
			"edit":        m.edit,
			"edit more":   m.edit,
			"edit policy": m.editPolicy,
			"remove":      m.remove,
			"reload":      m.reload,
			"restart":     m.restart,
			"crash":       m.crash,
			"attach":      m.attach,
			"call":        m.call,
			"call more":   m.call,
			"leave":       m.leave,
			"kill own":    m.killOwn,
		})
		m.mendBrokenEntries()
		m.awaitConvergence(t)

		before := m.actionCounts()
		if _, err := m.c.Reload(t.Context()); err != nil {
			t.Fatal(err)
		}
		m.awaitConvergence(t)
		if after := m.actionCounts(); after != before {
			t.Fatalf("a further reconcile acted\nbefore:\n%s\nafter:\n%s", before, after)
		}
		stopTrying()
		if ran := m.forbidden.lines(); len(ran) > 0 {
			t.Fatalf("a tool that every config denied ran on %v", ran)
		}
	})
}

// modelEntry is a server as the model sees it.
type modelEntry struct {
	Tag      string
	Sharing  string
	Rollout  string
	Disabled bool
	Broken   bool
	Lazy     bool
	// EchoFiltered hides the tool echo by the entry's filter, and EchoDenied by tools.deny.
	EchoFiltered bool
	EchoDenied   bool
	// The tool count is always forbidden: by tools.deny if CountDenied is set, and otherwise by the entry's filter.
	// An edit that is applied in two steps would therefore let it run in between.
	CountDenied bool
}

// mode returns the sharing that auto stands for.
func (e modelEntry) mode() string {
	switch {
	case e.Sharing != "auto":
		return e.Sharing
	case e.Rollout == "recreate":
		return "shared"
	}
	return "session"
}

// model is what the config says and who is attached, beside the controller that must agree with it.
type model struct {
	c *inproc.Controller
	// starts has the pid of every process that was started, and forbidden a line for each run of the tool count.
	starts    journal
	forbidden journal
	// projects has the folder of each agent.
	projects map[string]string

	entries  map[string]modelEntry
	attached map[string]*agent
}

// reset empties the controller, which all cases share, and waits until the earlier case's processes are gone.
func (m *model) reset(t *rapid.T) {
	m.entries = map[string]modelEntry{}
	m.attached = map[string]*agent{}
	m.c.Edit(m.config())
	m.awaitConvergence(t)
	_ = os.Remove(string(m.starts))
	_ = os.Remove(string(m.forbidden))
}

func (m *model) config() string {
	entries := harness.Servers{}
	denied := []string{}
	for _, name := range slices.Sorted(maps.Keys(m.entries)) {
		e := m.entries[name]
		entries[name] = m.entry(e)
		if e.EchoDenied {
			denied = append(denied, name+"__echo")
		}
		if e.CountDenied {
			denied = append(denied, name+"__count")
		}
	}
	return entries.Config(fmt.Sprintf(`{"tools":{"deny":%s}}`, wire.Encode(denied)))
}

func (m *model) entry(e modelEntry) harness.Entry {
	flags := []string{
		"--only", "whoami,echo,count",
		"--tag", e.Tag,
		"--starts", string(m.starts),
		"--journal", string(m.forbidden),
	}
	if e.Broken {
		flags = append(flags, "--exit", "broken")
	}
	excluded := []string{"none"}
	if e.EchoFiltered {
		excluded = append(excluded, "echo")
	}
	if !e.CountDenied {
		excluded = append(excluded, "count")
	}
	start := "eager"
	if e.Lazy {
		start = "lazy"
	}
	// The timeout is short because a call to a broken server waits for all of it.
	const format = `{"enabled":%t,"toolFilter":{"exclude":%s},"start":%q,"sharing":%q,"rollout":%q,` +
		`"requestTimeoutMs":1000}`
	keys := fmt.Sprintf(format, !e.Disabled, wire.Encode(excluded), start, e.Sharing, e.Rollout)
	return inproc.Faulty(flags...).With(keys)
}

// save writes the config, and only sometimes waits until the controller has taken it in.
func (m *model) save(t *rapid.T) {
	if rapid.Bool().Draw(t, "await") {
		m.c.Edit(m.config())
		return
	}
	if err := renameio.WriteFile(m.c.Sources.Config, []byte(m.config()), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (m *model) edit(t *rapid.T) {
	m.entries[anyServer.Draw(t, "server")] = modelEntry{
		Tag:          rapid.SampledFrom([]string{"x", "y", "z"}).Draw(t, "tag"),
		Sharing:      rapid.SampledFrom([]string{"auto", "shared", "session", "project"}).Draw(t, "sharing"),
		Rollout:      rapid.SampledFrom([]string{"auto", "overlap", "recreate"}).Draw(t, "rollout"),
		Disabled:     rarely.Draw(t, "disabled"),
		Broken:       rarely.Draw(t, "broken"),
		Lazy:         rarely.Draw(t, "lazy"),
		EchoFiltered: rarely.Draw(t, "echo filtered"),
		EchoDenied:   rarely.Draw(t, "echo denied"),
		CountDenied:  rapid.Bool().Draw(t, "count denied"),
	}
	m.save(t)
}

// editPolicy moves the ban on count between the filter and tools.deny, and leaves the launch as it is.
func (m *model) editPolicy(t *rapid.T) {
	name := m.drawPresentServer(t)
	e := m.entries[name]
	e.CountDenied = !e.CountDenied
	e.EchoDenied = rapid.Bool().Draw(t, "echo denied")
	m.entries[name] = e
	m.save(t)
}

func (m *model) remove(t *rapid.T) {
	delete(m.entries, anyServer.Draw(t, "server"))
	m.save(t)
}

func (m *model) reload(t *rapid.T) { _, _ = m.c.Reload(t.Context()) }

func (m *model) restart(t *rapid.T) { _ = m.c.Client().Restart(t.Context(), m.drawPresentServer(t)) }

// crash kills every process of a server.
func (m *model) crash(t *rapid.T) {
	report := m.c.Report()
	server := report.Find(m.drawPresentServer(t))
	if server == nil {
		return
	}
	for _, pid := range pidsOf(server) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func (m *model) attach(t *rapid.T) { m.drawAttachedAgent(t) }

// call may fail, since the server may be broken or disabled just now.
func (m *model) call(t *rapid.T) {
	server := m.drawPresentServer(t)
	_, _ = m.drawAttachedAgent(t).call(server+"__whoami", `{}`)
}

func (m *model) leave(t *rapid.T) {
	name := anyAgent.Draw(t, "agent")
	if a := m.attached[name]; a != nil {
		a.leave()
		delete(m.attached, name)
	}
}

// killOwn kills the process that answers an agent.
func (m *model) killOwn(t *rapid.T) {
	server := m.drawPresentServer(t)
	who, _ := m.drawAttachedAgent(t).call(server+"__whoami", `{}`)
	if pid := pidIn(who); pid != 0 {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func (m *model) drawPresentServer(t *rapid.T) string {
	if len(m.entries) == 0 {
		t.Skip("the config has no server")
	}
	return rapid.SampledFrom(slices.Sorted(maps.Keys(m.entries))).Draw(t, "server")
}

// drawAttachedAgent picks any agent, and attaches it if need be.
func (m *model) drawAttachedAgent(t *rapid.T) *agent {
	name := anyAgent.Draw(t, "agent")
	if m.attached[name] == nil {
		a, err := dialAgent(t.Context(), m.c, name, m.projects[name])
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(a.leave)
		m.attached[name] = a
	}
	return m.attached[name]
}

func (m *model) mendBrokenEntries() {
	for name, e := range m.entries {
		e.Broken = false
		m.entries[name] = e
	}
	m.c.Edit(m.config())
}

// keepTryingForbiddenTools calls the tool count of every server until stop is called.
func (m *model) keepTryingForbiddenTools() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var trying sync.WaitGroup
	for _, name := range modelServers {
		trying.Go(func() {
			conn := m.c.Connect()
			defer conn.Close()
			for ctx.Err() == nil {
				_, _ = conn.Invoke(name+"__count", `{"id":"`+name+`"}`)
				time.Sleep(time.Millisecond)
			}
		})
	}
	return func() {
		cancel()
		trying.Wait()
	}
}

func (m *model) awaitConvergence(t *rapid.T) {
	if err := harness.Until(m.converged); err != nil {
		t.Fatal(err)
	}
}

// converged compares the model with what calls return, with the status, and with the processes that live.
func (m *model) converged() error {
	answering := map[string]map[string]int{}
	for _, name := range modelServers {
		pids, err := m.checkCalls(name)
		if err != nil {
			return fmt.Errorf("%s is %+v, but %w", name, m.entries[name], err)
		}
		answering[name] = pids
	}
	report := m.c.Report()
	if !slices.Equal(report.Names(), slices.Sorted(maps.Keys(m.entries))) {
		return fmt.Errorf("status has %v", report.Names())
	}
	var listed []int
	for _, server := range report.Servers {
		if err := m.checkStatus(&server, answering[server.Name]); err != nil {
			return fmt.Errorf("%s is %+v, but %w: %+v", server.Name, m.entries[server.Name], err, server.Live)
		}
		listed = append(listed, pidsOf(&server)...)
	}
	for _, line := range m.starts.lines() {
		pid, _ := strconv.Atoi(line)
		if harness.Alive(pid) != slices.Contains(listed, pid) {
			return fmt.Errorf("process %d is out of place; status lists %v", pid, listed)
		}
	}
	for _, name := range modelServers {
		_, present := m.entries[name]
		if !present && servers.LastCatalog(statedir.In(m.c.Sources.StateDir), name) != nil {
			return fmt.Errorf("%s has left its catalog behind", name)
		}
	}
	return nil
}

// checkCalls has every caller call a server, and returns the pid that answered each.
func (m *model) checkCalls(server string) (map[string]int, error) {
	e, present := m.entries[server]
	runs := present && !e.Disabled
	offersEcho := runs && !e.EchoFiltered && !e.EchoDenied
	callers := map[string]func(tool, args string) (string, error){scriptCaller: m.c.Invoke}
	for name, a := range m.attached {
		callers[name] = a.call
	}
	pids := map[string]int{}
	for caller, call := range callers {
		if _, err := call(server+"__echo", `{}`); (err == nil) != offersEcho {
			return nil, fmt.Errorf("echo gives %s the error %q", caller, fmt.Sprint(err))
		}
		who, err := call(server+"__whoami", `{}`)
		if (err == nil) != runs || runs && !strings.HasSuffix(who, "tag="+e.Tag) {
			return nil, fmt.Errorf("whoami gives %s %q and the error %q", caller, who, fmt.Sprint(err))
		}
		if runs {
			pids[caller] = pidIn(who)
		}
	}
	for one := range pids {
		for other := range pids {
			if (pids[one] == pids[other]) != m.share(e, one, other) {
				return nil, fmt.Errorf("the callers have the processes %v", pids)
			}
		}
	}
	return pids, nil
}

// share reports whether two callers should get the same process.
func (m *model) share(e modelEntry, one, other string) bool {
	switch e.mode() {
	case "shared":
		return true
	case "project":
		return m.projects[one] == m.projects[other]
	}
	return one == other
}

// checkStatus compares a server's status with its entry, and with the pid that has answered each caller.
func (m *model) checkStatus(server *status.Server, answering map[string]int) error {
	e := m.entries[server.Name]
	isSettled := server.Conditions.True(conditions.Ready) && server.Conditions.True(conditions.UpToDate)
	if isSettled == e.Disabled || server.Generation != server.ObservedGeneration {
		return fmt.Errorf("generation %d has not settled", server.Generation)
	}
	for caller, pid := range answering {
		if !slices.Contains(pidsOf(server), pid) {
			return fmt.Errorf("status lacks process %d of %s", pid, caller)
		}
	}
	inUse := slices.Collect(maps.Values(answering))
	for _, instance := range server.Instances {
		// A project's instance stays for the next agent in that project. Any other ends with its agent.
		mayBeLeftOver := !e.Disabled && e.mode() == "project" && !instance.Attached
		if !slices.Contains(inUse, instance.PID) && !mayBeLeftOver {
			return fmt.Errorf("no caller uses the instance %q", instance.ID)
		}
	}
	return nil
}

// actionCounts returns the counts of the reconciles that did something.
func (m *model) actionCounts() string {
	var counts []string
	for _, line := range metricLines(m.c, "openclaw_mcp_reconcile_total") {
		if !strings.Contains(line, `"none"`) {
			counts = append(counts, line)
		}
	}
	return strings.Join(counts, "\n")
}
