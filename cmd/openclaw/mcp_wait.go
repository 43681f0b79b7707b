package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	timeout, err := time.ParseDuration(value)
	if err != nil || timeout <= 0 {
		return errors.New("give a duration above zero, with its unit, such as 30s or 2m")
	}
	*t = waitTimeout(timeout)
	return nil
}

// applyTo returns a context that ends after the timeout, with a cause that can be shown to the user.
func (t *waitTimeout) applyTo(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, time.Duration(*t), fmt.Errorf("not ready after %s", t))
}

// waitOutput is the outcome of a wait.
type waitOutput struct {
	OK         bool           `json:"ok"`
	ConfigHash string         `json:"configHash"`
	Unmet      []status.Unmet `json:"unmet"`
}

func (a *app) mcpWaitCommand() *cobra.Command {
	timeout := defaultWaitTimeout
	cmd := &cobra.Command{
		Use:   "wait [name]",
		Short: "Wait until the config, as it is now, is being served",
		Long: "Wait until one server, or every enabled one, is Ready and UpToDate for the files as they are now, " +
			"and for the\ncontroller to run if it does not yet. " +
			"At the timeout it exits 1 with the conditions that are still false.",
		Example: examples(
			"openclaw mcp wait",
			"openclaw mcp wait memory --timeout 3m",
		),
		Args: rangeArgs(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// Invalid source flags fail at once, since waiting cannot fix them.
			if _, err := load.Locate(a.flags); err != nil {
				return err
			}
			var name string
			if len(args) > 0 {
				name = args[0]
			}
			ctx, cancel := timeout.applyTo(cmd.Context())
			defer cancel()
			outcome, err := a.awaitReady(ctx, name)
			if err != nil {
				return err
			}
			if err := printDataIfAsked(a, outcome); err != nil {
				return err
			}
			return a.reportWait(ctx, name, outcome)
		},
	}
	a.addOutputFlags(cmd)
	cmd.Flags().Var(&timeout, "timeout", "how long to wait")
	return cmd
}

// awaitReady waits for the named server or, if name is empty, for every enabled one.
// If ctx ends while a controller is answering, that is not an error but an outcome with unmet conditions.
func (a *app) awaitReady(ctx context.Context, name string) (waitOutput, error) {
	last, err := control.AwaitReady(ctx, a.runningController, name)
	if err != nil {
		if _, unknown := errors.AsType[*spec.UnknownServerError](err); !unknown && ctx.Err() != nil {
			err = fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
		return waitOutput{}, err
	}
	return waitOutput{
		OK:         len(last.Unmet) == 0,
		ConfigHash: last.Report.ConfigHash,
		Unmet:      last.Unmet,
	}, nil
}

// reportWait tells a person how a wait ended, and fails if any condition is unmet.
func (a *app) reportWait(ctx context.Context, name string, outcome waitOutput) error {
	if !outcome.OK {
		a.printError(fmt.Sprintf("%v:", context.Cause(ctx)))
		a.printUnmet(outcome.Unmet)
		return exitCode(1)
	}
	if a.output == asText {
		subject := cmp.Or(name, "Every enabled server")
		fmt.Fprintf(a.stdout, "%s is ready and up to date (hash %.12s).\n", printable(subject), outcome.ConfigHash)
	}
	return nil
}

// printUnmet lists conditions on stderr. A message that several conditions of one server share appears once.
func (a *app) printUnmet(unmet []status.Unmet) {
	seen := map[string]bool{}
	for _, condition := range unmet {
		line := fmt.Sprintf("%s=False (%s)", condition.Type, condition.Reason)
		if condition.Server != "" {
			line = condition.Server + ": " + line
		}
		if key := condition.Server + condition.Message; !seen[key] {
			seen[key] = true
			line += ": " + condition.Message
		}
		fmt.Fprintf(a.stderr, "  %s\n", indented(line))
	}
}
