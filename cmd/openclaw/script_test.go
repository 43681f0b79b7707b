package main

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/issuer"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// TestScripts runs the real binary through each file of testdata/script. $CONFIG is the config file. The
// programs faulty, npx, uvx, node and cua-driver are MCP servers, and https://mcp.example.com is a local one behind OAuth.
func TestScripts(t *testing.T) {
	t.Parallel()
	bin := scriptPrograms(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("OPENCLAW_STATE_DIR", env.WorkDir)
			env.Setenv("CONFIG", filepath.Join(env.WorkDir, "openclaw.json"))
			return serveRemotes(env)
		},
		Condition: func(condition string) (bool, error) {
			path, ok := strings.CutPrefix(condition, "exists:")
			if !ok {
				return false, fmt.Errorf("unknown condition %q", condition)
			}
			_, err := os.Stat(path)
			return err == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"has": scriptHas, "eventually": scriptEventually, "gone": scriptGone, "approve": scriptApprove},
	})
}

func scriptPrograms(t *testing.T) string {
	t.Helper()
	bin := t.TempDir()
	binary, binaryErr := harness.Binary()
	server, serverErr := harness.Build("hack/faulty/cmd/faulty", false)
	err := errors.Join(binaryErr, serverErr, os.Symlink(binary, filepath.Join(bin, "openclaw")), os.Symlink(server, filepath.Join(bin, "faulty")))
	standIn := "#!/bin/sh\nexec faulty --only echo"
	for _, tool := range strings.Fields("read_file list_directory search_files resolve-library-id get-library-docs list_apps observe click type") {
		standIn += fmt.Sprintf(` --tool '{"name":%q,"inputSchema":{"type":"object"}}'`, tool)
	}
	for _, name := range []string{"npx", "uvx", "node", "cua-driver"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(bin, name), []byte(standIn+"\n"), 0o700))
	}
	if err != nil {
		t.Fatal(err)
	}
	return bin
}

type issuerKey struct{}

// serveRemotes starts the HTTP servers of a script. Every https URL is led to a local one, so that no request leaves the machine.
func serveRemotes(env *testscript.Env) error {
	authority := issuer.Start(issuer.Options{TLS: new(tls.Config)})
	env.Values[issuerKey{}] = authority
	guarded := httptest.NewServer(faulty.New(faulty.Options{Token: "open-sesame", Only: []string{"echo"}}))
	remote := httptest.NewTLSServer(authority.Protect(faulty.New(faulty.Options{ExtraTools: []string{`{"name":"search","inputSchema":{"type":"object"}}`}})))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		far, err := net.Dial("tcp", remote.Listener.Addr().String())
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer far.Close()
		if near, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
			_, _ = io.Copy(far, near)
		}
	}))
	for _, stop := range []func(){authority.Close, guarded.Close, remote.Close, proxy.Close} {
		env.Defer(stop)
	}
	env.Setenv("GUARDED_URL", guarded.URL+"/mcp")
	env.Setenv("HTTPS_PROXY", proxy.URL)
	env.Setenv("SSL_CERT_FILE", filepath.Join(env.WorkDir, "remote.pem"))
	return os.WriteFile(env.Getenv("SSL_CERT_FILE"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: remote.Certificate().Raw}), 0o600)
}

// scriptHas is "has FILE PATH JSON5": the value at a path of a JSON file, or of stdout, equals the one given.
// The path . is the root. "! has FILE PATH" asks for no value there.
func scriptHas(ts *testscript.TestScript, neg bool, args []string) {
	root, err := document.ParseJSON5(args[0], ts.ReadFile(args[0]))
	ts.Check(err)
	var path []string
	if args[1] != "." {
		path, err = load.ParsePath(args[1])
		ts.Check(err)
	}
	var want *document.Node
	if !neg {
		want, err = document.ParseJSON5("", strings.Join(args[2:], ""))
		ts.Check(err)
	}
	if got := root.Get(path...); !document.Equal(got, want) {
		ts.Fatalf("%s is %s, want %s", args[1], got.JSON(), want.JSON())
	}
}

// scriptEventually is "eventually REGEXP COMMAND...": it repeats the command until its stdout matches.
func scriptEventually(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(harness.Until(func() error {
		_ = ts.Exec(args[1], args[2:]...)
		if !regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
			return fmt.Errorf("no match for %s", args[0])
		}
		return nil
	}))
}

// scriptGone is "gone FILE...": each file lists pids, none of which is alive.
func scriptGone(ts *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		for word := range strings.SplitSeq(strings.TrimSpace(ts.ReadFile(file)), "\n") {
			pid, err := strconv.Atoi(word)
			if ts.Check(err); harness.Alive(pid) {
				ts.Fatalf("process %d of %s is still alive", pid, file)
			}
		}
	}
}

// scriptApprove consents to the login whose URL was just printed, and puts where the browser ends up in $REDIRECT.
func scriptApprove(ts *testscript.TestScript, _ bool, _ []string) {
	redirect, err := ts.Value(issuerKey{}).(*issuer.Issuer).Approve(authorizationURL(ts.ReadFile("stdout") + ts.ReadFile("stderr")))
	ts.Check(err)
	ts.Setenv("REDIRECT", redirect)
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

func TestEveryCommandHasExamples(t *testing.T) {
	eachCommand(new(app).rootCommand(), func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("the help of %q has no example", cmd.CommandPath())
		}
	})
}
