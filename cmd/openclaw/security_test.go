package main

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/runtime/state"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// runOnFreshState runs a command in a new state folder that holds only config.
func runOnFreshState(t *testing.T, config string, args ...string) (stdout string, sources load.Sources, err error) {
	t.Helper()
	dir := t.TempDir()
	sources = load.Sources{StateDir: dir, Config: filepath.Join(dir, "openclaw.json")}
	t.Setenv("OPENCLAW_STATE_DIR", dir)
	for _, name := range []string{"OPENCLAW_CONFIG_PATH", "OPENCLAW_GATEWAY_TOKEN", "OPENCLAW_GATEWAY_PASSWORD"} {
		t.Setenv(name, "")
	}
	out, outErr := os.Create(filepath.Join(t.TempDir(), "stdout"))
	discard, discardErr := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err := errors.Join(outErr, discardErr, os.Chmod(dir, 0o700), os.WriteFile(sources.Config, []byte(config), 0o600)); err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	defer discard.Close()
	root := (&app{stdout: out, stderr: discard}).rootCommand()
	root.SetArgs(args)
	err = root.ExecuteContext(t.Context())
	data, _ := os.ReadFile(out.Name())
	return string(data), sources, err
}

func TestAPrintedAgentTokenOpensAGatewayStartedLater(t *testing.T) {
	for _, config := range []string{`{}`, `{gateway:{auth:{password:"hunter2"}}}`} {
		token, sources, err := runOnFreshState(t, config, "mcp", "token", "Ops")
		gate := auth.New(state.In(sources.StateDir), logr.Discard(), nil)
		if err := errors.Join(err, gate.Apply(t.Context(), load.Load(sources))); err != nil {
			t.Fatal(err)
		}
		if id, refusal := gate.AuthenticateSecret(httptest.NewRequest(http.MethodPost, "/mcp", nil), token); id.Agent != "ops" {
			t.Errorf("%s: got %+v, %+v", config, id, refusal)
		}
	}
}

func TestNoAgentTokenIsPrintedWithoutASoundSecret(t *testing.T) {
	for _, config := range []string{`{gateway:{auth:{mode:"none"}}}`, `{gateway:{auth:{token:"${NEVER_SET_ANYWHERE}"}}}`, `{`} {
		if out, _, err := runOnFreshState(t, config, "mcp", "token", "ops"); err == nil || out != "" {
			t.Errorf("%s: printed %q, %v", config, out, err)
		}
	}
}

func TestSecurityAuditFailsOnlyOnACriticalFinding(t *testing.T) {
	for bind, want := range map[string]error{"loopback": nil, "lan": exitCode(1)} {
		out, _, err := runOnFreshState(t, `{gateway:{auth:{password:"hunter2"}}}`, "security", "audit", "--json", "--bind", bind)
		if !errors.Is(err, want) || !strings.Contains(out, `"checkId": "secret.weak"`) || strings.Contains(out, "hunter2") {
			t.Errorf("--bind %s: %v\n%s", bind, err, out)
		}
	}
}
