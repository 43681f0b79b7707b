package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/bridge/conversations/agenttest"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

const (
	serveSecret  = "webhook-secret-for-tests"
	serveSession = "agent:main:webhook:direct:ada"
)

// serveWorld is a real controller with the webhook channel, and the receiver of its replies.
type serveWorld struct {
	*harness.Controller
	t       testing.TB
	replies chan string
}

func newServeWorld(t testing.TB, servers harness.Servers, sections ...string) *serveWorld {
	w := &serveWorld{t: t, replies: make(chan string, 10)}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			w.replies <- string(body)
		}
	}))
	t.Cleanup(receiver.Close)
	address, _ := url.Parse(receiver.URL)
	w.Controller = harness.Start(t, harness.Options{
		Config: servers.Config(append(sections, `{"commands":{"ownerAllowFrom":["webhook:ada"]}}`,
			fmt.Sprintf(`{"channels":{"webhook":{"secret":%q,"url":%q,"allowFrom":["ada","bob"]}}}`, serveSecret, receiver.URL))...),
		// While no controller runs a bridge tries the configured port, which must be the test's own.
		Env: []string{"OPENCLAW_GATEWAY_PORT=" + address.Port()},
	})
	return w
}

func (w *serveWorld) post(message string) {
	w.t.Helper()
	conn := harness.NewConn(w.URL, serveSecret)
	defer conn.Close()
	if _, err := conn.Do(http.MethodPost, "/channels/webhook", "", message); err != nil {
		w.t.Fatal(err)
	}
}

// serve starts a bridge. The function that it returns closes the bridge's stdin, and checks how it ended.
func (w *serveWorld) serve(flags ...string) (*agenttest.Agent, *harness.Process, func()) {
	w.t.Helper()
	cmd := w.Command(append([]string{"mcp", "serve"}, flags...)...)
	stdin, _ := cmd.StdinPipe()
	stdout, theirs, _ := os.Pipe()
	cmd.Stdout = theirs
	process, err := harness.Launch(cmd)
	_ = theirs.Close()
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(process.Kill)
	return agenttest.New(w.t, stdout, stdin), process, func() {
		w.t.Helper()
		defer stdout.Close()
		_ = stdin.Close()
		w.until(func() string { return fmt.Sprint("exited ", process.Exited()) }, "exited true")
		if err := process.Stop(); err != nil || strings.Contains(process.Output(), w.Token) {
			w.t.Errorf("the bridge ended with %v, and wrote:\n%s", err, process.Output())
		}
	}
}

func (w *serveWorld) expect(got string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			w.t.Errorf("want %s in %.600s", part, got)
		}
	}
}

func (w *serveWorld) until(read func() string, want string) {
	w.t.Helper()
	if err := harness.Until(func() error {
		if got := read(); !strings.Contains(got, want) {
			return fmt.Errorf("want %s in %s", want, got)
		}
		return nil
	}); err != nil {
		w.t.Fatal(err)
	}
}

func TestServeCarriesAConversationBothWays(t *testing.T) {
	t.Parallel()
	w := newServeWorld(t, harness.Servers{})
	w.post(`{"id":"m1","sender":"ada","senderName":"Ada","text":"see this","attachments":[{"mimeType":"image/png","fileName":"a.png","data":"aGk="}]}`)
	agent, _, end := w.serve("-v")
	defer end()
	session := `"session_key":"` + serveSession + `"`

	if tools := agent.Request("tools/list", "{}")().Fields.Array("tools"); len(tools) != 9 {
		t.Errorf("%d tools", len(tools))
	}
	w.expect(agent.Use("conversations_list", `{"channel":"webhook"}`).At("conversations", "0"),
		`{"sessionKey":"`+serveSession+`","channel":"webhook","to":"ada","displayName":"Ada","derivedTitle":"see this","lastMessagePreview":"see this","updatedAt":`)
	w.expect(agent.Use("conversation_get", "{"+session+"}").Text, "conversation "+serveSession)
	w.expect(agent.Use("attachments_fetch", `{"message_id":"m1",`+session+"}").At("attachments"),
		`[{"type":"image","mimeType":"image/png","fileName":"a.png","data":"aGk="}]`)

	waiting := agent.Begin("events_wait", "{"+session+"}")
	w.post(`{"id":"m2","sender":"ada","text":"are you there?"}`)
	w.expect(waiting().At("event"), `"cursor":1,"type":"message"`, `"messageId":"m2","messageSeq":2,"role":"user","text":"are you there?"`)
	w.expect(agent.Notification(), `notifications/claude/channel {"content":"are you there?","meta":{`+session)

	agent.Use("messages_send", `{"text":"yes",`+session+"}")
	w.expect(<-w.replies, `"to":"ada","text":"yes"`)
	w.expect(agent.Use("events_poll", `{"after_cursor":1}`).At(), `"role":"assistant"`, `"next_cursor":2`)
	read := agent.Use("messages_read", `{"limit":2,`+session+"}")
	w.expect(read.At("messages", "0", "content", "0", "text")+" "+read.At("messages", "1", "content", "0", "text"), "are you there? yes")

	agent.Notify("notifications/claude/channel/permission_request", `{"request_id":"abcde","tool_name":"Bash","description":"","input_preview":"ls"}`)
	w.expect(agent.Use("events_wait", `{"after_cursor":2}`).At("event", "type"), "claude_permission_request")
	w.post(`{"sender":"bob","text":"no abcde"}`)
	w.expect(agent.Notification(), `notifications/claude/channel {"content":"no abcde"`)
	w.post(`{"sender":"ada","text":"yes abcde"}`)
	w.expect(agent.Notification(), `notifications/claude/channel/permission {"request_id":"abcde","behavior":"allow"}`)

	conn := w.Connect()
	defer conn.Close()
	listed, err := conn.Do(http.MethodPost, "/tools/invoke", "", `{"tool":"sessions_list","action":"json","args":{}}`)
	w.expect(fmt.Sprint(string(listed), err), `"ok":true`, `"structuredContent":{"count":2,"sessions":[{"key":"`+serveSession)
}

func TestServeAnswersTheApprovalOfAnAgentsCall(t *testing.T) {
	t.Parallel()
	server, err := harness.Build("hack/faulty/cmd/faulty", false)
	if err != nil {
		t.Fatal(err)
	}
	w := newServeWorld(t, harness.Servers{"docs": harness.Stdio(server, nil).With(`{"requireApproval":["echo"]}`)})
	if _, err := w.Await("docs__echo", `{"text":"an owner is not asked"}`, "not asked"); err != nil {
		t.Fatal(err)
	}
	caller, err := harness.DialHTTP(w.URL+"/mcp", w.Token, false)
	if err != nil {
		t.Fatal(err)
	}
	defer caller.Close()
	agent, _, end := w.serve("--claude-channel-mode", "off")
	defer end()

	for i, c := range [][2]string{{"deny", "denied"}, {"allow-once", `"text":"it ran"`}} {
		outcome := make(chan string)
		go func() {
			reply, err := caller.Call("docs__echo", `{"text":"it ran"}`)
			outcome <- fmt.Sprint(string(reply), err)
		}()
		w.expect(agent.Use("events_wait", fmt.Sprintf(`{"after_cursor":%d}`, 2*i)).At("event", "type"), "plugin_approval_requested")
		open := agent.Use("permissions_list_open", "{}")
		w.expect(open.At("approvals", "0", "request"), `"toolName":"docs__echo"`, "it ran")
		agent.Use("permissions_respond", fmt.Sprintf(`{"kind":"plugin","id":%q,"decision":%q}`, open.At("approvals", "0", "id"), c[0]))
		w.expect(<-outcome, c[1])
		w.expect(agent.Use("events_poll", fmt.Sprintf(`{"after_cursor":%d}`, 2*i+1)).At("events", "0"), "plugin_approval_resolved", c[0])
	}
	w.expect(agent.Use("permissions_list_open", "{}").Text, "approvals: 0")
}

func TestDoctorReportsAnApprovalPatternThatMissesAndNoGatewayDenies(t *testing.T) {
	t.Parallel()
	server, err := harness.Build("hack/faulty/cmd/faulty", false)
	if err != nil {
		t.Fatal(err)
	}
	w := newServeWorld(t, harness.Servers{"docs": harness.Stdio(server, nil).With(`{"requireApproval":["echo","docs__cou*","whoamy","later_*"]}`)})
	if _, err := w.Await("docs__whoami", "{}", "pid="); err != nil {
		t.Fatal(err)
	}
	report, _ := w.CLI("mcp", "doctor")
	w.expect(report, `did you mean "whoami"`)
	if found := strings.Count(report, "requireApproval"); found != 1 {
		t.Errorf("%d findings in %s", found, report)
	}

	if err := w.Stop(); err != nil {
		t.Fatal(err)
	}
	agent, err := harness.DialStdio(w.Command("mcp", "proxy"))
	if err != nil {
		t.Fatal(err)
	}
	defer agent.Close()
	reply, err := agent.Call("docs__echo", "{}")
	w.expect(fmt.Sprint(string(reply), err), "no Gateway to ask")
}

func TestServeOutlastsAKilledGatewayWhichLosesNoMessage(t *testing.T) {
	t.Parallel()
	w := newServeWorld(t, harness.Servers{})
	const sent = 20
	for i := range sent {
		w.post(fmt.Sprintf(`{"id":"%d","sender":"ada","text":"hello"}`, i))
	}
	w.Kill()
	agent, _, end := w.serve()
	defer end()
	read := func() string {
		return agent.Try("messages_read", `{"limit":200,"session_key":"`+serveSession+`"}`).Text
	}
	w.expect(read(), "not connected", "openclaw gateway run")
	if err := w.Run(); err != nil {
		t.Fatal(err)
	}
	w.post(`{"id":"0","sender":"ada","text":"sent again"}`)
	w.until(read, fmt.Sprintf("messages: %d\n", sent))
}

func TestServeReachesTheLocalGatewayOverTLS(t *testing.T) {
	t.Parallel()
	w := newServeWorld(t, harness.Servers{}, `{"gateway":{"tls":{"enabled":true}}}`)
	agent, _, end := w.serve()
	defer end()
	w.expect(w.URL+" "+agent.Use("conversations_list", "{}").Text, "https://", "conversations: 0")
}

func TestServeSendsAnotherGatewayOnlyTheSecretOfItsFlags(t *testing.T) {
	t.Parallel()
	w, other := newServeWorld(t, harness.Servers{}), newServeWorld(t, harness.Servers{})
	address, file := "ws"+strings.TrimPrefix(other.URL, "http"), filepath.Join(w.Dir, "other.token")
	agent, _, end := w.serve("--url", address)
	w.expect(agent.Try("conversations_list", "{}").Text, "needs a secret")
	end()

	if _, err := w.CLI("mcp", "serve", "--url", address, "--token-file", file); err == nil || !strings.Contains(err.Error(), "--token-file: ") {
		t.Errorf("a missing file: %v", err)
	}
	_ = os.WriteFile(file, []byte(other.Token+"\n"), 0o600)
	agent, _, end = w.serve("--url", address, "--token-file", file)
	defer end()
	agent.Use("conversations_list", "{}")
}

func TestServeAnswersAPipeThatHasAlreadyEnded(t *testing.T) {
	t.Parallel()
	w := newServeWorld(t, harness.Servers{})
	cmd := w.Command("mcp", "serve")
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"conversations_list","_meta":` +
		`{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}` + "\n" +
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"events_wait","arguments":{"timeout_ms":300000},"_meta":` +
		`{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`)
	output, err := cmd.Output()
	w.expect(fmt.Sprint(string(output), " ended with ", err), "conversations: 0", "stdin was closed", "ended with <nil>")
}

// BenchmarkServeStart measures from the start of the process to the answer of its first conversations_list.
func BenchmarkServeStart(b *testing.B) {
	w := newServeWorld(b, harness.Servers{})
	w.post(`{"sender":"ada","text":"hello"}`)
	peak := 0.0
	for b.Loop() {
		agent, process, end := w.serve()
		agent.Use("conversations_list", "{}")
		b.StopTimer()
		if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID())); err == nil {
			_, rest, _ := strings.Cut(string(status), "VmHWM:")
			kib, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
			peak = max(peak, kib/1024)
		}
		end()
		b.StartTimer()
	}
	if peak > 0 {
		b.ReportMetric(peak, "peak-MiB")
	}
}

// BenchmarkServeEvent measures from the POST of a webhook message to the answer of the events_wait that awaits it.
func BenchmarkServeEvent(b *testing.B) {
	w := newServeWorld(b, harness.Servers{})
	agent, _, end := w.serve()
	defer end()
	agent.Use("conversations_list", "{}")
	conn := harness.NewConn(w.URL, serveSecret)
	defer conn.Close()
	var took []time.Duration
	for b.Loop() {
		waiting := agent.Begin("events_wait", fmt.Sprintf(`{"after_cursor":%d}`, len(took)))
		began := time.Now()
		if _, err := conn.Do(http.MethodPost, "/channels/webhook", "", `{"sender":"ada","text":"hello"}`); err != nil {
			b.Fatal(err)
		}
		result := waiting()
		took = append(took, time.Since(began))
		w.expect(result.Text, fmt.Sprint("event ", len(took)))
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
}

// BenchmarkSessionsList calls sessions_list through /tools/invoke, from several connections.
func BenchmarkSessionsList(b *testing.B) {
	w := newServeWorld(b, harness.Servers{})
	w.post(`{"sender":"ada","text":"hello"}`)
	b.SetParallelism(8)
	b.ResetTimer()
	b.RunParallel(func(calls *testing.PB) {
		conn := w.Connect()
		defer conn.Close()
		for calls.Next() {
			if _, err := conn.InvokeRaw("sessions_list", "{}"); err != nil {
				b.Error(err)
				return
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}
