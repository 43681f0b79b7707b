package tools_test

import (
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
)

func TestATaskLooksLikeAPlainCall(t *testing.T) {
	everyTaskMix(t, func(t *testing.T, a *agent, server string) {
		params := `{"name":"` + server + `__task","arguments":{"steps":2,"ms":30},"_meta":{"progressToken":"p"}}`
		got := string(a.result("tools/call", params).Without("resultType").JSON())
		if want := `{"content":[{"type":"text","text":"done"}]}`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		var last float64
		for step := range 3 {
			note := a.note("notifications/progress")
			contains(t, string(note.JSON()), `"progressToken":"p"`, `"message":"step `+strconv.Itoa(step))
			progress, _ := strconv.ParseFloat(string(note.Get("progress")), 64)
			if progress <= last {
				t.Errorf("progress went from %v to %v", last, progress)
			}
			last = progress
		}

		contains(t, a.call(server+"__task", `{"name":"Who?"}`), `"name":"ada"`)
		if asked := a.asked.Load(); asked != 1 {
			t.Errorf("the agent was asked %d times", asked)
		}
		failed := a.request("tools/call", callOf(server+"__task", `{"code":-32099}`))
		reason := "the task failed on purpose"
		if !strings.HasPrefix(server, "new") {
			reason += ": step 1" // A legacy task's error comes apart from its last status, which is added to it.
		}
		contains(t, string(failed.JSON()), `"error":{"code":-32099,"message":"`+reason+`"}`)
		contains(t, a.call(server+"__task", `{"text":"cancelled"}`), "ended as cancelled", "step 1")
	})
}

func TestCancellingACallCancelsItsTask(t *testing.T) {
	everyTaskMix(t, func(t *testing.T, a *agent, server string) {
		cancelled := func() string { return string(object(a.call(server+"__stats", `{}`)).Get("cancelled")) }
		before := cancelled()
		params := `{"name":"` + server + `__task","arguments":{"ms":60000},"_meta":{"progressToken":1}}`
		_, cancel := a.start("tools/call", object(params))
		a.note("notifications/progress")
		cancel()
		eventually(t, "the task is cancelled", func() bool { return cancelled() != before })
	})
}

func TestAToolThatRequiresATaskIsListedAsAPlainOne(t *testing.T) {
	c := inproc.Start(t, harness.Servers{"s": inproc.Faulty("--tasks", "--only", "echo")}.Config())
	for _, to := range []control.Attachment{{}, {Server: "s"}} {
		listed := attach(t, c, way{}, to, "ada", `{}`).result("tools/list", `{}`)
		contains(t, string(listed.JSON()), `"execution":{"taskSupport":"forbidden"}`)
	}
}

// everyTaskMix runs a check for each way of an agent against each kind of server that offers tasks.
func everyTaskMix(t *testing.T, check func(t *testing.T, a *agent, server string)) {
	servers := taskUpstreams(t)
	c := inproc.Start(t, servers.Config())
	for _, w := range everyWay {
		for server := range servers {
			t.Run(w.String()+" to "+server, func(t *testing.T) {
				check(t, attach(t, c, w, control.Attachment{}, "ada", askable), server)
			})
		}
	}
}

func taskUpstreams(t *testing.T) harness.Servers {
	remote := func(transport string, options faulty.Options) harness.Entry {
		options.Tasks = true
		web := httptest.NewServer(faulty.New(options))
		t.Cleanup(web.Close)
		return harness.Entry{URL: web.URL, Transport: transport}
	}
	return harness.Servers{
		"oldstdio": inproc.Faulty("--tasks"),
		"newstdio": inproc.Faulty("--tasks", "--era", "modern"),
		"oldhttp":  remote("streamable-http", faulty.Options{Sessions: true}),
		"newhttp":  remote("streamable-http", faulty.Options{Era: faulty.Modern}),
		"sse":      remote("sse", faulty.Options{LegacySSE: true}),
	}
}
