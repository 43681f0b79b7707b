package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/bridge/proxy"
	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/controller/daemon"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// helloTimeout bounds the wait for a controller that holds the socket and does not answer.
const helloTimeout = 5 * time.Second

// locate returns the sources that a command works on, and a client of the controller that reads them, or nil.
// A command that names no source takes those of the running controller.
func (a *app) locate(ctx context.Context) (load.Sources, *control.Client, error) {
	sources, err := load.Locate(a.flags)
	if err != nil {
		return sources, nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, helloTimeout, errors.New("the running controller does not answer; it may be stopped or still starting"))
	defer cancel()
	client := control.New(statedir.In(sources.StateDir))
	info, err := client.Info(ctx)
	if errors.Is(err, control.ErrNotRunning) {
		return sources, nil, nil
	} else if err != nil {
		return sources, nil, err
	}
	agrees := func(named, read []string) bool { return len(named) == 0 || slices.Equal(named, read) }
	configNamed := a.flags.Config != "" || os.Getenv("OPENCLAW_CONFIG_PATH") != ""
	if (!configNamed || sources.Config == info.Sources.Config) && agrees(sources.MCPConfigs, info.Sources.MCPConfigs) &&
		agrees(sources.Manifests, info.Sources.Manifests) && agrees(sources.PluginDirs, info.Sources.PluginDirs) {
		return info.Sources, client, nil
	}
	return sources, nil, nil
}

// loadParts loads the sources for a command that uses some parts of them. It fails on a fault of a file or
// section that touches those, but not on one of an entry. It warns of other faults, except variables that are not set here.
func (a *app) loadParts(sources load.Sources, parts spec.Parts) (*spec.Config, error) {
	cfg := load.Load(sources)
	if faults := cfg.ProblemsOf(parts); len(faults) > 0 {
		return nil, configError(faults)
	}
	for _, problem := range cfg.Problems {
		if problem.Kind != spec.UnsetVariable {
			a.warn(problem.Error())
		}
	}
	return cfg, nil
}

// server returns an entry, or an error that suggests a near name.
func (a *app) server(cfg *spec.Config, name string) (*spec.Server, error) {
	return admin.Find(cfg, name)
}

func unknownServer(name string, names []string) error {
	return &admin.UnknownServerError{Name: name, Known: names}
}

// running returns a client of the running controller, or control.ErrNotRunning.
func (a *app) running(ctx context.Context) (*control.Client, error) {
	_, client, err := a.locate(ctx)
	if err == nil && client == nil {
		err = control.ErrNotRunning
	}
	return client, err
}

// withController calls use with the running controller or, if there is none, with a private one that runs the chosen servers meanwhile.
func (a *app) withController(ctx context.Context, only func(server string) bool, use func(*control.Client) error) error {
	sources, client, err := a.locate(ctx)
	if err != nil {
		return err
	} else if client != nil {
		return use(client)
	}
	return runPrivate(ctx, daemon.Options{Sources: sources, Only: only, Log: logr.Discard()}, func(private *daemon.Daemon) error {
		return use(private.Client())
	})
}

// runPrivate runs a private controller for as long as use takes.
func runPrivate(ctx context.Context, options daemon.Options, use func(*daemon.Daemon) error) error {
	options.Version = version()
	if err := proxy.MarkOfSources(options.Sources).ExportToChildren(); err != nil {
		return err
	}
	private, err := daemon.New(ctx, options)
	if err != nil {
		return err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- private.Start(life) }()
	err = use(private)
	stop()
	return errors.Join(err, <-stopped)
}
