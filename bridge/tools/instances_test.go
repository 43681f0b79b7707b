package tools_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
)

func TestAnAgentThatOnlyListsStartsNothing(t *testing.T) {
	starts := filepath.Join(t.TempDir(), "starts")
	c := inproc.Start(t, harness.Servers{"s": inproc.Faulty("--only", "whoami", "--starts", starts)}.Config())
	for range 3 {
		contains(t, toolsOf(attachIn(t, c, newProject(t))), "s__whoami")
	}
	if started := linesOf(starts); len(started) != 1 {
		t.Errorf("the processes %v were started, want only the eager one", started)
	}
}

func TestTheFirstCallerTakesOverTheEagerInstanceAndNoOtherInheritsIt(t *testing.T) {
	c := inproc.Start(t, harness.Servers{"s": inproc.Faulty()}.Config())
	spare := statusOf(c, "s").PID
	ada := attach(t, c, way{modern: true, http: true}, control.Attachment{}, "ada", `{}`)
	if got := pidOf(t, ada, "s"); got != spare {
		t.Errorf("the first caller got process %d, and the eager one is %d", got, spare)
	}
	ada.call("s__count", `{}`)
	if got := attachIn(t, c, newProject(t)).call("s__count", `{}`); got != "1" {
		t.Errorf("another caller's first count is %s", got)
	}
}

func TestOnlyTheAgentWhoseProcessDiedIsToldThatItsStateWasReset(t *testing.T) {
	c := inproc.Start(t, harness.Servers{"s": inproc.Faulty()}.Config())
	ada := attachIn(t, c, newProject(t))
	bob := attachIn(t, c, newProject(t))
	adas := pidOf(t, ada, "s")
	pidOf(t, bob, "s")

	must(t, syscall.Kill(adas, syscall.SIGKILL))
	ada.awaitReset("s")
	if pidOf(t, ada, "s") == adas {
		t.Error("the process was not replaced")
	}
	bob.heardNoLog("s")
}

func TestAnEditTellsTheAgentsThatLoseStateAndNoOthers(t *testing.T) {
	for _, rollout := range []string{"auto", "overlap", "recreate"} {
		t.Run(rollout, func(t *testing.T) {
			config := func(tag string) string {
				entry := inproc.Faulty("--tag", tag).With(`{"sharing":"session","rollout":"` + rollout + `"}`)
				return harness.Servers{"s": entry}.Config()
			}
			c := inproc.Start(t, config("old"))
			user := attachIn(t, c, newProject(t))
			onlooker := attachIn(t, c, newProject(t))
			pidOf(t, user, "s")
			toolsOf(onlooker)

			c.Edit(config("new"))
			user.awaitReset("s")
			contains(t, user.call("s__whoami", `{}`), "tag=new")
			onlooker.heardNoLog("s")
		})
	}
}

func TestAChangeOfSharingRegroupsTheAttachedAgents(t *testing.T) {
	config := func(sharing string) string {
		return harness.Servers{"s": inproc.Faulty().With(`{"sharing":"` + sharing + `"}`)}.Config()
	}
	c := inproc.Start(t, config("session"))
	project := newProject(t)
	agents := []*agent{attachIn(t, c, project), attachIn(t, c, project), attachIn(t, c, newProject(t))}
	processes := func() map[int]bool {
		pids := map[int]bool{}
		for _, a := range agents {
			pids[pidOf(t, a, "s")] = true
		}
		return pids
	}
	wanted := map[string]int{"shared": 1, "project": 2, "session": 3}

	// This order makes each of the six possible changes once. No call may fail on the way.
	for _, sharing := range []string{"shared", "project", "session", "project", "shared", "session"} {
		before := processes()
		c.Edit(config(sharing))
		eventually(t, "sharing: "+sharing+" is in force, and no other process runs", func() bool {
			after := processes()
			for pid := range before {
				if !after[pid] && harness.Alive(pid) {
					return false
				}
			}
			return len(after) == wanted[sharing] && len(statusOf(c, "s").Instances) == len(after)
		})
	}
}

// awaitReset waits for the warning that a server has lost its state.
func (a *agent) awaitReset(server string) {
	a.t.Helper()
	note := a.note("notifications/message")
	contains(a.t, note.Text("level"), "warning")
	contains(a.t, note.Text("data"), `"`+server+`"`, "was reset")
}

// heardNoLog checks that no log message has come so far, by having a server send one that must be the first.
func (a *agent) heardNoLog(server string) {
	a.t.Helper()
	a.call(server+"__log", `{"text":"marker","level":"error"}`)
	contains(a.t, a.note("notifications/message").Text("data"), "marker")
}

func statusOf(c *inproc.Controller, name string) *status.Server {
	report := c.Report()
	return report.Find(name)
}

// linesOf returns the lines that scripted servers have added to a file.
func linesOf(path string) []string {
	data, _ := os.ReadFile(path)
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
