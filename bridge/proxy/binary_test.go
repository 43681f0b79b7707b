package proxy_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func TestMessagesPassUnchangedAndTheProxyEndsWithItsInput(t *testing.T) {
	overBothRoutes(t, func(t *testing.T, w *world) {
		a, large := w.agent().initialize(), strings.Repeat(`é\"id\":7}`, 200_000)
		a.say(call(1, "s__raw", `{"result":"{\"z\":9007199254740993,\"a\":1.10}"}`))
		a.reply(1, `{"z":9007199254740993,"a":1.10}`)
		a.say(`{"method":"tools/call","params":{"name":"s__echo","arguments":{"text":"` + large + `","id":"x"}},"jsonrpc":"2.0","id":2}`)
		a.reply(2, large)
		a.say(`{"jsonrpc":"2.0","id":3,"method":`)
		a.reply(3, "-32700")
		a.say("nonsense")
		a.hear(`"id":null`, "-32700")
		a.say("[" + call(4, "s__echo", `{"text":"four"}`) + `,{"jsonrpc":"2.0","method":"notifications/x"},7,` + request(5, "ping", "") + "]")
		a.hear(`[{"jsonrpc"`, "four", `"id":5,`, "-32600")
		a.say(call(6, "s__error", fmt.Sprintf(`{"code":%d,"id":"mimic"}`, wire.CodeShuttingDown)))
		a.reply(6, "-32603")

		a.say(call(7, "s__sleep", `{"ms":50}`))
		must(t, a.out.Close())
		a.reply(7, "pid=")
		until(t, "the proxy exits", a.process.Exited)
		must(t, a.process.Stop())
	})
}

func TestFlagsChooseTheServerThePolicyAndSearch(t *testing.T) {
	overBothRoutes(t, func(t *testing.T, w *world) {
		for flags, want := range map[string]string{"s": `"name":"echo"`, "--search": `"name":"search_tools"`, "--agent narrow": `"name":"s__whoami"`} {
			a := w.agent(strings.Fields(flags)...).initialize()
			a.say(request(1, "tools/list", ""))
			if list := a.reply(1, want); strings.Contains(list, `"name":"s__echo"`) {
				t.Errorf("%s lists s__echo", flags)
			}
		}
		if out, err := w.CLI(append([]string{"mcp", "proxy", "absent"}, w.flags...)...); out != "" || err == nil || !strings.Contains(err.Error(), `"absent"`) {
			t.Errorf("an unknown server gave %q, %v", out, err)
		}
	})
}

func TestACancellationReachesTheServer(t *testing.T) {
	overBothRoutes(t, func(_ *testing.T, w *world) {
		a := w.agent().initialize()
		a.say(call(1, "s__sleep", `{"ms":600000,"id":"long"}`))
		w.awaitRun("long")
		a.say(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		w.awaitRun("cancelled long")
		a.say(request(2, "ping", ""))
		a.reply(2, "result")
		a.heardNo(`"id":1,`)
	})
}

func TestALegacySessionSurvivesAKilledController(t *testing.T) {
	overBothRoutes(t, func(t *testing.T, w *world) {
		a := w.agent("s").initialize()
		a.say(request(101, "logging/setLevel", `"level":"info"`))
		a.reply(101, "result")
		a.say(request(102, "resources/subscribe", `"uri":"`+faulty.NoteURI+`"`))
		a.reply(102, "result")
		a.say(call(103, "elicit", `{"id":"asking"}`))
		stale, _ := wire.ParseObject([]byte(a.hear("elicitation/create")))

		w.Kill()
		a.reply(103, "outcome is unknown")
		a.hear("notifications/cancelled", `"requestId":`+string(stale.Get("id")))
		a.say(call(104, "echo", `{"text":"waited"}`))
		must(t, w.Run())
		a.reply(104, "waited")
		a.hear("notifications/tools/list_changed")
		a.hear("notifications/resources/updated")

		a.say(call(105, "touch", "{}"))
		a.hear("notifications/resources/updated", faulty.NoteURI)
		a.say(call(106, "log", `{"text":"heard","level":"error"}`))
		a.hear("notifications/message", "heard")
		a.say(call(107, "elicit", "{}"))
		fresh, _ := wire.ParseObject([]byte(a.hear("elicitation/create")))
		a.say(`{"jsonrpc":"2.0","id":` + string(stale.Get("id")) + `,"result":{"action":"accept","content":{"name":"stale"}}}`)
		a.say(`{"jsonrpc":"2.0","id":` + string(fresh.Get("id")) + `,"result":{"action":"accept","content":{"name":"fresh"}}}`)
		a.reply(107, "fresh")
		a.heardNo("serverInfo")
		if runs := w.runs("asking"); runs != 1 {
			t.Errorf("the interrupted call ran %d times", runs)
		}
	})
}

func TestAListenSurvivesRestarts(t *testing.T) {
	overBothRoutes(t, func(t *testing.T, w *world) {
		a := w.agent("s")
		a.say(request(1, "subscriptions/listen", modernMeta+`,"notifications":{"toolsListChanged":true,"resourceSubscriptions":["`+faulty.NoteURI+`"]}`))
		a.hear("subscriptions/acknowledged", faulty.NoteURI)
		for _, end := range []func(){w.Kill, func() { must(t, w.Stop()) }} {
			end()
			must(t, w.Run())
			a.hear("tools/list_changed", `subscriptionId":1`)
			a.hear("resources/updated", `subscriptionId":1`)
			a.say(call(2, "touch", "{}", modernMeta))
			a.reply(2, "result")
			a.hear("resources/updated", `subscriptionId":1`)
		}
		a.heardNo("acknowledged")
		a.heardNo(`"id":1,`)
	})
}

func TestAGracefulRestartRunsEveryCallOnce(t *testing.T) {
	overBothRoutes(t, func(t *testing.T, w *world) {
		a := w.agent().initialize()
		a.say(call(1000, "s__elicit", "{}"))
		asked, _ := wire.ParseObject([]byte(a.hear("elicitation/create")))
		w.Signal(syscall.SIGTERM)
		until(t, "the controller drains", func() bool {
			conn := w.Connect()
			defer conn.Close()
			_, err := conn.Do(http.MethodPost, "/mcp", "", request(1, "ping", ""))
			return err != nil
		})
		const calls = 20
		for i := range calls {
			a.say(call(2000+i, "s__count", fmt.Sprintf(`{"id":"call-%d"}`, i)))
		}
		a.say(`{"jsonrpc":"2.0","id":` + string(asked.Get("id")) + `,"result":{"action":"decline"}}`)
		a.reply(1000, "decline")
		until(t, "the controller exits", w.Exited)
		must(t, w.Run())
		for i := range calls {
			if a.reply(2000+i, `"result"`); w.runs(fmt.Sprint("call-", i)) != 1 {
				t.Errorf("call %d did not run exactly once", i)
			}
		}
	})
}

func TestNoLocalCallIsLostToRestartsUnderLoad(t *testing.T) {
	c := prepare(t, harness.Servers{"s": harness.Stdio(faulty.Command())})
	must(t, c.Run())
	session, err := harness.DialStdio(c.Command("mcp", "proxy"))
	must(t, err)
	var calls atomic.Int64
	var stop atomic.Bool
	done := make(chan error, 1)
	go func() {
		var err error
		for ; err == nil && !stop.Load(); calls.Add(1) {
			var reply []byte
			if reply, err = session.Call("s__whoami", "{}"); err == nil {
				_, err = harness.ResultText(reply)
			}
		}
		done <- errors.Join(err, session.Close())
	}()
	for range 5 {
		before := calls.Load()
		until(t, "calls flow", func() bool { return calls.Load() > before+10 || len(done) > 0 })
		must(t, c.Stop())
		must(t, c.Run())
	}
	stop.Store(true)
	must(t, <-done)
}

func TestAModernCallCarriesItsMirroredArguments(t *testing.T) {
	overBothRoutes(t, func(_ *testing.T, w *world) {
		a := w.agent()
		a.say(request(1, "tools/list", modernMeta))
		a.reply(1, "s__regional")
		a.say(call(2, "s__regional", `{"region":"zürich"}`, modernMeta))
		a.reply(2, `"result"`)
		a.say(request(3, "no/such", modernMeta))
		a.reply(3, "-32601")
	}, "--tool", `{"name":"regional","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}}`)
}

func prepare(t *testing.T, servers harness.Servers) *harness.Controller {
	t.Helper()
	t.Parallel()
	c, err := harness.Prepare(harness.Options{Config: servers.Config()})
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

func TestWithNoControllerTheProxyRunsOnlyItsServerAndBlocksNoLaterOne(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace")
	c := prepare(t, harness.Servers{"s": harness.Stdio(faulty.Command()), "other": harness.Stdio(faulty.Command("--trace", trace))})
	a := startAgent(t, c, "s").initialize()
	a.say(call(1, "whoami", "{}"))
	_, after, _ := strings.Cut(a.reply(1, "pid="), "pid=")
	var pid int
	_, err := fmt.Sscan(after, &pid)
	must(t, err)
	if _, err := os.Stat(trace); err == nil {
		t.Error("the other server was started")
	}
	must(t, c.Run())
	must(t, a.out.Close())
	if until(t, "the proxy exits", a.process.Exited); harness.Alive(pid) {
		t.Error("the server outlived the proxy")
	}
}

func TestAnEntryThatPointsBackAtTheProxyIsRefused(t *testing.T) {
	c := prepare(t, nil)
	binary, err := harness.Binary()
	must(t, err)
	self := harness.Entry{Command: binary, Args: []string{"mcp", "proxy"}, Env: map[string]string{"OPENCLAW_STATE_DIR": c.Dir}}
	must(t, c.WriteConfig(harness.Servers{"self": self}.Config()))
	a := startAgent(t, c).initialize()
	until(t, "the private controller refuses", func() bool { return strings.Contains(a.process.Output(), "would never end") })

	must(t, c.Run())
	remote := harness.Entry{Command: binary, Args: []string{"mcp", "proxy", "--url", c.URL}}
	must(t, c.WriteConfig(harness.Servers{"self": self, "remote": remote}.Config()))
	for _, name := range []string{"self", "remote"} {
		until(t, name+" is refused", func() bool { out, _ := c.CLI("mcp", "logs", name); return strings.Contains(out, "would never end") })
	}
}

func TestBadRemoteSettingsFailAtOnceAndNoRedirectIsFollowed(t *testing.T) {
	c := prepare(t, nil)
	must(t, c.Run())
	var followed atomic.Bool
	redirecting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		followed.CompareAndSwap(false, r.URL.Path == "/elsewhere")
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer redirecting.Close()
	token := filepath.Join(c.Dir, "token")
	must(t, os.WriteFile(token, []byte("wrong-secret"), 0o600))
	for flags, want := range map[string]string{
		"--url " + c.URL:                                "401",
		"--url " + redirecting.URL:                      "redirect is never followed",
		"--url " + strings.TrimPrefix(c.URL, "http://"): "must begin with https://",
		"a --url " + c.URL + "/mcp/b":                   "already names a server",
		"":                                              "needs --url",
	} {
		_, err := c.CLI(append([]string{"mcp", "proxy", "--token-file", token}, strings.Fields(flags)...)...)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "wrong-secret") {
			t.Errorf("%q gave %v, want %q", flags, err, want)
		}
	}
	if followed.Load() {
		t.Error("a redirect was followed")
	}
}

func TestAPrivateProxysFirstListIsCompleteWithOrWithoutASavedCatalog(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "broken")
	c := prepare(t, harness.Servers{"slow": harness.Stdio(faulty.Command("--start-delay", "1200ms", "--exit-if", broken))})
	for range 2 {
		a := startAgent(t, c).initialize()
		a.say(request(1, "tools/list", ""))
		a.reply(1, "slow__echo")
		must(t, a.out.Close())
		until(t, "the proxy exits", a.process.Exited)
		must(t, os.WriteFile(broken, nil, 0o600)) // Only the saved catalog can now give the list.
	}
}
