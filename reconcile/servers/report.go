package servers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// Config returns the desired state in force.
func (r *Reconciler) Config() *spec.Config {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reading.Config
}

// Report returns the status of every server. Tools count as hidden when the default agent is denied them.
func (r *Reconciler) Report() status.Report {
	r.mu.Lock()
	cfg := *r.reading.Config
	cfg.Servers = make(map[string]*spec.Server, len(r.servers))
	lives := make(map[string]*status.Live, len(r.servers))
	for name, s := range r.servers {
		if s.entry != nil && name != pool.Builtin {
			cfg.Servers[name], lives[name] = s.entry, s.live()
		}
	}
	local, _, _ := r.Pool.View(policy.Caller{Owner: true}) // Only a caller that names an agent can be refused.
	remote, _, _ := r.Pool.View(policy.Caller{Owner: true, Network: true})
	r.mu.Unlock()

	report := status.Describe(&cfg, r.Resolver.Store())
	report.Running = true
	for i := range report.Servers {
		name := report.Servers[i].Name
		report.Servers[i].Live = lives[name]
		countTools(lives[name], local.Inventory(name), remote)
	}
	return report
}

func (s *server) live() *status.Live {
	live := &status.Live{
		Generation: s.generation, ObservedGeneration: s.observedGeneration, Restarts: s.restarts, Resolving: s.resolving,
		Conditions: slices.Clone(s.conditions), HiddenTools: []status.HiddenTool{},
	}
	if dropped := droppedEnv(s.entry); len(dropped) > 0 {
		live.Notices = append(live.Notices, "env keys were dropped, since they change what code a program loads: "+strings.Join(dropped, ", "))
	}
	oversized := s.r.Pool.Usage(s.name).Oversized
	if s.conn != nil {
		live.PID, oversized = s.conn.PID(), s.conn.Oversized()
	}
	if oversized != "" {
		live.Notices = append(live.Notices, oversized)
	}
	if s.serving != nil {
		catalog := s.serving.catalog
		live.ProtocolVersion = catalog.ProtocolVersion
		for _, method := range slices.Sorted(maps.Keys(catalog.Gaps)) {
			live.Notices = append(live.Notices, fmt.Sprintf("%s broke off (%s); to list again, run openclaw mcp reload", method, catalog.Gaps[method]))
		}
	}
	return live
}

func countTools(live *status.Live, items []pool.Item, remote *pool.View) {
	for _, item := range items {
		if item.Hidden != "" {
			if !item.Utility || !item.Filtered {
				live.HiddenTools = append(live.HiddenTools, status.HiddenTool{Name: item.OwnName, Reason: item.Hidden})
			}
			continue
		}
		if live.CatalogBytes += len(item.Definition); !item.Utility {
			live.Tools++
		}
		if item.Shortened {
			live.Notices = append(live.Notices, fmt.Sprintf("%.100q is offered as %s, since a name holds at most %d characters", item.OwnName, item.Name, pool.MaxName))
		}
		if !remote.Allows(item.Name) {
			live.Notices = append(live.Notices, fmt.Sprintf("%s is denied over HTTP; see openclaw mcp call --explain %[1]s", item.Name))
		}
	}
}

// Has reports whether a server is in the config, enabled or not.
func (r *Reconciler) Has(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.servers[name]
	return s != nil && s.entry != nil && name != pool.Builtin
}

// AwaitCatalog returns what a server offers, unfiltered, once its latest entry has started or failed to.
func (r *Reconciler) AwaitCatalog(ctx context.Context, name string) (*upstream.Catalog, error) {
	for {
		changed := r.Changed()
		if catalog, err := r.catalog(name); catalog != nil || err != nil {
			return catalog, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (r *Reconciler) catalog(name string) (*upstream.Catalog, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.servers[name]
	switch {
	case s == nil || s.entry == nil:
		return nil, fmt.Errorf("no server is named %q", name)
	case s.conditions.True(conditions.UpToDate):
		return s.serving.catalog, nil
	case s.entry.Runnable() && len(s.entry.Problems) == 0 && s.failure() == nil:
		return nil, nil // It is still starting.
	}
	return nil, fmt.Errorf("server %q is not serving its entry: %s", name, s.conditions.Find(conditions.UpToDate).Message)
}
