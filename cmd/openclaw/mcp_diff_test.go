package main

import (
	"strings"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

func TestDiffForetellsWhatTheControllerThenDoes(t *testing.T) {
	p := newPipeline(t)
	kept := p.server("--tag", "${ONLY_THE_CONTROLLER_HAS_THIS}").With(`{"cwd":"."}`)
	p.deliver(harness.Servers{"kept": kept, "changed": p.server("--token", "hunter2-old"), "filtered": p.server(), "dropped": p.server()})
	run := p.Command("gateway", "run", "--port", "0")
	run.Env = append(run.Env, "ONLY_THE_CONTROLLER_HAS_THIS=hunter2-env")
	var err error
	p.Process, err = harness.Launch(run)
	p.must(err)
	p.expect("mcp wait", 0)
	p.expect("mcp diff --exit-code", 0, "No changes against the running controller")

	next := harness.Servers{
		"kept": kept, "changed": p.server("--token", "hunter2-new"), "added": p.server(),
		"filtered": p.server().With(`{"toolFilter":{"exclude":["crash"]}}`),
	}.Config(`{"tools":{"deny":["*__env"]}}`)
	candidate := p.file(next)
	out := p.expect("mcp diff -f "+candidate, 0, "start added", "stop dropped", "replace changed\n  ~ args: [\"--token\",\"***\"] -> [\"--token\",\"***\"]",
		"refilter filtered\n  + toolFilter.exclude: [\"crash\"]", `+ tools.deny: ["*__env"]`)
	out += p.expect("mcp diff --json --exit-code -f "+candidate, 2, `"action": "replace"`, `"path": "tools.deny"`)
	if strings.Contains(out, "kept") || strings.Contains(out, "hunter2") {
		t.Errorf("an unchanged server or a secret shows in:\n%s", out)
	}
	p.expect("mcp reload", 0, "No server has changed")

	p.must(p.WriteConfig(next))
	p.expect("mcp reload --wait", 0, "start     added", "replace   changed", "stop      dropped", "refilter  filtered")
	p.expect("mcp diff --exit-code -f "+candidate, 0, "No changes")
	p.expect("mcp diff --exit-code -f "+p.file(harness.Servers{"kept": p.server("${NOBODY_HAS_THIS}")}.Config()), 1, "file.json:1", "NOBODY_HAS_THIS is not set")
}

func TestDiffCountsARolloutThatFailedAsStillToDo(t *testing.T) {
	p := newPipeline(t)
	p.deliver(harness.Servers{"a": p.server()})
	p.must(p.Run())
	p.expect("mcp wait", 0)
	p.deliver(harness.Servers{"a": p.server("--exit", "gone")})
	p.sees(p.start("mcp status --watch"), "RolloutFailed", 1)
	p.expect("mcp diff --exit-code", 2, "replace a", "not rolled out yet: the previous entry still serves")
}

func TestDiffWithNoControllerSaysWhatItComparedWith(t *testing.T) {
	p := newPipeline(t)
	p.deliver(harness.Servers{"a": {Command: "x", Args: []string{"${NOBODY_HAS_THIS}", "\x1b[2J"}}})
	empty := p.file("{}")
	out := p.expect("mcp diff --exit-code", 2, "no controller is running", "start a")
	if strings.Contains(out, "\x1b") {
		t.Errorf("an escape reaches the terminal: %q", out)
	}
	p.expect("mcp diff -f "+empty, 0, p.ConfigPath+", for which no controller is running", "stop a")
	p.expect("mcp diff --base "+empty, 0, "Against "+empty, "start a")
	p.expect("mcp diff --exit-code -f "+empty+" --base "+empty, 0, "No changes")
	p.expect("mcp diff --exit-code -f "+empty+".absent", 1, "no such file")
}
