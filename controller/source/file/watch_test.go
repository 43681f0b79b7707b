package file

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/openclaw-go/openclaw-mcp/reconcile/servers"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// follow runs a watcher on dir/config, with dir/secret as a file that the config refers to.
func follow(t *testing.T, dir, config string, adjust func(*Options)) (*Watcher, <-chan servers.Desired) {
	readings := make(chan servers.Desired, 100)
	options := Options{
		Sources: load.Sources{StateDir: filepath.Join(dir, "state"), Config: filepath.Join(dir, config)},
		Files:   func(*spec.Config) []string { return []string{filepath.Join(dir, "secret")} },
		Apply:   func(_ context.Context, r servers.Desired) { readings <- r },
		Saved:   func(error) {},
	}
	adjust(&options)
	w := New(options)
	go w.Start(t.Context()) //nolint:errcheck // It returns no error.
	t.Cleanup(func() { <-w.stopped })
	if err := w.Sync(t.Context(), false); err != nil {
		t.Fatal(err)
	}
	return w, readings
}

// run runs a script in dir, in which "conf NAME" prints a config with one server.
func run(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `conf() { echo "{mcp:{servers:{$1:{command:'x'}}}}"; }; `+script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func awaitServers(t *testing.T, readings <-chan servers.Desired, want string) servers.Desired {
	t.Helper()
	for limit := time.After(30 * time.Second); ; {
		select {
		case r := <-readings:
			if strings.Join(r.Config.Names(), ",") == want {
				return r
			}
		case <-limit:
			t.Fatalf("no reading had the servers %q", want)
		}
	}
}

func TestEveryWayOfWritingConvergesByEventsAlone(t *testing.T) {
	// relink swaps a symlink atomically, which mv can do only on some systems.
	const relink = `relink() { ln -s "$1" tmp; perl -e 'rename "tmp", $ARGV[0]' "$2"; }; `
	for name, c := range map[string]struct{ config, setup, edit string }{
		"in place":            {"c.json", `conf a > c.json`, `conf $V > c.json`},
		"rename":              {"c.json", `conf a > c.json`, `conf $V > tmp; mv tmp c.json`},
		"delete and create":   {"c.json", `conf a > c.json`, `rm c.json; sleep 0.1; conf $V > c.json`},
		"in a new folder":     {"x/y/c.json", `:`, `rm -rf x; mkdir -p x/y; conf $V > x/y/c.json`},
		"through a symlink":   {"c.json", `mkdir real; conf a > real/c; ln -s real/c c.json`, `conf $V > real/c`},
		"symlink swap":        {"c.json", `conf a > a; ln -s a c.json`, relink + `conf $V > $V; relink $V c.json`},
		"ConfigMap swap":      {"m/c.json", `mkdir -p m/..a; conf a > m/..a/c.json; ln -s ..a m/..data; ln -s ..data/c.json m/c.json`, relink + `cd m; mkdir ..$V; conf $V > ..$V/c.json; relink ..$V ..data`},
		"git-sync link":       {"now/etc/c.json", `mkdir -p a/etc; conf a > a/etc/c.json; ln -s a now`, relink + `mkdir -p $V/etc; conf $V > $V/etc/c.json; relink $V now`},
		"swapped folder":      {"now/c.json", `mkdir now; conf a > now/c.json`, `mkdir next; conf $V > next/c.json; mv now old$V; mv next now`},
		"swapped grandparent": {"now/etc/c.json", `mkdir -p now/etc; conf a > now/etc/c.json`, `mkdir -p next/etc; conf $V > next/etc/c.json; mv now old$V; mv next now`},
		"included file":       {"c.json", `mkdir sub; conf a > sub/i.json; echo '{$include:"sub/i.json"}' > c.json`, `conf $V > sub/i.json`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			run(t, dir, c.setup)
			_, readings := follow(t, dir, c.config, func(o *Options) { o.noPoll = true })
			for _, version := range []string{"b", "c"} {
				run(t, dir, "V="+version+"; "+c.edit)
				awaitServers(t, readings, version)
			}
		})
	}
}

func TestAChangedSecretFileGivesANewStamp(t *testing.T) {
	dir := t.TempDir()
	run(t, dir, `conf a > c.json; echo one > secret`)
	w, readings := follow(t, dir, "c.json", func(o *Options) { o.noPoll = true })
	secret := filepath.Join(dir, "secret")
	before := stampOf(secret)
	run(t, dir, `echo two > secret`)
	if r := awaitServers(t, readings, "a"); r.Stamps[secret] == before || r.Reload {
		t.Error("the stamp did not change")
	}
	if err := w.Sync(t.Context(), true); err != nil || !awaitServers(t, readings, "a").Reload {
		t.Errorf("a reload was not applied: %v", err)
	}
}

func TestThePollFindsAnEditAndHalfAFileNeverCounts(t *testing.T) {
	dir := t.TempDir()
	write := func(servers ...string) {
		text := "mcp:\n  servers:\n"
		for _, name := range servers {
			text += fmt.Sprintf("    %s: {command: x}\n", name)
		}
		if err := os.WriteFile(filepath.Join(dir, "c.yaml"), []byte(text), 0o600); err != nil {
			t.Error(err)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		write("a", "b")
		_, readings := follow(t, dir, "c.yaml", func(o *Options) { o.noEvents = true })
		// The poll reads the half-written file, which is whole again just before the second read.
		write("a")
		time.Sleep(minPoll + SettleTime - time.Millisecond)
		write("a", "b", "c")
		if got := (<-readings).Config.Names(); len(got) != 3 {
			t.Errorf("applied %v", got)
		}
	})
}

func TestTheLastGoodConfigOutlivesABadFileAndARestart(t *testing.T) {
	for _, damage := range []string{`echo '{mcp:' > c.json`, `: > c.json`, `rm c.json`} {
		dir := t.TempDir()
		run(t, dir, `conf a > c.json`)
		t.Run(damage, func(t *testing.T) {
			_, readings := follow(t, dir, "c.json", func(*Options) {})
			if run(t, dir, damage); len(awaitServers(t, readings, "a").Config.Problems) == 0 {
				t.Error("the fault is not reported")
			}
		})
		if w, _ := follow(t, dir, "c.json", func(*Options) {}); !w.First().Config.Servers["a"].Runnable() || len(w.First().Config.Problems) == 0 {
			t.Errorf("%s: after a restart, got %+v", damage, w.First().Config)
		}
	}
}

func TestAFileThatNeverSettlesHoldsBackNoEditAndNoReload(t *testing.T) {
	dir := t.TempDir()
	run(t, dir, `conf a > c.json`)
	var restless atomic.Bool
	w, readings := follow(t, dir, "c.json", func(o *Options) {
		files := o.Files
		// Each read finds the secret changed, and sets off the next.
		o.Files = func(cfg *spec.Config) []string {
			if restless.Load() {
				_ = os.WriteFile(files(cfg)[0], []byte(rand.Text()), 0o600)
			}
			return files(cfg)
		}
	})
	restless.Store(true)
	run(t, dir, `conf b > c.json`)
	awaitServers(t, readings, "b")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if err := w.Sync(ctx, true); err != nil {
		t.Error(err)
	}
}

func TestAFileIsKnownByItsContentUpToALimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	for _, size := range []int{maxStamped, maxStamped + 1} {
		if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
		before := stampOf(path)
		if err := os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)); err != nil || (stampOf(path) == before) != (size == maxStamped) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestAChainOfSymlinksIsWatchedToItsEndUpToTheLimit(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	run(t, dir, fmt.Sprintf(`conf a > 0; for i in $(seq %d); do ln -s $((i-1)) $i; done`, maxLinks+1))
	for links, want := range map[int]bool{maxLinks: true, maxLinks + 1: false} {
		in := pathSet{}
		in.addResolved(filepath.Join(dir, fmt.Sprint(links)))
		if _, watched := in[filepath.Join(dir, "0")]; watched != want {
			t.Errorf("behind %d links, the file is watched: %v", links, watched)
		}
	}
}

// stampOf returns the stamp of a file, which is zero if it cannot be read.
func stampOf(path string) servers.Stamp {
	value, _ := stamp(path)
	return value
}
