package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/issuer"
)

// exportedServers runs an export to Claude Code, and returns its entries.
func exportedServers(t *testing.T, c *harness.Controller, flags ...string) map[string]harness.Entry {
	t.Helper()
	var file struct {
		Servers map[string]harness.Entry `json:"mcpServers"`
	}
	out, err := c.CLI(append([]string{"mcp", "export", "claude"}, flags...)...)
	if err == nil {
		err = json.Unmarshal([]byte(out), &file)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.Servers
}

// toolsOfEntry starts an entry as a client would, in another folder and with none of this environment, and lists its tools.
func toolsOfEntry(t *testing.T, entry harness.Entry) (names []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	cmd := exec.Command(entry.Command, entry.Args...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=/nowhere"}
	for name, value := range entry.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(ctx, &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	return names
}

func TestAnImportedServerIsServedAndItsExportsKeepItsFilter(t *testing.T) {
	t.Parallel()
	binary, err := harness.Build("hack/faulty/cmd/faulty", false)
	if err != nil {
		t.Fatal(err)
	}
	c := harness.Start(t, harness.Options{Config: "{}"})
	theirs := filepath.Join(c.Dir, "theirs.json")
	entry := harness.Entry{Command: binary, Env: map[string]string{"API_KEY": "hush"}}.With(`{"includeTools":["echo"]}`)
	if err := os.WriteFile(theirs, []byte(`{"mcpServers":`+harness.Servers{"docs": entry}.JSON()+`}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := c.CLI("mcp", "import", theirs); err != nil || !strings.Contains(out, "Imported 1 of 1") || strings.Contains(out, "hush") {
		t.Fatal(out, err)
	}
	if _, err := c.Await("docs__echo", `{"text":"hello"}`, "hello"); err != nil {
		t.Fatal(err)
	}
	one, all := exportedServers(t, c)["docs"], exportedServers(t, c, "--via-proxy")["openclaw"]
	if got := strings.Join(toolsOfEntry(t, one), " "); got != "echo" {
		t.Errorf("the server's entry offers %q", got)
	}
	if err := c.Stop(); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(toolsOfEntry(t, all), " "); strings.Count(got, "docs__") != 1 || !strings.Contains(got, "docs__echo") {
		t.Errorf("with no controller, the proxy's entry offers %q", got)
	}
	if err := os.WriteFile(theirs, []byte(`{"mcpServers":`+harness.Servers{"all": all}.JSON()+`}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := c.CLI("mcp", "import", theirs); err != nil || !strings.Contains(out, "points at openclaw itself") {
		t.Error(out, err)
	}
}

func TestAnExportHandsOnOnlyTheAccessToken(t *testing.T) {
	r := newLoginRig(t, issuer.Options{})
	if out := r.expect("", 0, "openclaw mcp login docs", "mcp", "export", "claude"); strings.Contains(out, r.docs.URL) {
		t.Errorf("a server that awaits login is exported:\n%s", out)
	}
	r.login()
	entry := exportedServers(t, r.Controller)["docs"]
	token := strings.TrimPrefix(entry.Headers["Authorization"], "Bearer ")
	conn := harness.NewConn(strings.TrimSuffix(entry.URL, "/mcp"), token)
	defer conn.Close()
	if reply, err := conn.Do("POST", "/mcp", "Accept: application/json, text/event-stream\r\n",
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`); !strings.Contains(string(reply), "serverInfo") {
		t.Errorf("the token gets %s, %v", reply, err)
	}
	direct := r.expect("", 0, token, "mcp", "export", "codex") + r.expect("", 0, token, "mcp", "export", "gemini")
	indirect := r.expect("", 0, "auth: oauth", "mcp", "export", "manifests") + r.expect("", 0, "proxy", "mcp", "export", "claude", "--via-proxy")
	for _, secret := range r.issuer.Issued() {
		if strings.Contains(indirect, secret) || secret != token && strings.Contains(direct, secret) {
			t.Errorf("%s is in\n%s%s", secret, direct, indirect)
		}
	}
}
