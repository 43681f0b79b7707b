package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/openclaw-go/openclaw-mcp/bridge/proxy"
	"github.com/openclaw-go/openclaw-mcp/controller/conversations"
	"github.com/openclaw-go/openclaw-mcp/controller/daemon"
	"github.com/openclaw-go/openclaw-mcp/controller/ui"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

func (a *app) gatewayRunCommand() *cobra.Command {
	var (
		options = daemon.Options{Version: version(), Network: &daemon.Network{NotifySocket: os.Getenv("NOTIFY_SOCKET")}}
		port    uint16
		logs    logFlags
	)
	flags := pflag.NewFlagSet("controller", pflag.ContinueOnError)
	flags.StringVar(&options.Network.Bind, "bind", "", "loopback, lan, tailnet, auto, custom or an `address`; default: gateway.bind")
	flags.StringVar(&options.Network.MetricsAddr, "metrics-addr", "", "also serve /metrics and the probes, without auth, on this `host:port`")
	flags.StringSliceVar(&options.Network.AllowedOrigins, "allowed-origin", nil, "admit a reverse proxy's `origin` and its host; repeatable")
	flags.DurationVar(&options.Network.TranscriptRetention, "transcript-retention", conversations.DefaultRetention, "how long conversations are kept; 0 is for ever")
	flags.StringVar(&options.AuditLog, "audit-log", "", "append a JSON line for each call to this `file`, or - for stdout")
	flags.DurationVar(&options.ShutdownDelay, "shutdown-delay", 0, "serve on for so long after /readyz turns false")
	flags.DurationVar(&options.ShutdownTimeout, "shutdown-timeout", daemon.DefaultShutdownTimeout, "how long a shutdown waits for calls in flight")
	flags.DurationVar(&options.HealthInterval, "health-interval", 0, "how often a quiet server is checked; default: 15s")
	flags.DurationVar(&options.HealthTimeout, "health-timeout", 0, "how long a check waits; default: 10s")
	logs.addTo(flags, "info")

	cmd := &cobra.Command{
		Use: "run", Short: "Run the controller in the foreground", Args: takes(0, 0),
		Long: "Run the controller in the foreground. It keeps the servers of the config running, follows edits,\n" +
			"and serves their tools. SIGHUP reloads; SIGTERM finishes the calls in flight and stops every server.",
		Example: "  openclaw gateway run\n  openclaw gateway run --config openclaw.yaml --port 18800 --log-format json",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err = errors.Join(applyVariables(flags), checkDurations(flags)); err != nil {
				return err
			}
			if cmd.Flags().Changed("port") {
				options.Network.Port = new(int(port))
			}
			if options.Sources, err = load.Locate(a.flags); err != nil {
				return err
			}
			options.Log, options.ConfigRequired = logs.logger(a.stderr), a.flags.Config != ""
			return a.runGateway(cmd.Context(), options)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "port to serve on, or 0 for a free one; default: $OPENCLAW_GATEWAY_PORT, gateway.port or 18789")
	cmd.Flags().AddFlagSet(withVariables(flags))
	return cmd
}

func (a *app) runGateway(ctx context.Context, options daemon.Options) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	// A reader of our logs that goes away must not take the servers with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	controller, err := daemon.New(ctx, options)
	if err != nil {
		return err
	}
	if err := errors.Join(proxy.MarkOfSources(options.Sources).ExportToChildren(), proxy.MarkOfURL(controller.URL()).ExportToChildren()); err != nil {
		return err
	}
	go func() {
		for range hangups {
			if done, err := controller.Reload(ctx); err == nil {
				options.Log.Info("reloaded", "changes", len(done.Changes), "problems", len(done.Problems))
			} else if !errors.Is(err, context.Canceled) {
				options.Log.Error(err, "cannot reload")
			}
		}
	}()
	go controller.PaceHeap(ctx)
	a.greet(controller)
	return controller.Start(ctx)
}

func (a *app) greet(controller *daemon.Daemon) {
	out := a.stdout
	if controller.AuditLog == "-" {
		out = a.stderr
	}
	fmt.Fprintln(out, "Listening on", controller.URL())
	fmt.Fprintln(out, "The Control UI is at", controller.URL()+ui.Page)
	if file := controller.TokenFile(); file != "" {
		fmt.Fprintf(out, "The bearer token is in %s. Try:\n\n  curl -sS %s/tools/invoke -H \"Authorization: Bearer $(cat %s)\" -d '{\"tool\":\"mcp_status\"}'\n\n",
			file, controller.URL(), spec.ShellQuote(file))
	}
}
