package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
)

// project makes a folder, and returns its real path.
func (g *gatewayRig) project(name string) string {
	g.t.Helper()
	g.must(os.MkdirAll(g.file(name), 0o700))
	folder, err := filepath.EvalSymlinks(g.file(name))
	g.must(err)
	return folder
}

// agent starts "mcp proxy" in a folder, with a KUBECONFIG of that folder's own.
func (g *gatewayRig) agent(folder string, flags ...string) *harness.Session {
	g.t.Helper()
	cmd := g.Command(append([]string{"mcp", "proxy"}, flags...)...)
	cmd.Dir = folder
	cmd.Env = append(cmd.Env, "KUBECONFIG="+filepath.Join(folder, "kube"))
	session, err := harness.DialStdio(cmd)
	g.must(err)
	g.t.Cleanup(session.Process.Kill)
	return session
}

func callText(agent *harness.Session, tool string) (string, error) {
	reply, err := agent.Call(tool, "{}")
	if err != nil {
		return "", err
	}
	return harness.ResultText(reply)
}

// whoami returns the process and the tag of the instance that serves an agent.
func (g *gatewayRig) whoami(agent *harness.Session, server string) (pid int, tag string) {
	g.t.Helper()
	text, err := callText(agent, server+"__whoami")
	g.must(err)
	_, err = fmt.Sscanf(text, "pid=%d tag=%s", &pid, &tag)
	g.must(err)
	return pid, tag
}

// place returns the folder and the KUBECONFIG of the instance that serves an agent.
func (g *gatewayRig) place(agent *harness.Session, server string) (cwd, kubeconfig string) {
	g.t.Helper()
	text, err := callText(agent, server+"__env")
	g.must(err)
	var seen struct {
		Cwd string            `json:"cwd"`
		Env map[string]string `json:"env"`
	}
	g.must(json.Unmarshal([]byte(text), &seen))
	return seen.Cwd, seen.Env["KUBECONFIG"]
}

func (g *gatewayRig) offers(agent *harness.Session, server string) bool {
	g.t.Helper()
	list, err := agent.List()
	g.must(err)
	return strings.Contains(string(list), `"`+server+`__whoami"`)
}

// mcpConfig writes a file for --mcp-config, with one server that has a tag.
func (g *gatewayRig) mcpConfig(server, tag string) string {
	g.t.Helper()
	file := g.file(tag + ".json")
	text := `{"mcpServers":` + harness.Servers{server: g.server("--tag", tag, "--stderr", "hello")}.JSON() + "}"
	g.must(os.WriteFile(file, []byte(text), 0o600))
	return file
}

func TestEachProxyGetsItsOwnServersInItsOwnProject(t *testing.T) {
	for name, withController := range map[string]bool{"with a controller": true, "with private ones": false} {
		t.Run(name, func(t *testing.T) {
			g := newGatewayRig(t, harness.Options{})
			one, two := g.project("one"), g.project("two")
			servers := harness.Servers{
				"s":      g.server("--tag", "plain"),
				"placed": g.server("--tag", "${OPENCLAW_PROJECT_DIR}"),
				"scoped": g.server().With(`{"projects":["one"]}`),
			}
			g.must(g.WriteConfig(servers.Config()))
			if withController {
				g.serve(servers)
			}
			agents := map[string]*harness.Session{one: g.agent(one), two: g.agent(two)}
			pids := map[string]int{}
			for folder, agent := range agents {
				cwd, kubeconfig := g.place(agent, "s")
				if cwd != folder || kubeconfig != filepath.Join(folder, "kube") {
					t.Errorf("the agent in %s has a server in %s, with KUBECONFIG=%s", folder, cwd, kubeconfig)
				}
				if _, tag := g.whoami(agent, "placed"); tag != folder {
					t.Errorf("for the agent in %s, the project is %q", folder, tag)
				}
				if offered := g.offers(agent, "scoped"); offered != (folder == one) {
					t.Errorf("for the agent in %s, the scoped server is offered: %t", folder, offered)
				}
				pids[folder], _ = g.whoami(agent, "s")
			}
			if withController {
				const row = `^  s +running +\S+ +%d +\w+ +%s$`
				table := g.succeeds("mcp", "status")
				g.matches(table, fmt.Sprintf(row, pids[one], one), fmt.Sprintf(row, pids[two], two))
			}

			g.must(agents[one].Close())
			g.awaitDeath(pids[one])
			if pid, _ := g.whoami(agents[two], "s"); pid != pids[two] {
				t.Errorf("the other agent's process changed from %d to %d", pids[two], pid)
			}

			if cwd, _ := g.place(g.agent(two, "--project", "../one"), "scoped"); cwd != one {
				t.Errorf("with --project, the server runs in %s", cwd)
			}
			g.matches(g.fails("mcp", "proxy", "--project", g.file("absent")), "name one that exists with --project")
		})
	}
}

func TestAnAgentBringsServersOfItsOwnToARunningController(t *testing.T) {
	g := newGatewayRig(t, harness.Options{})
	common := g.server("--tag", "common", "--starts", g.file("starts")).With(`{"sharing":"shared"}`)
	g.serve(harness.Servers{"common": common})
	folder := g.project("app")
	agents := map[string]*harness.Session{}
	for _, tag := range []string{"first", "second"} {
		agents[tag] = g.agent(folder, "--mcp-config", g.mcpConfig("own", tag))
	}
	for want, agent := range agents {
		if _, tag := g.whoami(agent, "own"); tag != want {
			t.Errorf("the %s agent reached the server of the %s", want, tag)
		}
		g.whoami(agent, "common")
	}
	bystander := g.agent(folder)
	if _, err := callText(bystander, "own__whoami"); err == nil || g.offers(bystander, "own") {
		t.Error("an agent has the server that another brought")
	}
	if starts, _ := os.ReadFile(g.file("starts")); len(strings.Fields(string(starts))) != 1 {
		t.Errorf("the config's server was started as %q", starts)
	}
	g.matches(g.succeeds("mcp", "status"), `--mcp-config(.|\n)*(^own@agent-\d+ +stdio +True.*\n){2}`)
	g.matches(g.succeeds("mcp", "logs", g.report().AgentServers[0].Name), "stderr +hello$")
	clash := g.mcpConfig("common", "clash")
	g.matches(g.fails("mcp", "proxy", "--mcp-config", clash), `--mcp-config: .*common.*defined`)

	g.must(g.Stop())
	g.must(g.Run())
	for want, agent := range agents {
		g.await("the "+want+" agent has its server again", func() bool {
			text, _ := callText(agent, "own__whoami")
			return strings.HasSuffix(text, "tag="+want)
		})
	}

	pid, _ := g.whoami(agents["first"], "own")
	g.must(agents["first"].Close())
	g.awaitDeath(pid)
	pid, _ = g.whoami(agents["second"], "own")
	agents["second"].Process.Kill()
	g.awaitDeath(pid)
	g.await("the status has no agent's server", func() bool { return len(g.report().AgentServers) == 0 })
}

func TestStatusAbridgesHundredsOfInstancesAndKeepsTheFailingOnes(t *testing.T) {
	server := status.Server{Name: "s", Live: &status.Live{}}
	for i := range 300 {
		instance := status.Instance{State: status.InstanceRunning, Client: "codex", Project: fmt.Sprint("/p", i)}
		if i >= 298 {
			instance.State = status.InstanceFailing
			instance.Message = "no \x1b[2Jdatabase"
		}
		server.Instances = append(server.Instances, instance)
	}
	for verbose, rows := range map[bool]int{false: maxInstanceRows, true: 300} {
		var out strings.Builder
		writeDetails(&out, []status.Server{server}, verbose)
		text := out.String()
		isRight := strings.Count(text, "   codex   ") == rows &&
			strings.Contains(text, "s has 290 more (290 running)") != verbose &&
			strings.Contains(text, "the instance of codex in /p298, and 1 more: no  [2Jdatabase")
		if !isRight {
			t.Errorf("with verbose=%t:\n%s", verbose, text)
		}
	}
}
