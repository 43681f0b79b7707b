package servers

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// The default timeout is too long to wait for with real processes, so this test asks the loop what it would do.
func TestAnAttachedAgentsInstanceExpiresOnlyIfTheConfigSetsATimeout(t *testing.T) {
	const ttl = spec.DefaultSessionIdleTTL
	byDefault := &spec.Config{SessionIdleTTL: ttl}
	stated := &spec.Config{
		SessionIdleTTL: ttl,
		Sections:       map[string]jsontext.Value{"mcp.sessionIdleTtlMs": jsontext.Value("600000")},
	}
	now := time.Now()
	longAgo := now.Add(-2 * ttl)
	for name, c := range map[string]struct {
		config  *spec.Config
		usage   pool.Usage
		expires bool
	}{
		"an attached agent":          {byDefault, pool.Usage{Attached: true, LastUsed: longAgo}, false},
		"one under a stated timeout": {stated, pool.Usage{Attached: true, LastUsed: longAgo}, true},
		"one with a call in flight":  {stated, pool.Usage{Attached: true, LastUsed: longAgo, Busy: true}, false},
		"one that has just left":     {byDefault, pool.Usage{LastUsed: longAgo, LeftAt: now}, false},
		"an idle script":             {byDefault, pool.Usage{LastUsed: longAgo}, true},
		"a script that just called":  {byDefault, pool.Usage{LastUsed: now}, false},
	} {
		s := newServer(&Reconciler{config: c.config}, "s")
		s.entry = &spec.Server{}
		owned := &instance{server: s, usage: c.usage, createdAt: longAgo, ownership: ownership{admitted: true}}
		want := reconcile.Desired{Run: true, EndAt: s.endOfIdle(owned, census{admitted: 2}, now)}
		if step := reconcile.Plan(want, reconcile.Observed{}, now); (step.Action == reconcile.Expire) != c.expires {
			t.Errorf("%s: the plan is %+v", name, step)
		}
	}
}
