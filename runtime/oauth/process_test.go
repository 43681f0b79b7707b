package oauth

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/issuer"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

const (
	roleVariable = "OAUTH_TEST_ROLE"
	raceRounds   = 10
)

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		if err := play(role, Store{State: statedir.Dir(os.Args[1])}, Server{Name: "docs", URL: os.Args[2]}); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// play is a child process. It prints a line when it is ready, and starts when its stdin closes.
func play(role string, store Store, server Server) error {
	ctx := context.Background()
	c, err := store.Open(ctx, server)
	if err != nil {
		return err
	}
	_, _ = os.Stdout.WriteString("ready\n")
	_, _ = io.ReadAll(os.Stdin)
	switch role {
	case "call":
		return call(ctx, c)
	case "refresh":
		for range raceRounds {
			err = errors.Join(err, c.Refresh(ctx), call(ctx, c))
		}
		return err
	}
	return c.file.withLock(ctx, func(rec *record) error {
		rec.WantedScopes = []string{strings.Repeat("x", 1<<20)} // so that a write takes a while
		for err == nil && os.Getppid() != 1 {
			err = c.file.save(rec)
		}
		return err
	})
}

// spawn returns children that have all opened the credential, and then been told to start.
func (f *fixture) spawn(role string, count int) []*exec.Cmd {
	var children []*exec.Cmd
	for range count {
		child := exec.CommandContext(f.Context(), os.Args[0], string(f.store.State), f.server.URL)
		child.Env, child.Stderr = append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0"), os.Stderr
		stdin, _ := child.StdinPipe()
		defer stdin.Close()
		stdout, _ := child.StdoutPipe()
		f.must(child.Start())
		_, err := bufio.NewReader(stdout).ReadString('\n')
		f.must(err)
		children = append(children, child)
	}
	return children
}

func TestEightProcessesSpendAnExpiredTokenOnce(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	f.login()
	f.expire()
	for _, child := range f.spawn("call", 8) {
		f.must(child.Wait())
	}
	equal(t, "stats", f.issuer.Stats(), issuer.Stats{Registrations: 1, TokenRequests: 2, Logins: 1, Refreshes: 1})
	equal(t, "requests that ran", f.ran.Load(), 8)
}

func TestEightProcessesNeverSpendARotatingTokenTwice(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	f.login()
	for _, child := range f.spawn("refresh", 8) {
		f.must(child.Wait())
	}
	f.must(f.open().Refresh(t.Context()))
	if stats := f.issuer.Stats(); stats.Reuses != 0 || stats.Refreshes <= raceRounds {
		t.Fatalf("stats = %+v, want no reuse in more than %d refreshes", stats, raceRounds)
	}
}

func TestAKillDuringAWriteLeavesAWholeRecordAndNoCopy(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	f.login()
	unfinished := func() bool {
		found, _ := filepath.Glob(f.store.State.Path(recordFolder + ".server-*"))
		return len(found) > 0
	}
	for caught := 0; caught < 3; {
		writer := f.spawn("write", 1)[0]
		for !unfinished() {
			equal(t, "a reader meanwhile", f.status().State, StateAuthorized)
		}
		f.must(writer.Process.Kill())
		_ = writer.Wait()
		if unfinished() {
			caught++
		}
		c := f.open()
		f.must(c.Refresh(t.Context()))
		f.must(f.call(c))
		equal(t, "a copy is left", unfinished(), false)
	}
}
