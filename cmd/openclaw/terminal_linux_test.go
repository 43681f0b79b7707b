package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

// newTerminalRig has the servers "quick", "broken" and "held". The last starts only once the returned function is called.
func newTerminalRig(t *testing.T, env ...string) (r *loginRig, release func()) {
	t.Helper()
	r = &loginRig{t: t}
	server, err := harness.Build("hack/faulty/cmd/faulty", false)
	r.must(err)
	r.Controller, err = harness.Prepare(harness.Options{Env: append([]string{"NO_COLOR=", "TERM=xterm"}, env...)})
	r.must(err)
	t.Cleanup(func() { r.must(r.Close()) })
	gate := filepath.Join(r.Dir, "gate")
	r.must(r.WriteConfig(harness.Servers{
		"quick":  harness.Stdio(server, []string{"--only", "echo"}),
		"broken": harness.Stdio(server, []string{"--exit", "\x1b]0;owned\x07no database"}),
		"held":   harness.Stdio("sh", []string{"-c", `until [ -e "$1" ]; do sleep 0.02; done; exec "$0" --only echo`, server, gate}),
	}.Config()))
	return r, func() { r.must(os.WriteFile(gate, nil, 0o600)) }
}

func TestAProbeOnATerminalShowsWhomItWaitsForAndWipesThat(t *testing.T) {
	t.Parallel()
	r, release := newTerminalRig(t)
	terminal := r.onTerminal("true", "mcp", "probe")
	terminal.await("Probing (2/3 done): held")
	release()
	terminal.await("done): held\r\x1b[Kheld: \x1b[32mok\x1b[0m")
	terminal.await("broken: \x1b[31mfailed\x1b[0m")
	terminal.await("no database")
	if strings.Contains(terminal.screen, "\x1b]") {
		t.Errorf("a server's escape sequence reached the terminal: %q", terminal.screen)
	}
}

func TestColourNeedsATerminalAndYieldsToNoColor(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{"NO_COLOR=": "quick: \x1b[32mok\x1b[0m", "NO_COLOR=1": "quick: ok"} {
		r, release := newTerminalRig(t, setting)
		release()
		terminal := r.onTerminal("true", "mcp", "doctor")
		terminal.await("3 servers checked")
		if !strings.Contains(terminal.screen, want) || setting == "NO_COLOR=1" && strings.Contains(terminal.screen, "\x1b") {
			t.Errorf("with %s the terminal shows %q", setting, terminal.screen)
		}
		if piped := r.expect("", 1, "quick: ok", "mcp", "doctor", "--probe"); strings.ContainsAny(piped, "\x1b\r") {
			t.Errorf("with %s a pipe gets %q", setting, piped)
		}
	}
}
