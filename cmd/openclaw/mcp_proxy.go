package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/bridge/proxy"
	"github.com/openclaw-go/openclaw-mcp/controller/daemon"
)

func (a *app) mcpProxyCommand() *cobra.Command {
	var (
		wanted         control.Attachment
		url, tokenFile string
		logs           logFlags
	)
	cmd := &cobra.Command{
		Use: "proxy [name]", Short: "Serve every server's tools, or one server, to an agent over stdio", Args: takes(0, 1),
		Long: "Serve every server's tools as server__tool, or one server under its own names, to an agent over stdio.\n" +
			"It uses the running controller and outlives its restarts. With none running, it runs the servers itself.",
		Example: "  claude mcp add openclaw -- openclaw mcp proxy\n  openclaw mcp proxy memory --agent reviewer\n" +
			"  openclaw mcp proxy --url https://tools.example.com --token-file ~/.openclaw/team.token",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				if wanted.Server = args[0]; wanted.Server == "" {
					return errors.New("the server's name is empty; leave it out to serve every server")
				}
			}
			// An agent that goes away ends the session in good order.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			defer a.pollStdin()()
			relay := proxy.Options{In: a.stdin, Out: a.stdout, Log: logs.logger(a.stderr)}
			switch remote := cmd.Flags().Changed("url"); {
			case !remote && tokenFile != "":
				return errors.New("--token-file needs --url; the local controller takes no token")
			case !remote:
				return a.proxyLocally(cmd.Context(), relay, wanted)
			}
			if relay.Controller, err = proxy.Remote(url, tokenFile, wanted); err != nil {
				return err
			}
			if err := proxy.MarkOfURL(url).Check(); err != nil {
				return err
			}
			return proxy.Run(cmd.Context(), relay)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&wanted.Agent, "agent", "", "apply the policy of the agent with this `id`")
	flags.BoolVar(&wanted.Search, "search", false, "offer a tool search and a generic call in place of the tools")
	flags.StringVar(&url, "url", "", "use the controller at this `address`; with http:// the token travels in clear")
	flags.StringVar(&tokenFile, "token-file", "", "`file` that holds the bearer token for --url")
	logs.addTo(flags, "info")
	return cmd
}

// pollStdin has an agent's pipe read by the poller, which answers sooner than a thread that blocks on it.
// Others may share the pipe after us, so the returned function undoes that.
func (a *app) pollStdin() (restore func()) {
	in, err := a.stdin.Stat()
	out, _ := a.stdout.Stat()
	// kqueue misses the end of a named pipe.
	if err != nil || runtime.GOOS != "linux" || in.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 || os.SameFile(in, out) {
		return func() {}
	}
	original := a.stdin
	if flags, err := unix.FcntlInt(original.Fd(), unix.F_GETFL, 0); err != nil || flags&unix.O_NONBLOCK != 0 {
		return func() {} // It is polled already, and its owner wants it so.
	}
	fd, err := unix.FcntlInt(original.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	_ = unix.SetNonblock(fd, true) // If it stays blocking, it is only slower.
	a.stdin = os.NewFile(uintptr(fd), original.Name())
	return func() { _ = unix.SetNonblock(int(original.Fd()), false) }
}

func (a *app) proxyLocally(ctx context.Context, relay proxy.Options, wanted control.Attachment) error {
	sources, client, err := a.locate(ctx)
	if err != nil {
		return err
	}
	if err := proxy.MarkOfSources(sources).Check(); err != nil {
		return err
	}
	if client != nil {
		relay.Controller = proxy.Local(client, wanted)
		if err := proxy.Run(ctx, relay); !errors.Is(err, control.ErrNotRunning) {
			return err
		}
	}
	options := daemon.Options{Sources: sources, Log: relay.Log, ConfigRequired: a.flags.Config != ""}
	if wanted.Server != "" {
		options.Only = func(server string) bool { return server == wanted.Server }
	}
	return runPrivate(ctx, options, func(private *daemon.Daemon) error { return private.ServeLines(ctx, a.stdin, a.stdout, wanted) })
}
