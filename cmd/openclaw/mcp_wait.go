package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// waitTimeout is the value of --timeout.
type waitTimeout time.Duration

const defaultWaitTimeout = waitTimeout(time.Minute)

func (t *waitTimeout) String() string { return time.Duration(*t).String() }
func (t *waitTimeout) Type() string   { return "duration" }

func (t *waitTimeout) Set(value string) error {
	duration, err := time.ParseDuration(value)
	if err != nil || duration <= 0 {
		return errors.New("give a duration above zero, with its unit, such as 30s or 2m")
	}
	*t = waitTimeout(duration)
	return nil
}

func (t *waitTimeout) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, time.Duration(*t), fmt.Errorf("not ready after %s", t))
}

// waited is the outcome of a wait.
type waited struct {
	OK         bool           `json:"ok"`
	ConfigHash string         `json:"configHash"`
	Unmet      []status.Unmet `json:"unmet"`
}

func (a *app) mcpWaitCommand() *cobra.Command {
	timeout := defaultWaitTimeout
	cmd := a.withOutput(&cobra.Command{
		Use: "wait [name]", Short: "Wait until the config, as it is now, is being served", Args: takes(0, 1),
		Long: "Wait until one server, or every enabled one, is Ready and UpToDate for the files as they are now, and for the\n" +
			"controller to run if it does not yet. At the timeout it exits 1 with the conditions that are still false.",
		Example: "  openclaw mcp wait\n  openclaw mcp wait memory --timeout 3m",
		RunE: func(cmd *cobra.Command, args []string) error {
			// No wait would mend these flags.
			if _, err := load.Locate(a.flags); err != nil {
				return err
			}
			ctx, cancel := timeout.bound(cmd.Context())
			defer cancel()
			name := strings.Join(args, "")
			outcome, err := a.await(ctx, name)
			if err == nil {
				err = render(a, outcome, func() {})
			}
			if err != nil {
				return err
			}
			return a.concludeWait(ctx, name, outcome)
		},
	})
	cmd.Flags().Var(&timeout, "timeout", "how long to wait")
	return cmd
}

func (a *app) await(ctx context.Context, name string) (waited, error) {
	last, err := control.AwaitReady(ctx, a.running, name)
	_, unknown := errors.AsType[*spec.UnknownServerError](err)
	if err != nil && !unknown && ctx.Err() != nil {
		err = fmt.Errorf("%w: %w", context.Cause(ctx), err)
	}
	return waited{len(last.Unmet) == 0, last.Report.ConfigHash, last.Unmet}, err
}

// concludeWait tells a person how a wait ended, and fails unless it ended well.
func (a *app) concludeWait(ctx context.Context, name string, outcome waited) error {
	if outcome.OK {
		if name == "" {
			name = "Every enabled server"
		}
		if a.output == "" {
			fmt.Fprintf(a.stdout, "%s is ready and up to date (hash %.12s).\n", printable(name), outcome.ConfigHash)
		}
		return nil
	}
	fmt.Fprintf(a.stderr, "%s %v:\n", paint(a.stderr, red, "error:"), context.Cause(ctx))
	said := map[string]bool{}
	for _, unmet := range outcome.Unmet {
		line := fmt.Sprintf("%s=False (%s)", unmet.Type, unmet.Reason)
		if unmet.Server != "" {
			line = unmet.Server + ": " + line
		}
		if about := unmet.Server + unmet.Message; !said[about] {
			line, said[about] = line+": "+unmet.Message, true
		}
		fmt.Fprintf(a.stderr, "  %s\n", indented(line))
	}
	return exitCode(1)
}
