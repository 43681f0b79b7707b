package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

// pipeline runs the commands of a deployment against a state folder. No controller runs yet.
type pipeline struct {
	*harness.Controller
	t      *testing.T
	faulty string
}

func newPipeline(t *testing.T) *pipeline {
	t.Helper()
	t.Parallel()
	p := &pipeline{t: t}
	var err error
	p.faulty, err = harness.Build("hack/faulty/cmd/faulty", false)
	p.must(err)
	p.Controller, err = harness.Prepare(harness.Options{Config: "{}"})
	p.must(err)
	t.Cleanup(func() { p.must(p.Close()) })
	return p
}

func (p *pipeline) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *pipeline) server(flags ...string) harness.Entry { return harness.Stdio(p.faulty, flags) }

func (p *pipeline) deliver(servers harness.Servers) {
	p.t.Helper()
	p.must(p.WriteConfig(servers.Config()))
}

// file writes a file in a folder of its own, and returns its path.
func (p *pipeline) file(content string) string {
	path := filepath.Join(p.t.TempDir(), "file.json")
	p.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// expect runs a command, whose words are separated by spaces, and checks its exit status and output.
func (p *pipeline) expect(line string, status int, parts ...string) string {
	p.t.Helper()
	cmd := p.Command(strings.Fields(line)...)
	out, _ := cmd.CombinedOutput()
	for _, part := range append(parts, "") {
		if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), part) {
			p.t.Fatalf("%s exits with %d, want %d and %q in:\n%s", line, cmd.ProcessState.ExitCode(), status, part, out)
		}
	}
	return string(out)
}

// start runs a command in the background.
func (p *pipeline) start(line string) *harness.Process {
	process, err := harness.Launch(p.Command(strings.Fields(line)...))
	p.must(err)
	p.t.Cleanup(process.Kill)
	return process
}

// sees waits until a process has printed text so many times.
func (p *pipeline) sees(process *harness.Process, text string, times int) {
	p.t.Helper()
	p.must(harness.Until(func() error {
		if out := process.Output(); strings.Count(out, text) < times {
			return fmt.Errorf("want %q %d times in:\n%s", text, times, out)
		}
		return nil
	}))
}

// answers makes one call, with no second try.
func (p *pipeline) answers(tool, args, want string) {
	p.t.Helper()
	if got, err := p.Invoke(tool, args); !strings.Contains(got, want) {
		p.t.Fatalf("%s answers %q, %v; want %q", tool, got, err, want)
	}
}

func TestAWaitEndsOnlyOnceTheLatestFileServes(t *testing.T) {
	p := newPipeline(t)
	p.must(p.Run())
	for i, command := range []string{"mcp wait", "mcp wait a", "mcp reload --wait"} {
		tag := fmt.Sprint("v", i)
		p.deliver(harness.Servers{
			"a": p.server("--tag", tag, "--start-delay", "200ms"), "lazy": p.server().With(`{"start":"lazy"}`),
			"off": p.server("--exit", "no").With(`{"enabled":false}`),
		})
		p.expect(command, 0, "is ready and up to date")
		p.answers("a__whoami", "{}", "tag="+tag)
	}
	p.expect("mcp reload --wait --json", 0, `"changes": []`, `"ok": true`)
	p.expect("mcp restart a", 0, "Restarted a, with")
	p.expect("mcp wait lazzy", 1, `did you mean "lazy"?`)
	p.expect("mcp wait off", 1, "is disabled")
}

func TestAWaitCoversTheRolloutOfARotatedSecret(t *testing.T) {
	p := newPipeline(t)
	secret := p.file("first")
	p.deliver(harness.Servers{"a": p.server().With(fmt.Sprintf(`{"env":{"S":{"source":"exec","id":"sh","args":["-c","sleep 0.3; cat %s"]}}}`, secret))})
	p.must(p.Run())
	p.expect("mcp wait", 0)
	p.must(os.WriteFile(secret, []byte("second"), 0o600))
	p.expect("mcp reload --wait", 0)
	p.answers("a__env", `{"name":"S"}`, "second")
}

func TestAWaitTimesOutWithTheFailingConditions(t *testing.T) {
	p := newPipeline(t)
	p.deliver(harness.Servers{"a": p.server(), "b": p.server()})
	p.must(p.Run())
	p.expect("mcp wait", 0)
	p.deliver(harness.Servers{"a": p.server("--exit", "no licence"), "b": p.server(), "c": {}})
	p.sees(p.start("mcp status --watch"), "no licence", 1)
	p.expect("mcp restart a", 1, "did not restart", "no licence")
	p.expect("mcp wait --timeout 2s", 1, "not ready after 2s", "a: UpToDate=False (RolloutFailed)", "no licence", "c: Ready=False (Invalid)")
	p.expect("mcp wait b", 0, "b is ready")

	// What serves is then the last good entry, which is not the file as it is now.
	p.must(p.WriteConfig("{"))
	p.expect("mcp reload --wait", 1, "the config has faults")
	p.expect("mcp wait b --json --timeout 2s", 1, `"ok": false`, `"type": "ConfigValid"`, "openclaw.json:1")
}

func TestAWaitOutlastsTheAbsenceOfAController(t *testing.T) {
	p := newPipeline(t)
	p.deliver(harness.Servers{"a": p.server()})
	p.expect("mcp wait --timeout 500ms", 1, "not ready after 500ms", "no controller is running")
	p.expect("mcp reload --wait", 1, "no controller is running")
	p.expect("mcp wait --timeout 30", 1, "such as 30s")
	p.expect("mcp wait --timeout 0s", 1, "above zero")
	p.expect("mcp reload --timeout 1s", 1, "add --wait")
	waiting := p.start("mcp wait")
	p.must(p.Run())
	p.sees(waiting, "is ready and up to date", 1)
}

func TestAWatchFollowsEditsAndRestartsOfTheController(t *testing.T) {
	p := newPipeline(t)
	p.must(p.Run())
	watch := p.start("mcp status --watch -o yaml")
	p.sees(watch, "running: true", 1)
	p.deliver(harness.Servers{"a": p.server()})
	p.sees(watch, "reason: Current", 1)
	p.must(p.Stop())
	p.sees(watch, "running: false", 1)
	before := strings.Count(watch.Output(), "reason: Current")
	p.must(p.Run())
	p.sees(watch, "reason: Current", before+1)
	p.must(watch.Stop())
	reports := strings.Split(watch.Output(), "---\n")
	for i, report := range reports[1:] {
		if report == reports[i] {
			t.Errorf("printed twice in a row:\n%s", report)
		}
	}
}

func TestAWatchStaysWithTheConfigOfAControllerThatHasStopped(t *testing.T) {
	t.Parallel()
	p := &pipeline{Controller: harness.Start(t, harness.Options{ConfigName: "team.json", Config: "{}"}), t: t}
	cmd := p.Command("mcp", "status", "--watch")
	cmd.Env = append(cmd.Env, "OPENCLAW_CONFIG_PATH=")
	watch, err := harness.Launch(cmd)
	p.must(err)
	t.Cleanup(watch.Kill)
	p.sees(watch, "team.json (hash", 1)
	p.must(p.Stop())
	p.sees(watch, "team.json\nNo controller is running", 1)
}
