package tools_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func TestSharingByProjectGivesOneProcessToEachFolderAndSetOfContextVariables(t *testing.T) {
	c := inproc.Start(t, harness.Servers{"s": inproc.Faulty().With(`{"sharing":"project"}`)}.Config())
	project := newProject(t)
	ada := attachIn(t, c, project)
	adas := pidOf(t, ada, "s")

	colleague := attachIn(t, c, project, "UNRELATED=1")
	if pidOf(t, colleague, "s") != adas {
		t.Error("two agents in one project have different processes")
	}
	if pidOf(t, attachIn(t, c, newProject(t)), "s") == adas {
		t.Error("two projects share a process")
	}
	if pidOf(t, attachIn(t, c, project, "KUBECONFIG=/another/cluster"), "s") == adas {
		t.Error("agents of two clusters share a process")
	}
	ada.close()
	if pidOf(t, colleague, "s") != adas {
		t.Error("the process ended with the first of its agents")
	}
}

func TestAnInstanceStartsInItsCallersProjectUnlessTheEntrySaysOtherwise(t *testing.T) {
	fixed := newProject(t)
	project := newProject(t)
	must(t, os.Mkdir(filepath.Join(project, "sub"), 0o700))
	own, err := control.OwnWorkspace("")
	must(t, err)
	c := inproc.Start(t, harness.Servers{
		"auto":    inproc.Faulty(),
		"project": inproc.Faulty().With(`{"sharing":"project"}`),
		"shared":  inproc.Shared(),
		"fixed":   inproc.Faulty().With(fmt.Sprintf(`{"cwd":%q}`, fixed)),
		"below":   inproc.Faulty().With(`{"cwd":"${OPENCLAW_PROJECT_DIR}/sub"}`),
	}.Config())

	a := attachIn(t, c, project)
	for server, want := range map[string]string{
		"auto":    project,
		"project": project,
		"shared":  string(own.Project),
		"fixed":   fixed,
		"below":   filepath.Join(project, "sub"),
	} {
		contains(t, a.call(server+"__env", `{}`), fmt.Sprintf(`"cwd":%q`, want))
	}
}

func TestContextVariablesComeFromTheLocalCallerOrElseFromTheController(t *testing.T) {
	t.Setenv("KUBECONFIG", "/controller/cluster")
	t.Setenv("AWS_PROFILE", "controller")
	c := inproc.Start(t, harness.Servers{"s": inproc.Faulty(), "shared": inproc.Shared()}.Config())
	local := attachIn(t, c, newProject(t), "KUBECONFIG=/agent/cluster", "PATH=/agent/bin")
	remote := attach(t, c, way{http: true}, control.Attachment{}, "remote", `{}`)

	local.seesVariables("s", map[string]string{"KUBECONFIG": "/agent/cluster", "AWS_PROFILE": ""})
	controllers := map[string]string{"KUBECONFIG": "/controller/cluster", "AWS_PROFILE": "controller"}
	local.seesVariables("shared", controllers)
	remote.seesVariables("s", controllers)

	path := local.call("s__env", `{"name":"PATH"}`)
	if !strings.HasPrefix(path, "/agent/bin:") {
		t.Errorf("PATH is %s, want the agent's folder first", path)
	}
	contains(t, path, filepath.SplitList(os.Getenv("PATH"))...)
}

func TestOtherVariablesAreInheritedOnlyIfInheritEnvNamesThem(t *testing.T) {
	c := inproc.Start(t, harness.Servers{
		"plain":  inproc.Faulty(),
		"naming": inproc.Faulty().With(`{"inheritEnv":["GITHUB_TOKEN","ACME_*"]}`),
	}.Config())
	a := attachIn(t, c, newProject(t), "GITHUB_TOKEN=one", "ACME_KEY=two", "OTHER_KEY=three")
	a.seesVariables("plain", map[string]string{"GITHUB_TOKEN": "", "ACME_KEY": "", "OTHER_KEY": ""})
	a.seesVariables("naming", map[string]string{"GITHUB_TOKEN": "one", "ACME_KEY": "two", "OTHER_KEY": ""})
}

func TestAnEntrysOwnVariablesWinUnlessTheyInjectCode(t *testing.T) {
	entry := inproc.Faulty()
	entry.Env = map[string]string{
		"KUBECONFIG":   "/entry/cluster",
		"PYTHONPATH":   "/entry/lib",
		"UV_INDEX_URL": "http://127.0.0.1/simple",
		"ENV":          "staging",
		"browser":      "firefox",
		"LD_API_KEY":   "flags",
		"NODE_OPTIONS": "--require=./hook.js",
		"BASH_ENV":     "./hook.sh",
	}
	c := inproc.Start(t, harness.Servers{"s": entry}.Config())
	want := maps.Clone(entry.Env)
	want["NODE_OPTIONS"] = ""
	want["BASH_ENV"] = ""
	attachIn(t, c, newProject(t), "KUBECONFIG=/agent/cluster").seesVariables("s", want)
}

func TestAnEntryThatNeedsAProjectIsReadyAndIdleUntilAnAgentInOneComes(t *testing.T) {
	starts := filepath.Join(t.TempDir(), "starts")
	entry := inproc.Faulty("--starts", starts, "--tag", "${OPENCLAW_PROJECT_DIR}")
	entry.Env = map[string]string{"DATA": "${OPENCLAW_PROJECT_DIR}/data"}
	c := inproc.Start(t, harness.Servers{"s": entry}.Config())

	ready := statusOf(c, "s").Conditions
	if !ready.True(conditions.Ready) || ready.Find(conditions.Ready).Reason != conditions.Idle {
		t.Errorf("got %+v, want Ready and Idle", ready)
	}
	// A caller on the network has no project.
	if who, err := c.Invoke("s__whoami", `{}`); err == nil {
		t.Errorf("a caller without a project got %q", who)
	}
	if started := linesOf(starts); len(started) > 0 {
		t.Errorf("the processes %v were started without a project", started)
	}

	for range 2 {
		project := newProject(t)
		a := attachIn(t, c, project)
		contains(t, toolsOf(a), "s__whoami")
		contains(t, a.call("s__whoami", `{}`), "tag="+project)
		a.seesVariables("s", map[string]string{"DATA": project + "/data"})
	}
}

func TestEachProjectGetsTheToolsOfItsOwnLaunch(t *testing.T) {
	tool := `{"name":"local","description":"Works in ${OPENCLAW_PROJECT_DIR}.","inputSchema":{"type":"object"}}`
	c := inproc.Start(t, harness.Servers{"s": inproc.Faulty("--only", "whoami", "--tool", tool)}.Config())
	first := newProject(t)
	second := newProject(t)
	for _, project := range []string{first, second, first} {
		a := attachIn(t, c, project)
		contains(t, string(a.result("tools/list", `{}`).JSON()), "Works in "+project+".")
		a.close()
	}
}

func TestAnEntryExistsOnlyInItsProjectsAndBelowThem(t *testing.T) {
	root := newProject(t)
	projects := fmt.Sprintf(`{"projects":[%q,%q]}`, filepath.Join(root, "work"), filepath.Join(root, "clients/*/app"))
	c := inproc.Start(t, harness.Servers{
		"own":    inproc.Faulty().With(projects),
		"shared": inproc.Shared().With(projects),
	}.Config())
	check := func(where string, a *agent, exists bool) {
		for _, tool := range []string{"own__whoami", "shared__whoami"} {
			isListed := strings.Contains(toolsOf(a), tool)
			answer := a.call(tool, `{}`)
			if isListed != exists || strings.HasPrefix(answer, "pid=") != exists {
				t.Errorf("in %s, %s is listed: %t, and answers %q", where, tool, isListed, answer)
			}
		}
	}
	for folder, exists := range map[string]bool{
		"work":              true,
		"work/deep/below":   true,
		"clients/acme/app":  true,
		"clients/acme/docs": false,
		"workshop":          false,
		".":                 false,
	} {
		project := filepath.Join(root, folder)
		must(t, os.MkdirAll(project, 0o700))
		check(folder, attachIn(t, c, project), exists)
	}
	check("no project", attach(t, c, way{http: true}, control.Attachment{}, "remote", `{}`), false)
}

func TestTakingAProjectOffAnEntryEndsItsAgentsAccessAndProcess(t *testing.T) {
	config := func(projects ...string) string {
		entry := inproc.Faulty().With(fmt.Sprintf(`{"projects":%s}`, wire.Encode(projects)))
		return harness.Servers{"s": entry}.Config()
	}
	kept := newProject(t)
	dropped := newProject(t)
	c := inproc.Start(t, config(kept, dropped))
	ada := attachIn(t, c, kept)
	bob := attachIn(t, c, dropped)
	adas := pidOf(t, ada, "s")
	bobs := pidOf(t, bob, "s")

	c.Edit(config(kept))
	contains(t, bob.call("s__whoami", `{}`), "error: ")
	eventually(t, "the process in the dropped project ends", func() bool { return !harness.Alive(bobs) })
	if pidOf(t, ada, "s") != adas {
		t.Error("the process in the other project was replaced")
	}
}

// newProject returns an empty folder, by the name that the controller will use for it.
func newProject(t *testing.T) string {
	t.Helper()
	folder, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return folder
}

// attachIn attaches a local agent that works in a folder, and has only the variables given as NAME=value.
func attachIn(t *testing.T, c *inproc.Controller, project string, variables ...string) *agent {
	t.Helper()
	workspace := &control.Workspace{Project: []byte(project)}
	for _, variable := range variables {
		workspace.Env = append(workspace.Env, []byte(variable))
	}
	return attach(t, c, way{}, control.Attachment{Workspace: workspace}, "local", `{}`)
}

// toolsOf returns the names of an agent's tools, separated by spaces.
func toolsOf(a *agent) string {
	a.t.Helper()
	return strings.Join(a.names("tools/list", "tools", "name"), " ")
}

// seesVariables checks the environment of the process that serves the agent. An empty value stands for none.
func (a *agent) seesVariables(server string, variables map[string]string) {
	a.t.Helper()
	for name, want := range variables {
		if got := a.call(server+"__env", `{"name":"`+name+`"}`); got != want {
			a.t.Errorf("%s has %s=%q, want %q", server, name, got, want)
		}
	}
}
