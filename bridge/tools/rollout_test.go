package tools_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
)

// loadingServer returns the entry of a server that adds each call to the file "data" in a folder.
// Like a server that keeps its data in memory, it reads that file only when it starts, into the file "loaded-PID".
func loadingServer(folder, tag string) harness.Entry {
	const script = `cd "$0" && touch data && cp data loaded-$$ && exec "$@"`
	command, args := faulty.Command("--journal", "data", "--tag", tag)
	return harness.Stdio("/bin/sh", append([]string{"-c", script, folder, command}, args...))
}

func TestTheDefaultRolloutStartsAServerOnlyAfterTheOldCopysLastWrite(t *testing.T) {
	for _, sharing := range []string{"auto", "project", "shared"} {
		t.Run(sharing, func(t *testing.T) {
			folder := t.TempDir()
			config := func(tag string) string {
				return harness.Servers{"s": loadingServer(folder, tag).With(`{"sharing":"` + sharing + `"}`)}.Config()
			}
			c := inproc.Start(t, config("0"))
			w := startWriters(t, c)
			pids := []int{w.awaitTag("0")}
			for _, tag := range []string{"1", "2", "3"} {
				c.Edit(config(tag))
				pids = append(pids, w.awaitTag(tag))
			}
			w.stop()

			if len(w.writes) != len(pids) {
				t.Errorf("the calls went to %v, want only the processes %v", w.writes, pids)
			}
			acknowledged := 0
			for _, pid := range pids {
				loaded := len(linesOf(filepath.Join(folder, "loaded-"+strconv.Itoa(pid))))
				if loaded != acknowledged {
					t.Errorf("process %d loaded %d of %d earlier writes", pid, loaded, acknowledged)
				}
				acknowledged += w.writes[pid]
			}
			if written := len(linesOf(filepath.Join(folder, "data"))); written != acknowledged {
				t.Errorf("%d calls ran %d times", acknowledged, written)
			}
		})
	}
}

func TestAFailedTrialLeavesEveryAgentOnTheOldForm(t *testing.T) {
	c := inproc.Start(t, harness.Servers{"s": inproc.Faulty("--tag", "old")}.Config())
	ada := attachIn(t, c, newProject(t))
	before := ada.call("s__whoami", `{}`)

	c.Edit(harness.Servers{"s": inproc.Faulty("--tag", "new", "--exit", "no such option")}.Config())
	contains(t, awaitUpToDate(t, c, conditions.RolloutFailed), "no such option")
	if after := ada.call("s__whoami", `{}`); after != before {
		t.Errorf("the agent had %q, and now has %q", before, after)
	}
	ada.heardNoLog("s")
	contains(t, attachIn(t, c, newProject(t)).call("s__whoami", `{}`), "tag=old")
	if got := statusOf(c, "s").Conditions; !got.True(conditions.Ready) {
		t.Errorf("the server is not ready: %+v", got)
	}
}

func TestATrialOfAServerThatHoldsALockNamesRecreateAndARestartNeedsNoTrial(t *testing.T) {
	for _, sharing := range []string{"auto", "shared"} {
		t.Run(sharing, func(t *testing.T) {
			lock := filepath.Join(t.TempDir(), "lock")
			config := func(tag, rollout string) string {
				keys := fmt.Sprintf(`{"sharing":%q,"rollout":%q}`, sharing, rollout)
				return harness.Servers{"s": inproc.Faulty("--lock", lock, "--tag", tag).With(keys)}.Config()
			}
			c := inproc.Start(t, config("old", "auto"))
			a := attachIn(t, c, newProject(t))
			first := pidOf(t, a, "s")
			must(t, c.Client().Restart(t.Context(), "s"))
			eventually(t, "the restart has replaced the process", func() bool { return pidOf(t, a, "s") != first })

			c.Edit(config("new", "auto"))
			contains(t, awaitUpToDate(t, c, conditions.RolloutFailed), "rollout: recreate")
			contains(t, a.call("s__whoami", `{}`), "tag=old")

			c.Edit(config("new", "recreate"))
			a.awaitTag("new")
		})
	}
}

func TestALongCallPostponesARolloutAndFailsNoOtherCall(t *testing.T) {
	t.Parallel()
	for _, rollout := range []string{"auto", "recreate"} {
		t.Run(rollout, func(t *testing.T) {
			t.Parallel()
			journal := filepath.Join(t.TempDir(), "journal")
			config := func(tag string) string {
				entry := inproc.Shared("--journal", journal, "--tag", tag).With(`{"rollout":"` + rollout + `"}`)
				return harness.Servers{"s": entry}.Config()
			}
			c := inproc.Start(t, config("old"))
			ada := attachIn(t, c, newProject(t))
			bob := attachIn(t, c, newProject(t))
			longCall, cancel := ada.start("tools/call", object(callOf("s__sleep", `{"ms":600000,"id":"long"}`)))
			eventually(t, "the long call runs", func() bool { return len(linesOf(journal)) > 0 })

			c.Edit(config("new"))
			awaitUpToDate(t, c, conditions.RollingOut)
			// The calls together outlast the time for which a rollout may hold any back.
			pause := fmt.Sprintf(`{"ms":%d}`, reconcile.LongCall.Milliseconds()/10)
			for range 11 {
				contains(t, bob.call("s__sleep", pause), "tag=old")
			}
			if len(longCall) > 0 {
				t.Errorf("the long call was ended: %s", (<-longCall).JSON())
			}
			cancel()
			bob.awaitTag("new")
		})
	}
}

// awaitTag calls "s" until the form of its entry that has a tag answers. No call may fail.
func (a *agent) awaitTag(tag string) {
	a.t.Helper()
	eventually(a.t, "the tag "+tag+" answers", func() bool {
		who := a.call("s__whoami", `{}`)
		if !strings.HasPrefix(who, "pid=") {
			a.t.Fatal(who)
		}
		return strings.HasSuffix(who, "tag="+tag)
	})
}

// awaitUpToDate waits for the condition UpToDate of "s" to have a reason, and returns its message.
func awaitUpToDate(t *testing.T, c *inproc.Controller, reason conditions.Reason) (message string) {
	t.Helper()
	must(t, harness.Until(func() error {
		all := statusOf(c, "s").Conditions
		found := all.Find(conditions.UpToDate)
		if found == nil || found.Reason != reason {
			return fmt.Errorf("UpToDate never had the reason %s: %+v", reason, all)
		}
		message = found.Message
		return nil
	}))
	return message
}

// writers keeps several calls to "s" in flight, all of one caller.
type writers struct {
	t    *testing.T
	stop func()

	mu sync.Mutex // guards the rest
	// writes counts the calls that each process has answered.
	writes   map[int]int
	pidByTag map[string]int
}

func startWriters(t *testing.T, c *inproc.Controller) *writers {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	w := &writers{t: t, writes: map[int]int{}, pidByTag: map[string]int{}}
	w.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(w.stop)
	for range 4 {
		running.Go(func() {
			for ctx.Err() == nil {
				if err := w.write(c); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	return w
}

func (w *writers) write(c *inproc.Controller) error {
	who, err := c.Invoke("s__sleep", `{"ms":5,"id":"write"}`)
	if err != nil {
		return err
	}
	var pid int
	var tag string
	if _, err := fmt.Sscanf(who, "pid=%d tag=%s", &pid, &tag); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes[pid]++
	w.pidByTag[tag] = pid
	return nil
}

// awaitTag waits until the form of the entry that has a tag has answered a call, and returns its pid.
func (w *writers) awaitTag(tag string) (pid int) {
	w.t.Helper()
	eventually(w.t, "the tag "+tag+" answers", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		pid = w.pidByTag[tag]
		return pid != 0
	})
	return pid
}
