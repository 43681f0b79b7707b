package tools_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
)

// repositoryServer returns a server that, like "mcp-server-git --repository .", exits outside a repository.
func repositoryServer(flags ...string) harness.Servers {
	command, args := faulty.Command(flags...)
	script := []string{"-c", `test -e repository && exec "$@"`, "sh", command}
	return harness.Servers{"git": harness.Stdio("sh", slices.Concat(script, args))}
}

func attachInRepository(t *testing.T, c *inproc.Controller) *agent {
	t.Helper()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "repository"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	workspace, err := control.OwnWorkspace(folder)
	if err != nil {
		t.Fatal(err)
	}
	return attach(t, c, way{}, control.Attachment{Workspace: workspace}, "ada", `{}`)
}

func TestAServerThatStartsOnlyInAProjectIsListedHoweverSlowItIs(t *testing.T) {
	t.Parallel()
	delay := strconv.Itoa(int(pool.SecondChanceWait.Seconds())+1) + "s"
	c := inproc.Start(t, repositoryServer("--start-delay", delay).Config())
	if got := attachInRepository(t, c).names("tools/list", "tools", "name"); !slices.Contains(got, "git__echo") {
		t.Errorf("got %v", got)
	}
}

func TestAServerThatStartsOnlyInAProjectIsReadyAndTakesEdits(t *testing.T) {
	t.Parallel()
	c := inproc.Start(t, repositoryServer("--tag", "one").Config())
	isSettled := func() bool {
		report := c.Report()
		found := report.Find("git").Conditions
		return found.True(conditions.Ready) && found.True(conditions.UpToDate)
	}
	ada := attachInRepository(t, c)
	contains(t, ada.call("git__whoami", `{}`), "tag=one")
	eventually(t, "the server is ready", isSettled)

	c.Edit(repositoryServer("--tag", "two").Config())
	eventually(t, "the edit has rolled out", isSettled)
	contains(t, ada.call("git__whoami", `{}`), "tag=two")
	contains(t, attachInRepository(t, c).call("git__whoami", `{}`), "tag=two")
}
