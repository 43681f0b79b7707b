// Package daemon assembles the controllers into the running product. A Go program embeds the controller through it.
package daemon

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/bridge/tools"
	"github.com/openclaw-go/openclaw-mcp/controller"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/builtin"
	"github.com/openclaw-go/openclaw-mcp/controller/conversations"
	"github.com/openclaw-go/openclaw-mcp/controller/invoke"
	"github.com/openclaw-go/openclaw-mcp/controller/observe/audit"
	"github.com/openclaw-go/openclaw-mcp/controller/observe/metrics"
	"github.com/openclaw-go/openclaw-mcp/controller/socket"
	"github.com/openclaw-go/openclaw-mcp/controller/source/file"
	"github.com/openclaw-go/openclaw-mcp/reconcile/servers"
	"github.com/openclaw-go/openclaw-mcp/runtime/hooks"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// DefaultShutdownTimeout is how long a shutdown waits for the calls in flight.
const DefaultShutdownTimeout = 25 * time.Second

// Options configure a Daemon. Only Sources is required.
type Options struct {
	Sources load.Sources
	Log     logr.Logger
	Version string

	// ConfigRequired refuses to start without the main file, or a last good form of it.
	ConfigRequired bool

	// Network is nil for a private controller, which takes no lock, port or socket, and is reached only through its methods.
	Network *Network
	// Only, if set, chooses the entries to run.
	Only func(server string) bool
	// InProcess holds servers that run in this process, by name.
	InProcess map[string]*mcp.Server
	// Hooks run around every tool call.
	Hooks []pool.Hook
	// AuditLog is the file that gets a line for each call, or "-" for stdout.
	AuditLog string

	// ShutdownDelay is how long a reachable controller serves on after /readyz has turned false, for a load balancer to notice.
	ShutdownDelay time.Duration
	// ShutdownTimeout is zero for DefaultShutdownTimeout.
	ShutdownTimeout time.Duration
	// HealthInterval and HealthTimeout govern the checks of each connection. They are zero for the defaults.
	HealthInterval, HealthTimeout time.Duration
}

// Daemon is a controller that is ready to start.
type Daemon struct {
	Options
	dir        statedir.Dir
	manager    *controller.Manager
	supervisor *process.Supervisor
	pool       *pool.Pool
	servers    *servers.Reconciler
	watcher    *file.Watcher
	bridge     *tools.Bridge
	invoke     *invoke.Controller
	api        *socket.API
	metrics    *metrics.Metrics
	audit      *audit.Log
	pipe       *controller.PipeListener
	health     health
	// gate and conversations are nil in a private controller.
	gate          *auth.Gate
	conversations *conversations.Service
	console       console
	url           string
	// listener is the gateway section as of the start, or of the last warning that it needs a restart.
	listener spec.Gateway

	ready     atomic.Bool
	departure departure
	systemd   notifier
	overdue   context.CancelFunc
	// cleanup undoes what New has opened, last first.
	cleanup []func()
}

// ConfigError is a config that the controller cannot start with.
type ConfigError []spec.Problem

func (e ConfigError) Error() string { return spec.Describe(e) }

// New reads the config and opens the listeners. The caller must then call Start, which releases them.
func New(ctx context.Context, options Options) (_ *Daemon, err error) {
	options.Version, options.ShutdownTimeout = cmp.Or(options.Version, "dev"), cmp.Or(options.ShutdownTimeout, DefaultShutdownTimeout)
	d := &Daemon{Options: options, dir: statedir.In(options.Sources.StateDir), manager: controller.NewManager(options.Log), metrics: metrics.New()}
	d.health.private = d.Network == nil
	defer func() {
		if err != nil {
			d.release()
		}
	}()
	if d.Network != nil {
		if err := d.claim(ctx); err != nil {
			return nil, err
		}
	}
	d.watcher = file.New(file.Options{Sources: d.Sources, Files: d.files, Apply: d.apply, Saved: d.saved(lastGood), Log: d.Log})
	first := d.watcher.First()
	needs := spec.ServersPart | spec.PolicyPart
	if d.Network != nil {
		needs |= spec.GatewayPart
	}
	if first.Config.Unusable&needs != 0 {
		return nil, ConfigError(first.Config.ProblemsOf(needs))
	}
	if missing := slices.IndexFunc(first.Config.Warnings, func(p spec.Problem) bool { return p.Kind == spec.MissingFile }); missing >= 0 && d.ConfigRequired {
		return nil, ConfigError{first.Config.Warnings[missing]}
	}
	if err := d.assemble(); err != nil {
		return nil, err
	}
	d.health.observe(first.Config, nil, d.Log)
	d.servers.Apply(first)

	// They stop in the opposite order: calls drain before servers stop, and the listeners answer probes to the last.
	if d.Network != nil {
		if err := d.listen(ctx, first.Config); err != nil {
			return nil, err
		}
	}
	d.pipe = controller.NewPipeListener()
	d.manager.Add("in-process API", controller.Serve(d.pipe, d.api.Handler(), d.Log))
	if d.audit != nil {
		d.manager.Add("audit log", d.audit)
	}
	d.manager.Add("servers", d.servers)
	d.manager.Add("watcher", d.watcher)
	if d.conversations != nil {
		d.manager.Add("conversations", d.conversations)
		d.manager.Add("ui", d.console.ui)
	}
	d.manager.Add("invoke", d.invoke)
	d.manager.Add("bridge", d.bridge)
	if d.conversations != nil {
		// A call that waits for a person would hold up the drain.
		d.manager.Add("approvals", d.conversations.Approvals())
	}
	d.manager.Add("readiness", controller.Func(d.readiness))
	return d, nil
}

func (d *Daemon) assemble() error {
	d.supervisor = process.NewSupervisor(d.dir, d.Log)
	queue := servers.NewQueue()
	d.cleanup = append(d.cleanup, d.supervisor.Close, queue.ShutDown)
	calls := pool.Options{Hooks: d.Hooks, RunHooks: hooks.Runner(d.Log, d.supervisor), Recorders: []pool.Recorder{d.metrics}, Wake: queue.Add}
	if d.AuditLog != "" {
		var err error
		if d.audit, err = audit.Open(d.AuditLog, d.Log); err != nil {
			return fmt.Errorf("--audit-log: %w", err)
		}
		calls.Recorders = append(calls.Recorders, d.audit)
	}
	if d.conversations != nil {
		calls.Approver = d.conversations.Approvals()
		calls.Recorders = append(calls.Recorders, &d.console.traffic)
	}
	d.pool = pool.New(calls)

	inProcess := map[string]*mcp.Server{pool.Builtin: builtin.New(d.Version, d.pool, d.Report)}
	if d.conversations != nil {
		d.conversations.AddTools(inProcess[pool.Builtin])
	}
	maps.Copy(inProcess, d.InProcess)
	d.servers = servers.New(servers.Options{
		Pool: d.pool, Queue: queue, Resolver: upstream.Resolver(d.Sources.StateDir), InProcess: inProcess, Only: d.Only,
		Dialer:   &upstream.Dialer{Supervisor: d.supervisor, Version: d.Version, HealthInterval: d.HealthInterval, HealthTimeout: d.HealthTimeout},
		Observer: d.metrics, Saved: d.saved(catalogs), Log: d.Log,
	})

	var overdue context.Context
	overdue, d.overdue = context.WithCancel(context.Background())
	d.cleanup = append(d.cleanup, d.overdue)
	d.bridge = tools.New(tools.Options{Pool: d.pool, Version: d.Version, Overdue: overdue})
	d.invoke = invoke.New(overdue, d.pool, d.gate)
	d.api = &socket.API{
		Info: func() control.Info {
			return control.Info{PID: os.Getpid(), Version: d.Version, Sources: d.Sources, URL: d.url}
		},
		Report: d.Report, Servers: d.servers, Watcher: d.watcher, Pool: d.pool, Invoke: d.invoke, Bridge: d.bridge, Gate: d.gate,
	}
	if d.conversations != nil {
		d.assembleConsole(overdue)
	}
	return nil
}

// Start runs the controller until ctx ends. It returns once the calls have drained and every child is gone.
func (d *Daemon) Start(ctx context.Context) error {
	defer d.release()
	// What a dead controller left may hold a lock that its successor needs.
	if left := process.Sweep(d.dir); left > 0 {
		d.Log.Info("ended the servers that an earlier controller left", "count", left)
	}
	return d.manager.Start(ctx)
}

func (d *Daemon) release() {
	for _, undo := range slices.Backward(d.cleanup) {
		undo()
	}
}

// Ready reports what /readyz does.
func (d *Daemon) Ready() bool { return d.ready.Load() }

// readiness turns /readyz true once the first reconcile has settled, and is the first to hear of a shutdown.
func (d *Daemon) readiness(ctx context.Context) error {
	d.pool.AwaitSettled(ctx)
	if ctx.Err() == nil {
		d.ready.Store(true)
		d.systemd.ready()
		d.Log.Info("ready")
	}
	<-ctx.Done()
	d.ready.Store(false)
	d.systemd.stopping()
	d.Log.Info("shutting down")
	d.departure.wait()
	timer := time.AfterFunc(d.ShutdownTimeout, d.overdue)
	d.cleanup = append(d.cleanup, func() { timer.Stop() })
	return nil
}

// files returns the files that a config refers to.
func (d *Daemon) files(cfg *spec.Config) []string {
	var files []string
	for _, server := range cfg.Servers {
		if server.Runnable() {
			files = append(files, upstream.Resolver(d.Sources.StateDir).Files(cfg, server)...)
		}
	}
	if d.Network != nil {
		files = slices.Concat(files, d.gate.Files(cfg), d.conversations.Files(cfg))
	}
	return files
}

func (d *Daemon) apply(ctx context.Context, reading servers.Desired) {
	d.servers.Apply(reading)
	var err error
	if d.Network != nil {
		if err = d.applyNetwork(ctx, reading.Config); reading.Reload {
			d.saved(theFolder)(d.dir.Probe())
		}
	}
	d.health.observe(reading.Config, err, d.Log)
	d.servers.Announce()
}

// Client returns a client of this controller that needs no socket.
func (d *Daemon) Client() *control.Client { return control.Over(d.pipe.Dial) }

// ServeLines serves one local agent that speaks MCP as over stdio, until its input or ctx ends.
func (d *Daemon) ServeLines(ctx context.Context, in io.Reader, out io.Writer, wanted control.Attachment) error {
	access, err := d.api.Access(wanted)
	if err == nil {
		d.bridge.ServeLines(ctx, in, out, access)
	}
	return err
}

// Reload does what SIGHUP asks: it reopens the audit log, reads the config again and retries whatever had been given up.
func (d *Daemon) Reload(ctx context.Context) (control.Reloaded, error) {
	d.systemd.reloading()
	defer d.systemd.reloaded()
	if d.audit != nil {
		if err := d.audit.Reopen(); err != nil {
			d.Log.Error(err, "cannot reopen the audit log")
		}
	}
	return d.api.Reload(ctx)
}
