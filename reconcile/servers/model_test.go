package servers_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/renameio/v2"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/servers"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

func TestMain(m *testing.M) {
	faulty.RunIfChild()
	// Each case runs real processes, so there are few, and the other tests mostly wait. Flags on the command line still win.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "8", "rapid.steps": "20", "rapid.nofailfile": "true", "test.parallel": "8"} {
		_ = flag.Set(name, value)
	}
	goleak.VerifyTestMain(m)
}

// modelEntry is a server as the model sees it.
type modelEntry struct {
	Tag                              string
	Disabled, Filtered, Broken, Lazy bool
	Recreate                         bool
}

func (e modelEntry) entry(starts string) harness.Entry {
	flags := []string{"--only", "whoami,echo", "--tag", e.Tag, "--starts", starts}
	if e.Broken {
		flags = append(flags, "--exit", "broken")
	}
	choose := func(yes bool, a, b string) string { return map[bool]string{true: a, false: b}[yes] }
	return inproc.Faulty(flags...).With(fmt.Sprintf(`{"enabled":%t,"toolFilter":{"exclude":[%q]},"start":%q,"rollout":%q}`,
		!e.Disabled, choose(e.Filtered, "echo", "none"), choose(e.Lazy, "lazy", "eager"), choose(e.Recreate, "recreate", "overlap")))
}

func TestAfterAnyHistoryActualEqualsDesiredAndAReconcileDoesNothing(t *testing.T) {
	c := inproc.Start(t, `{}`)
	starts := filepath.Join(t.TempDir(), "starts")
	model := map[string]modelEntry{}
	config := func() string {
		servers := harness.Servers{}
		for name, e := range model {
			servers[name] = e.entry(starts)
		}
		return servers.Config()
	}
	name, rarely := rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]bool{false, false, false, true})

	rapid.Check(t, func(t *rapid.T) {
		clear(model)
		save := func(t *rapid.T) {
			if rapid.Bool().Draw(t, "await") {
				c.Edit(config())
			} else if err := renameio.WriteFile(c.Sources.Config, []byte(config()), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		edit := func(t *rapid.T) {
			model[name.Draw(t, "name")] = modelEntry{
				Tag: rapid.SampledFrom([]string{"x", "y", "z"}).Draw(t, "tag"), Disabled: rarely.Draw(t, "disabled"), Filtered: rarely.Draw(t, "filtered"),
				Broken: rarely.Draw(t, "broken"), Lazy: rarely.Draw(t, "lazy"), Recreate: rarely.Draw(t, "recreate"),
			}
			save(t)
		}
		t.Repeat(map[string]func(*rapid.T){
			"edit": edit, "edit more": edit,
			"remove":  func(t *rapid.T) { delete(model, name.Draw(t, "name")); save(t) },
			"reload":  func(t *rapid.T) { _, _ = c.Reload(t.Context()) },
			"restart": func(t *rapid.T) { _ = c.Client().Restart(t.Context(), name.Draw(t, "name")) },
			"crash": func(t *rapid.T) {
				report := c.Report()
				if server := report.Find(name.Draw(t, "name")); server != nil && server.PID != 0 {
					_ = syscall.Kill(server.PID, syscall.SIGKILL)
				}
			},
		})
		for name, e := range model {
			e.Broken = false
			model[name] = e
		}
		c.Edit(config())
		if err := harness.Until(func() error { return converged(c, model, starts) }); err != nil {
			t.Fatal(err)
		}

		before := actions(c)
		if _, err := c.Reload(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := harness.Until(func() error { return converged(c, model, starts) }); err != nil || actions(c) != before {
			t.Fatalf("a further reconcile acted: %v\nbefore:\n%s\nafter:\n%s", err, before, actions(c))
		}
	})
}

// converged compares the model with the status, with what calls return, and with the processes that live.
func converged(c *inproc.Controller, model map[string]modelEntry, starts string) error {
	var serving []int
	for _, name := range []string{"a", "b", "c"} {
		e, present := model[name]
		runs := present && !e.Disabled
		who, err := c.Invoke(name+"__whoami", `{}`)
		if _, echoErr := c.Invoke(name+"__echo", `{}`); (err == nil) != runs || (echoErr == nil) != (runs && !e.Filtered) || runs && !strings.HasSuffix(who, "tag="+e.Tag) {
			return fmt.Errorf("%s is %+v, and calls give %q, %v and %v", name, e, who, err, echoErr) //nolint:errorlint // Either may be nil.
		}
	}
	report := c.Report()
	for _, server := range report.Servers {
		if server.Enabled != (server.Conditions.True(conditions.Ready) && server.Conditions.True(conditions.UpToDate)) || server.Generation != server.ObservedGeneration {
			return fmt.Errorf("%s has %+v", server.Name, server.Live)
		} else if server.PID != 0 {
			serving = append(serving, server.PID)
		}
	}
	started, _ := os.ReadFile(starts)
	for text := range strings.FieldsSeq(string(started)) {
		if pid, _ := strconv.Atoi(text); harness.Alive(pid) != slices.Contains(serving, pid) {
			return fmt.Errorf("process %d is out of place; %v serve", pid, serving)
		}
	}
	for _, name := range []string{"a", "b", "c"} {
		if _, present := model[name]; !present && servers.LastCatalog(statedir.In(c.Sources.StateDir), name) != nil {
			return fmt.Errorf("%s has left its catalog behind", name)
		}
	}
	if !slices.Equal(report.Names(), slices.Sorted(maps.Keys(model))) {
		return fmt.Errorf("status has %v", report.Names())
	}
	return nil
}

// actions returns the counts of the reconciles that did something.
func actions(c *inproc.Controller) string {
	conn := c.Connect()
	defer conn.Close()
	metrics, _ := conn.Do("GET", "/metrics", "", "")
	return strings.Join(slices.DeleteFunc(strings.Split(string(metrics), "\n"), func(line string) bool {
		return !strings.HasPrefix(line, "openclaw_mcp_reconcile_total") || strings.Contains(line, `"none"`)
	}), "\n")
}
