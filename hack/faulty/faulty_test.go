package faulty_test

import (
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
)

func TestMain(m *testing.M) {
	faulty.RunIfChild()
	os.Exit(m.Run())
}

func child(flags ...string) *exec.Cmd {
	command, args := faulty.Command(flags...)
	return exec.Command(command, args...)
}

func serve(t *testing.T, options faulty.Options) (*faulty.Server, string) {
	server := faulty.New(options)
	web := httptest.NewServer(server)
	t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	return server, web.URL
}

func connect(t *testing.T, transport mcp.Transport, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func call(ctx context.Context, session *mcp.ClientSession, tool, args string) (string, error) {
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: jsontext.Value(args)})
	if err != nil {
		return "", err
	}
	return result.Content[0].(*mcp.TextContent).Text, nil
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}

func TestTheOfficialClientWorksOnEveryTransportAndEra(t *testing.T) {
	overStdio := func(era string) func(*testing.T) mcp.Transport {
		return func(*testing.T) mcp.Transport {
			return &mcp.CommandTransport{Command: child("--era", era, "--resources", "--prompts", "--page-size", "7", "--tools", "3")}
		}
	}
	overHTTP := func(options faulty.Options) func(*testing.T) mcp.Transport {
		options.Resources, options.Prompts, options.Fillers = true, true, 3
		return func(t *testing.T) mcp.Transport {
			_, url := serve(t, options)
			if options.LegacySSE {
				return &mcp.SSEClientTransport{Endpoint: url + "/sse"}
			}
			return &mcp.StreamableClientTransport{Endpoint: url}
		}
	}
	for name, c := range map[string]struct {
		transport func(*testing.T) mcp.Transport
		version   string
	}{
		"stdio legacy":  {overStdio("legacy"), "2025-11-25"},
		"stdio modern":  {overStdio("modern"), "2026-07-28"},
		"http legacy":   {overHTTP(faulty.Options{}), "2025-11-25"},
		"http sessions": {overHTTP(faulty.Options{Sessions: true, SSEReplies: true}), "2025-11-25"},
		"http both":     {overHTTP(faulty.Options{Era: faulty.Both}), "2026-07-28"},
		"sse":           {overHTTP(faulty.Options{LegacySSE: true}), "2025-11-25"},
	} {
		t.Run(name, func(t *testing.T) {
			changed := make(chan bool, 1)
			session := connect(t, c.transport(t), &mcp.ClientOptions{
				ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- true },
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "decline"}, nil
				},
			})
			if got := session.InitializeResult().ProtocolVersion; got != c.version {
				t.Errorf("revision %s, want %s", got, c.version)
			}
			checkTools(t, session, changed)
			checkFeatures(t, session)
		})
	}
}

func checkTools(t *testing.T, session *mcp.ClientSession, changed <-chan bool) {
	sees := func(tool, args, want string) bool {
		got, err := call(t.Context(), session, tool, args)
		if err != nil {
			t.Fatalf("%s: %v", tool, err)
		}
		return strings.Contains(got, want)
	}
	eventually(t, "a listener", func() bool { return sees("stats", "{}", `"listeners":1`) })
	for _, c := range [][3]string{
		{"echo", `{"text":"สวัสดี"}`, "สวัสดี"},
		{"mirror", `{"rows":"x","n":9007199254740993}`, `{"rows":"x","n":9007199254740993}`},
		{"rows", `{"rows":2}`, "last-row"},
		{"elicit", "{}", `"decline"`},
		{"log", "{}", "ok"},
		{"filler_2", "{}", "filler_2"},
		{"add_tool", `{"name":"late"}`, "ok"},
	} {
		if !sees(c[0], c[1], c[2]) {
			t.Errorf("%s did not answer %s", c[0], c[2])
		}
	}
	eventually(t, "a list change", func() bool { return len(changed) > 0 })
	last := ""
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		last = tool.Name
	}
	if last != "late" {
		t.Errorf("the last tool is %q, want late", last)
	}

	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = call(ctx, session, "sleep", `{"ms":600000}`) }()
	eventually(t, "the sleep", func() bool { return sees("stats", "{}", `"active":1`) })
	cancel()
	eventually(t, "the cancellation", func() bool { return sees("stats", "{}", `"cancelled":1`) })
}

func checkFeatures(t *testing.T, session *mcp.ClientSession) {
	read, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: faulty.ItemPrefix + "7"})
	if err != nil || read.Contents[0].Text != "item 7" {
		t.Errorf("read gave %v, %v", read, err)
	}
	prompt, err := session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: faulty.PromptName, Arguments: map[string]string{"name": "you"}})
	if err != nil || prompt.Messages[0].Content.(*mcp.TextContent).Text != "hello you" {
		t.Errorf("the prompt gave %v, %v", prompt, err)
	}
}

func TestADroppedCallHasRun(t *testing.T) {
	journal := filepath.Join(t.TempDir(), "journal")
	_, url := serve(t, faulty.Options{Drop: "count", Journal: journal})
	if text, err := call(t.Context(), connect(t, &mcp.StreamableClientTransport{Endpoint: url}, nil), "count", `{"id":"a"}`); err == nil {
		t.Errorf("the call answered %q", text)
	}
	if got, _ := os.ReadFile(journal); string(got) != "a\n" {
		t.Errorf("the journal holds %q, want one a", got)
	}
}

func TestAnExpiredSessionIsRefused(t *testing.T) {
	server, url := serve(t, faulty.Options{Sessions: true})
	session := connect(t, &mcp.StreamableClientTransport{Endpoint: url}, nil)
	server.ExpireSessions()
	if text, err := call(t.Context(), session, "echo", "{}"); err == nil || server.Stats().Calls > 0 {
		t.Errorf("the call ran and answered %q", text)
	}
}

func TestFlagsScriptWhatStdioSays(t *testing.T) {
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"cursor":"1"}}` + "\n"
	for _, c := range []struct {
		flags, want string
		status      int
	}{
		{"--exit broken", "broken\n", 1},
		{"--strict", "expected initialize, got tools/list\n", 1},
		{"--banner hi --hang tools/list", "hi\n", 0},
		{"--hang-page 2", "", 0},
		{"--endless-cursors", `{"jsonrpc":"2.0","id":1,"result":{"tools":[],"nextCursor":"2"}}` + "\n", 0},
		{"--only echo --tool 7 --page-size 1 --repeat-cursor", `{"jsonrpc":"2.0","id":1,"result":{"tools":[7],"nextCursor":"1"}}` + "\n", 0},
	} {
		cmd := child(strings.Fields(c.flags)...)
		cmd.Stdin = strings.NewReader(list)
		if got, _ := cmd.CombinedOutput(); string(got) != c.want || cmd.ProcessState.ExitCode() != c.status {
			t.Errorf("%s: got %q and status %d, want %q and %d", c.flags, got, cmd.ProcessState.ExitCode(), c.want, c.status)
		}
	}
}

func TestOnlyOneProcessHoldsTheLock(t *testing.T) {
	lock := filepath.Join(t.TempDir(), "lock")
	connect(t, &mcp.CommandTransport{Command: child("--lock", lock)}, nil)
	if output, err := child("--lock", lock).CombinedOutput(); err == nil {
		t.Errorf("a second process ran, and said %q", output)
	}
}
