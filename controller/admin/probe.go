package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"

	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// MaxProbes bounds the servers that are probed at once. The others wait, and their timeouts with them.
const MaxProbes = 16

// ProbeReport is what connecting afresh showed. It has OpenClaw's shape.
type ProbeReport struct {
	GeneratedAt string `json:"generatedAt"`
	// Servers are those that connected.
	Servers map[string]*Probed `json:"servers"`
	// Tools are the pooled names that the default agent would be offered.
	Tools []string `json:"tools"`
	// Diagnostics has one item for each server that did not connect.
	Diagnostics []Diagnostic `json:"diagnostics"`
}

// Probed describes a server that connected.
type Probed struct {
	Launch string `json:"launch"`
	// Tools counts the server's own tools that are offered, and FilteredTools those that toolFilter hides.
	Tools                     int                 `json:"tools"`
	FilteredTools             int                 `json:"filteredTools,omitzero"`
	HiddenTools               []status.HiddenTool `json:"hiddenTools,omitempty"`
	RequestTimeoutMs          int64               `json:"requestTimeoutMs"`
	SupportsParallelToolCalls bool                `json:"supportsParallelToolCalls,omitzero"`
	Resources                 bool                `json:"resources,omitzero"`
	Prompts                   bool                `json:"prompts,omitzero"`
	ListChanged               ListChanged         `json:"listChanged,omitzero"`
	CodexApprovalMode         string              `json:"codexApprovalMode,omitempty"`
	ProtocolVersion           string              `json:"protocolVersion"`
	// Notices are faults that did not stop the server, such as a list that broke off.
	Notices []string `json:"notices,omitempty"`
	// Items holds every tool, hidden or not.
	Items []pool.Item `json:"-"`
}

// ListChanged says which lists a server announces changes of.
type ListChanged struct {
	Tools     bool `json:"tools"`
	Resources bool `json:"resources"`
	Prompts   bool `json:"prompts"`
}

// Diagnostic says why a server did not connect.
type Diagnostic struct {
	ServerName string `json:"serverName"`
	// SafeServerName is the server's part of its tools' names.
	SafeServerName string `json:"safeServerName"`
	LaunchSummary  string `json:"launchSummary"`
	Message        string `json:"message"`
}

// ProbeError refuses an edit whose entry did not connect.
type ProbeError struct{ Diagnostic }

func (e *ProbeError) Error() string {
	return fmt.Sprintf("nothing was saved, since server %q did not connect: %s", e.ServerName, e.Message)
}

// outcome is the end of one attempt to connect.
type outcome struct {
	catalog *upstream.Catalog
	err     error
}

// Enabled returns the names of a config's enabled entries.
func Enabled(cfg *spec.Config) []string {
	return slices.DeleteFunc(status.Sorted(cfg.Names()), func(name string) bool { return !cfg.Servers[name].Enabled })
}

// Probe connects to the named entries of cfg, lists what they offer, and disconnects.
// No process is left when it returns. A server that fails is a diagnostic, not an error.
func (r *Registry) Probe(ctx context.Context, cfg *spec.Config, names ...string) (ProbeReport, error) {
	for _, name := range names {
		if _, err := findEnabled(cfg, name); err != nil {
			return ProbeReport{}, err
		}
	}
	outcomes := r.connectAll(ctx, cfg, names)
	if ctx.Err() != nil {
		return ProbeReport{}, fmt.Errorf("the probe was cut short: %w", context.Cause(ctx))
	}
	view, err := inventory(cfg, func(name string) *upstream.Catalog { return outcomes[name].catalog })
	if err != nil {
		return ProbeReport{}, err
	}
	report := ProbeReport{GeneratedAt: time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), Servers: map[string]*Probed{}}
	for _, name := range names {
		server := cfg.Servers[name]
		if err := outcomes[name].err; err != nil {
			report.Diagnostics = append(report.Diagnostics, Diagnostic{name, pool.Prefix(name), server.Summary, err.Error()})
			continue
		}
		probed := describe(server, outcomes[name].catalog, view.Inventory(name))
		report.Servers[name], report.Tools = probed, append(report.Tools, probed.Offered()...)
	}
	slices.Sort(report.Tools)
	return report, nil
}

func findEnabled(cfg *spec.Config, name string) (*spec.Server, error) {
	server, err := Find(cfg, name)
	if err == nil && !server.Enabled {
		err = fmt.Errorf("server %q is disabled; enable it with openclaw mcp configure --enable %s", name, spec.ShellQuote(name))
	}
	return server, err
}

func (r *Registry) connectAll(ctx context.Context, cfg *spec.Config, names []string) map[string]outcome {
	supervisor := process.NewSupervisor(statedir.In(r.Sources.StateDir), logr.Discard())
	defer supervisor.Close()
	var (
		dialer   = &upstream.Dialer{Supervisor: supervisor, Version: r.Version}
		probes   errgroup.Group
		mu       sync.Mutex
		outcomes = make(map[string]outcome, len(names))
		waiting  = slices.Clone(names)
	)
	tell := func() {
		if r.Progress != nil {
			r.Progress(waiting, len(names))
		}
	}
	tell()
	probes.SetLimit(MaxProbes)
	for _, name := range names {
		probes.Go(func() error {
			catalog, err := r.connect(ctx, dialer, cfg, cfg.Servers[name])
			mu.Lock()
			defer mu.Unlock()
			outcomes[name] = outcome{catalog, err}
			waiting = slices.DeleteFunc(waiting, func(other string) bool { return other == name })
			tell()
			return nil
		})
	}
	_ = probes.Wait() // Each failure is in its outcome.
	return outcomes
}

func (r *Registry) connect(ctx context.Context, dialer *upstream.Dialer, cfg *spec.Config, server *spec.Server) (*upstream.Catalog, error) {
	if len(server.Problems) > 0 {
		return nil, errors.New(spec.Describe(server.Problems))
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	target, err := upstream.Resolver(r.Sources.StateDir).Resolve(ctx, cfg, server)
	if err != nil {
		return nil, err
	}
	conn, err := dialer.Dial(ctx, target, upstream.Options{Timeout: server.Settings.ConnectionTimeout})
	switch {
	case upstream.Refused(err) && server.Launch.OAuth == nil:
		return nil, fmt.Errorf("%w; give it a valid credential in a header or, if it uses OAuth, give --auth oauth to mcp add or mcp configure", err)
	case err != nil && server.Settings.Recreate && r.Controller != nil:
		return nil, fmt.Errorf("%w\nthe controller's own copy may hold a lock or port that this one needs; see openclaw mcp status", err)
	case err != nil:
		return nil, err
	}
	defer conn.Close()
	return conn.Catalog(), nil
}

// inventory names and restricts tools as a controller of cfg would, in a pool that takes no calls.
func inventory(cfg *spec.Config, catalogOf func(server string) *upstream.Catalog) (*pool.View, error) {
	tools := pool.New(pool.Options{})
	defer tools.Close()
	tools.SetPolicy(policy.Compile(cfg.Policy))
	for name, server := range cfg.Servers {
		if server.Enabled {
			tools.Set(name, pool.Binding{Catalog: catalogOf(name), Restrictions: []spec.Access{server.Settings.Access}, Plugin: server.Origin.Plugin})
		}
	}
	view, _, err := tools.View(policy.Caller{Owner: true})
	return view, err
}

func describe(server *spec.Server, catalog *upstream.Catalog, items []pool.Item) *Probed {
	p := &Probed{
		Launch: server.Summary, Items: items, ProtocolVersion: catalog.ProtocolVersion,
		RequestTimeoutMs: server.Settings.RequestTimeout.Milliseconds(), SupportsParallelToolCalls: server.Settings.SupportsParallelToolCalls,
		Resources: catalog.Offers("resources"), Prompts: catalog.Offers("prompts"),
		ListChanged: ListChanged{catalog.Supports("tools", "listChanged"), catalog.Supports("resources", "listChanged"), catalog.Supports("prompts", "listChanged")},
	}
	if server.Codex != nil {
		p.CodexApprovalMode = server.Codex.DefaultToolsApprovalMode
	}
	for _, item := range items {
		switch {
		case item.Utility:
		case item.Hidden == "":
			p.Tools++
		default:
			p.HiddenTools = append(p.HiddenTools, status.HiddenTool{Name: item.OwnName, Reason: item.Hidden})
			if item.Filtered {
				p.FilteredTools++
			}
		}
	}
	for _, method := range slices.Sorted(maps.Keys(catalog.Gaps)) {
		p.Notices = append(p.Notices, fmt.Sprintf("%s broke off (%s); the server must correct that", method, catalog.Gaps[method]))
	}
	return p
}

// Offered returns the pooled names of the tools that are not hidden.
func (p *Probed) Offered() (names []string) {
	for _, item := range p.Items {
		if item.Hidden == "" {
			names = append(names, item.Name)
		}
	}
	return names
}
