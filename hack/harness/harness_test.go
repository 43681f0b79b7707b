package harness_test

import (
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

func TestMain(m *testing.M) {
	faulty.RunIfChild()
	os.Exit(m.Run())
}

func TestASessionCallsToolsOnEveryTransport(t *testing.T) {
	web := httptest.NewServer(faulty.New(faulty.Options{Era: faulty.Both, Sessions: true, SSEReplies: true}))
	defer web.Close()
	command, args := faulty.Command()
	for name, dial := range map[string]func() (*harness.Session, error){
		"legacy": func() (*harness.Session, error) { return harness.DialHTTP(web.URL, "", false) },
		"modern": func() (*harness.Session, error) { return harness.DialHTTP(web.URL, "", true) },
		"stdio":  func() (*harness.Session, error) { return harness.DialStdio(exec.Command(command, args...)) },
	} {
		session, err := dial()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		// The log tool sends a notification ahead of its reply.
		for tool, want := range map[string]string{"echo": "data: x", "log": "ok", "fail": ""} {
			reply, err := session.Call(tool, `{"text":"data: x"}`)
			if err != nil {
				t.Fatalf("%s %s: %v", name, tool, err)
			}
			if text, err := harness.ResultText(reply); text != want || (err != nil) != (want == "") {
				t.Errorf("%s %s: got %q, %v; want %q", name, tool, text, err, want)
			}
		}
		if err := session.Close(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAServerThatExitsEndsTheDial(t *testing.T) {
	if _, err := harness.DialStdio(exec.Command("sh", "-c", "read line")); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want an unexpected EOF", err)
	}
}

func TestConfigMergesExtraKeys(t *testing.T) {
	got := harness.Servers{"a": harness.Stdio("run", nil).With(`{"start":"lazy"}`)}.Config(`{"tools":{"deny":["x"]}}`)
	if want := `{"mcp":{"servers":{"a":{"command":"run","start":"lazy"}}},"tools":{"deny":["x"]}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConfigKeepsTheServersBesideOtherMCPKeys(t *testing.T) {
	got := harness.Servers{"a": harness.Stdio("run", nil)}.Config(`{"mcp":{"sessionIdleTtlMs":5}}`)
	if want := `{"mcp":{"servers":{"a":{"command":"run"}},"sessionIdleTtlMs":5}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
