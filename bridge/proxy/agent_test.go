package proxy_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func TestMain(m *testing.M) {
	faulty.RunIfChild()
	os.Exit(m.Run())
}

const (
	initialize = `"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}},"clientInfo":{"name":"test","version":"1"}`
	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// peer is one end of a stream of lines: an agent, or a scripted controller.
type peer struct {
	t     *testing.T
	out   io.WriteCloser
	lines chan string
	// skipped holds what came while something else was awaited.
	skipped []string
}

func newPeer(t *testing.T, in io.Reader, out io.WriteCloser) *peer {
	p := &peer{t: t, out: out, lines: make(chan string, 4096)}
	go func() {
		defer close(p.lines)
		for lines := wire.NewLineReader(in, 2*wire.MaxMessage); ; {
			frame, err := lines.Next()
			if err != nil {
				return
			}
			p.lines <- string(frame.Bytes)
		}
	}()
	return p
}

func (p *peer) say(line string) {
	p.t.Helper()
	_, err := io.WriteString(p.out, line+"\n")
	must(p.t, err)
}

func request(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, id, method, params)
}

func call(id int, tool, arguments string, more ...string) string {
	return request(id, "tools/call", strings.Join(append([]string{`"name":"` + tool + `","arguments":` + arguments}, more...), ","))
}

// hear returns the first line, old or new, that holds all of parts.
func (p *peer) hear(parts ...string) string {
	p.t.Helper()
	matches := func(line string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	}
	for overdue := time.After(harness.Patience); ; {
		if i := slices.IndexFunc(p.skipped, matches); i >= 0 {
			line := p.skipped[i]
			p.skipped = slices.Delete(p.skipped, i, i+1)
			return line
		}
		select {
		case line, open := <-p.lines:
			if !open {
				p.t.Fatalf("the stream ended with no line that holds %q; it had %.300q", parts, p.skipped)
			}
			p.skipped = append(p.skipped, line)
		case <-overdue:
			p.t.Fatalf("no line holds %q; there were %.300q", parts, p.skipped)
		}
	}
}

// reply awaits the reply to a request, which must hold want.
func (p *peer) reply(id int, want string) string {
	p.t.Helper()
	line := p.hear(fmt.Sprintf(`"id":%d,"`, id))
	if !strings.Contains(line, want) {
		p.t.Fatalf("the reply %.400s lacks %.100s", line, want)
	}
	return line
}

// heardNo fails if a line that nobody awaited holds part.
func (p *peer) heardNo(part string) {
	p.t.Helper()
	if i := slices.IndexFunc(p.skipped, func(line string) bool { return strings.Contains(line, part) }); i >= 0 {
		p.t.Fatalf("unexpected line %.400s", p.skipped[i])
	}
}

// agent drives a real "mcp proxy".
type agent struct {
	*peer
	process *harness.Process
}

func startAgent(t *testing.T, c *harness.Controller, args ...string) *agent {
	t.Helper()
	return launchAgent(t, c.Command(append([]string{"mcp", "proxy"}, args...)...))
}

func launchAgent(t *testing.T, cmd *exec.Cmd) *agent {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, theirs, err := os.Pipe()
	must(t, err)
	cmd.Stdout = theirs
	process, err := harness.Launch(cmd)
	must(t, errors.Join(err, theirs.Close()))
	t.Cleanup(func() {
		if !process.Exited() {
			must(t, process.Stop())
		}
		if _ = stdout.Close(); t.Failed() {
			t.Logf("the proxy wrote:\n%s", process.Output())
		}
	})
	return &agent{newPeer(t, stdout, stdin), process}
}

func (a *agent) initialize() *agent {
	a.t.Helper()
	a.say(request(100, "initialize", initialize))
	a.reply(100, "serverInfo")
	a.say(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return a
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	must(t, harness.Until(func() error {
		if holds() {
			return nil
		}
		return errors.New("it never happened that " + what)
	}))
}

// world is a controller with one server, s, that notes each call's id argument in a journal.
type world struct {
	*harness.Controller
	t       *testing.T
	journal string
	// flags lead a proxy to the controller.
	flags []string
}

// overBothRoutes runs a test through the socket and through --url.
func overBothRoutes(t *testing.T, test func(*testing.T, *world), serverFlags ...string) {
	t.Parallel()
	for _, route := range []string{"socket", "url"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, route, serverFlags...))
		})
	}
}

// newWorld starts a controller, which proxies reach by a route: socket or url.
func newWorld(t *testing.T, route string, serverFlags ...string) *world {
	t.Helper()
	w := &world{t: t, journal: filepath.Join(t.TempDir(), "journal")}
	serverFlags = append([]string{"--resources", "--journal", w.journal}, serverFlags...)
	server := harness.Stdio(faulty.Command(serverFlags...))
	args := []string{"--port", "0"}
	w.Controller = harness.Start(t, harness.Options{Args: args, Config: harness.Servers{"s": server}.Config(
		`{"agents":{"list":[{"id":"main"},{"id":"narrow","tools":{"deny":["s__echo"]}}]}}`)})
	args[1] = w.URL[strings.LastIndexByte(w.URL, ':')+1:] // A restart keeps the address.
	if route == "url" {
		token := filepath.Join(w.Dir, "token")
		must(t, os.WriteFile(token, []byte(w.Token+"\n"), 0o600))
		w.flags = []string{"--url", w.URL, "--token-file", token}
	}
	return w
}

func (w *world) agent(args ...string) *agent {
	w.t.Helper()
	return startAgent(w.t, w.Controller, slices.Concat(args, w.flags)...)
}

// runs counts the lines of the journal that equal entry.
func (w *world) runs(entry string) (count int) {
	data, _ := os.ReadFile(w.journal)
	for line := range strings.Lines(string(data)) {
		if line == entry+"\n" {
			count++
		}
	}
	return count
}

func (w *world) awaitRun(entry string) {
	w.t.Helper()
	until(w.t, "the journal has "+entry, func() bool { return w.runs(entry) > 0 })
}
