package proxy_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// idlePause is how long an agent does nothing, in a test of what must not happen meanwhile.
const idlePause = time.Second

// These are the parts of the controller's warning about one server, and of the proxy's about all of them.
var (
	serverWasReset  = resetWarning(`MCP server \"s\" was reset`)
	sessionWasReset = resetWarning("MCP servers was reset")
)

func resetWarning(text string) []string {
	return []string{"notifications/message", `"level":"warning"`, `"logger":"openclaw-mcp"`, text}
}

// era is a form of the protocol.
type era string

const (
	legacy era = "legacy"
	modern era = "modern"
)

func inBothEras(t *testing.T, test func(*testing.T, era)) {
	t.Parallel()
	for _, e := range []era{legacy, modern} {
		t.Run(string(e), func(t *testing.T) { test(t, e) })
	}
}

// everyWay runs a test in both eras, over both routes.
func everyWay(t *testing.T, test func(*testing.T, *world, era)) {
	inBothEras(t, func(t *testing.T, e era) {
		overBothRoutes(t, func(t *testing.T, w *world) { test(t, w, e) })
	})
}

// caller is an agent that speaks one era, offers roots, and makes one request at a time.
type caller struct {
	*agent
	era    era
	lastID int
}

func (e era) greet(a *agent) *caller {
	a.t.Helper()
	c := &caller{agent: a, era: e, lastID: 1000}
	if e == modern {
		c.ask("server/discover", "supportedVersions")
		return c
	}
	c.ask("initialize", "serverInfo", strings.Replace(initialize, "elicitation", "roots", 1))
	c.say(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c
}

// send sends a request whose params have these members, and returns its id.
func (c *caller) send(method string, members ...string) int {
	c.t.Helper()
	if c.era == modern {
		members = append(members, strings.Replace(modernMeta, "{}", `{"roots":{}}`, 1))
	}
	c.lastID++
	c.say(request(c.lastID, method, strings.Join(members, ",")))
	return c.lastID
}

// ask makes a request and returns its reply, which must hold want.
func (c *caller) ask(method, want string, members ...string) string {
	c.t.Helper()
	return c.reply(c.send(method, members...), want)
}

// use is ask for a tool call.
func (c *caller) use(tool, arguments, want string) string {
	c.t.Helper()
	return c.ask("tools/call", want, `"name":"`+tool+`"`, `"arguments":`+arguments)
}

// pid returns the id of the process that serves the caller.
func (c *caller) pid() (pid int) {
	c.t.Helper()
	_, after, _ := strings.Cut(c.use("s__whoami", "{}", "pid="), "pid=")
	_, err := fmt.Sscan(after, &pid)
	must(c.t, err)
	return pid
}

func (c *caller) expectPID(want int) {
	c.t.Helper()
	if got := c.pid(); got != want {
		c.t.Errorf("process %d serves the agent, in place of %d", got, want)
	}
}

// expectRootsArrive has the server ask for the roots, and checks that it gets the agent's answer.
func (c *caller) expectRootsArrive(uri string) {
	c.t.Helper()
	const tool = `"name":"s__roots"`
	roots := `{"roots":[{"uri":"` + uri + `"}]}`
	if c.era == modern {
		parked, _ := wire.ParseObject([]byte(c.ask("tools/call", "roots/list", tool)))
		state := `"requestState":` + string(parked.Object("result").Get("requestState"))
		c.ask("tools/call", uri, tool, state, `"inputResponses":{"input-1":`+roots+`}`)
		return
	}
	id := c.send("tools/call", tool)
	question, _ := wire.ParseObject([]byte(c.hear("roots/list")))
	c.say(`{"jsonrpc":"2.0","id":` + string(question.Get("id")) + `,"result":` + roots + `}`)
	c.reply(id, uri)
}

func (c *caller) exit() {
	c.t.Helper()
	must(c.t, c.out.Close())
	until(c.t, "the proxy exits", c.process.Exited)
}

func awaitEnd(t *testing.T, pid int) {
	t.Helper()
	until(t, "the agent's process ends", func() bool { return !harness.Alive(pid) })
}

func (w *world) restart() {
	w.t.Helper()
	must(w.t, w.Stop())
	must(w.t, w.Run())
}

func TestEachProxyHasItsOwnProcessUntilItExits(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, e era) {
		ada, bob := e.greet(w.agent()), e.greet(w.agent())
		adas, bobs := ada.pid(), bob.pid()
		if adas == bobs {
			t.Fatal("two proxies with one credential share a process")
		}
		ada.expectPID(adas)
		ada.exit()
		awaitEnd(t, adas)
		bob.expectPID(bobs)
		must(t, bob.process.Stop())
		awaitEnd(t, bobs)
	})
}

// instances returns those of the server s, as the status shows them.
func (w *world) instances() []status.Instance {
	w.t.Helper()
	out, err := w.CLI("mcp", "status", "--json")
	must(w.t, err)
	var report struct {
		Servers []struct {
			Name      string            `json:"name"`
			Instances []status.Instance `json:"instances"`
		} `json:"servers"`
	}
	must(w.t, json.Unmarshal([]byte(out), &report))
	for _, server := range report.Servers {
		if server.Name == "s" {
			return server.Instances
		}
	}
	return nil
}

// Only its being attached keeps an agent's process beyond the default idle time, which is too long to wait for.
func TestAnIdleAgentStaysAttachedAndKeepsItsProcess(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, e era) {
		idle := e.greet(w.agent())
		pid := idle.pid()
		time.Sleep(idlePause)
		e.greet(w.agent()).pid() // A status that shows this agent too was made after the pause.
		until(t, "both agents are attached", func() bool {
			instances := w.instances()
			return len(instances) == 2 && instances[0].Attached && instances[1].Attached
		})
		idle.expectPID(pid)
		idle.heardNo("was reset")
	})
}

func TestAnAgentIsToldWhenItsOwnProcessCrashes(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, e era) {
		ada, bob := e.greet(w.agent()), e.greet(w.agent())
		adas, bobs := ada.pid(), bob.pid()
		ada.use("s__crash", "{}", "may have run")
		ada.hear(serverWasReset...)
		if ada.pid() == adas {
			t.Error("the process was not replaced")
		}
		bob.expectPID(bobs)
		bob.heardNo("was reset")
	})
}

func TestARestartIsReportedOnceToThoseWhoLostSomething(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world, e era) {
		user, lister := e.greet(w.agent()), e.greet(w.agent())
		user.pid()
		lister.ask("tools/list", "s__echo")
		lister.use("no_such_tool", "{}", "-32602")

		w.restart()
		user.hear(sessionWasReset...)
		user.ask("tools/list", "s__echo")
		w.restart() // No call was made since the last one.
		for _, a := range []*caller{user, lister} {
			a.ask("tools/list", "s__echo")
			a.heardNo("was reset")
		}

		interrupted := user.send("tools/call", `"name":"s__sleep","arguments":{"ms":600000,"id":"long"}`)
		w.awaitRun("long")
		w.Kill()
		user.reply(interrupted, "outcome is unknown")
		must(t, w.Run())
		user.hear(sessionWasReset...)
	})
}

func TestARestartIsReportedOnlyAtALevelThatTheAgentWants(t *testing.T) {
	overBothRoutes(t, func(_ *testing.T, w *world) {
		wanting, quiet := legacy.greet(w.agent()), legacy.greet(w.agent())
		wanting.ask("logging/setLevel", "result", `"level":"warning"`)
		quiet.ask("logging/setLevel", "result", `"level":"error"`)
		wanting.pid()
		quiet.pid()
		w.restart()
		wanting.hear(sessionWasReset...)
		quiet.pid()
		quiet.heardNo("was reset")
	})
}

func TestALocalAgentKeepsItsProjectVariablesAndRootsAcrossARestart(t *testing.T) {
	inBothEras(t, func(t *testing.T, e era) {
		t.Parallel()
		w := newWorld(t, "socket")
		callers := map[string]*caller{}
		for range 2 {
			project, err := filepath.EvalSymlinks(t.TempDir())
			must(t, err)
			cmd := w.Command("mcp", "proxy")
			cmd.Dir = project
			cmd.Env = append(cmd.Env, "KUBECONFIG="+project+"/kube")
			callers[project] = e.greet(launchAgent(t, cmd))
		}
		check := func() {
			for project, a := range callers {
				a.use("s__env", "{}", `\"cwd\":\"`+project+`\"`)
				a.use("s__env", `{"name":"KUBECONFIG"}`, project+"/kube")
				a.expectRootsArrive("file://" + project)
			}
		}
		check()
		w.restart()
		check()
	})
}
