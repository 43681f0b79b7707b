package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/bridge/proxy"
	"github.com/openclaw-go/openclaw-mcp/controller/daemon"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// infoTimeout bounds the wait for a controller that holds the socket and does not answer.
const infoTimeout = 5 * time.Second

var errNoAnswer = errors.New("the running controller does not answer; it may be stopped or still starting")

// locate returns the sources that a command works on, and a client of the controller that reads them.
// The client is nil if no such controller is running. A command that names no source uses those of the running one.
func (a *app) locate(ctx context.Context) (load.Sources, *control.Client, error) {
	sources, err := load.Locate(a.flags)
	if err != nil {
		return sources, nil, err
	}
	return a.findController(ctx, sources)
}

// findController is locate for sources that are already known.
func (a *app) findController(ctx context.Context, sources load.Sources) (load.Sources, *control.Client, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, infoTimeout, errNoAnswer)
	defer cancel()
	client := control.New(statedir.In(sources.StateDir))
	info, err := client.Info(ctx)
	switch {
	case errors.Is(err, control.ErrNotRunning):
		return sources, nil, nil
	case err != nil:
		return sources, nil, err
	case a.sourcesMatch(sources, info.Sources):
		return info.Sources, client, nil
	}
	return sources, nil, nil
}

// sourcesMatch reports whether each kind of source that the user named is the same as the controller's.
func (a *app) sourcesMatch(ours, controllers load.Sources) bool {
	if a.configIsNamed() && ours.Config != controllers.Config {
		return false
	}
	unnamedOrEqual := func(named, read []string) bool { return len(named) == 0 || slices.Equal(named, read) }
	return unnamedOrEqual(ours.MCPConfigs, controllers.MCPConfigs) &&
		unnamedOrEqual(ours.Manifests, controllers.Manifests) &&
		unnamedOrEqual(ours.PluginDirs, controllers.PluginDirs)
}

// runningController returns a client of the running controller, or control.ErrNotRunning.
func (a *app) runningController(ctx context.Context) (*control.Client, error) {
	_, client, err := a.locate(ctx)
	if err != nil {
		return nil, err
	}
	if client == nil {
		return nil, control.ErrNotRunning
	}
	return client, nil
}

// controllerOf is like runningController, but also fails if the controller does not know the server.
func (a *app) controllerOf(ctx context.Context, server string) (*control.Client, error) {
	client, err := a.runningController(ctx)
	if err != nil {
		return nil, err
	}
	report, err := client.Status(ctx)
	if err != nil {
		return nil, err
	}
	if report.Find(server) == nil {
		return nil, &spec.UnknownServerError{Name: server, Known: report.Names()}
	}
	return client, nil
}

// withController calls use with a client of the running controller.
// If there is none, it runs a private one meanwhile, which starts only the servers that are needed.
func (a *app) withController(
	ctx context.Context, needed func(server string) bool, use func(*control.Client) error,
) error {
	sources, client, err := a.locate(ctx)
	if err != nil {
		return err
	}
	if client != nil {
		return use(client)
	}
	options := daemon.Options{
		Sources: sources,
		Only:    needed,
		Log:     logr.Discard(),
	}
	return runPrivate(ctx, options, func(private *daemon.Daemon) error { return use(private.Client()) })
}

// runPrivate runs a private controller until use returns, even if ctx ends sooner.
func runPrivate(ctx context.Context, options daemon.Options, use func(*daemon.Daemon) error) error {
	options.Version = version()
	if err := proxy.MarkOfSources(options.Sources).ExportToChildren(); err != nil {
		return err
	}
	private, err := daemon.New(ctx, options)
	if err != nil {
		return err
	}
	runCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- private.Start(runCtx) }()
	err = use(private)
	stop()
	return errors.Join(err, <-stopped)
}
