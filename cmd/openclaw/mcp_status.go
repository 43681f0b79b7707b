package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

func (a *app) mcpStatusCommand() *cobra.Command {
	var verbose, watch bool
	cmd := a.withOutput(&cobra.Command{
		Use: "status", Short: "Show each server's state, without connecting to any", Args: takes(0, 0),
		Example: "  openclaw mcp status\n  openclaw mcp status --verbose\n  openclaw mcp status --watch\n  openclaw mcp status -o yaml",
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := a.report(cmd.Context())
			if err != nil {
				return err
			}
			if watch {
				return a.watchStatus(cmd.Context(), verbose)
			}
			return render(a, report, func() { a.printStatus(report, verbose) })
		},
	})
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "add each server's launch, timeouts, filter, conditions and hidden tools")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "print again after each change, across restarts of the controller")
	return cmd
}

// watchStatus prints each status that differs from the last, until it is interrupted.
func (a *app) watchStatus(ctx context.Context, verbose bool) (err error) {
	var last []byte
	show := func(report status.Report) bool {
		for _, server := range report.Servers {
			if server.Live != nil {
				server.Resolving = false // It comes and goes with every reload, and changes nothing by itself.
			}
		}
		if now := wire.Encode(report); !bytes.Equal(now, last) {
			last = now
			if _, err = io.WriteString(a.stdout, a.statusSeparator()); err == nil {
				err = render(a, report, func() { a.printStatus(report, verbose) })
			}
		}
		return err == nil
	}
	// While a controller restarts, the watch stays with its sources, which the flags need not name.
	var watched load.Sources
	find := func(ctx context.Context) (*control.Client, error) {
		sources, client, err := a.locate(ctx)
		if client != nil || watched.Config == "" {
			watched = sources
		}
		if err == nil && client == nil {
			err = control.ErrNotRunning
		}
		return client, err
	}
	control.Follow(ctx, find, show, func(why error) bool {
		// A controller that is stopping, or a file in mid-edit, gives no report. The next look will.
		if !errors.Is(why, control.ErrNotRunning) {
			return true
		}
		report, unavailable := a.describe(watched)
		return unavailable != nil || show(report)
	})
	return err
}

// statusSeparator returns what goes before each report of a watch.
func (a *app) statusSeparator() string {
	switch {
	case a.output == asJSON:
		return ""
	case a.output == asYAML:
		return "---\n"
	case isTerminal(a.stdout):
		return "\x1b[H\x1b[2J" + time.Now().Format("As of "+time.TimeOnly+"\n")
	}
	return time.Now().Format("--- " + time.RFC3339 + "\n")
}

// report returns the running controller's status, or else what the config says.
func (a *app) report(ctx context.Context) (status.Report, error) {
	sources, client, err := a.locate(ctx)
	if err != nil {
		return status.Report{}, err
	} else if client != nil {
		return client.Status(ctx)
	}
	return a.describe(sources)
}

// describe returns what the config says, as the status of no controller.
func (a *app) describe(sources load.Sources) (status.Report, error) {
	cfg, err := a.loadParts(sources, spec.ServersPart)
	if err != nil {
		return status.Report{}, err
	}
	return status.Describe(cfg, upstream.Resolver(sources.StateDir).Store()), nil
}

func (a *app) printStatus(report status.Report, verbose bool) {
	var out strings.Builder
	if report.Running {
		fmt.Fprintf(&out, "Config: %s (hash %.12s)\n", report.Path, report.ConfigHash)
	} else {
		fmt.Fprintf(&out, "Config: %s\nNo controller is running for it, so no server is connected; start one with openclaw gateway run.\n", report.Path)
	}
	for _, condition := range report.Conditions {
		if !report.Conditions.True(condition.Type) {
			fmt.Fprintf(&out, "%s %s\n", paint(a.stdout, red, string(condition.Type)+"=False:"), indented(condition.Message))
		}
	}
	if len(report.Servers) == 0 {
		out.WriteString("\nNo servers are configured; add one with openclaw mcp add.\n")
	} else {
		a.printTable(&out, report)
	}
	for _, server := range report.Servers {
		details := troubles(server)
		if verbose {
			details = particulars(server)
		}
		if len(details) > 0 {
			fmt.Fprintf(&out, "\n%s:\n", printable(server.Name))
		}
		for _, detail := range details {
			fmt.Fprintf(&out, "  %s\n", indented(detail))
		}
	}
	_, _ = io.WriteString(a.stdout, out.String())
}

func (a *app) printTable(out io.Writer, report status.Report) {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	defer table.Flush()
	if !report.Running {
		fmt.Fprintln(table, "\nNAME\tTRANSPORT\tSTATE\tLAUNCH")
		for _, s := range report.Servers {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", printable(s.Name), orDash(string(s.Transport)), entryState(s.Enabled, s.OK), orDash(printable(s.Launch)))
		}
		return
	}
	// Colour codes would count as width, so only the last column has them.
	fmt.Fprintln(table, "\nNAME\tTRANSPORT\tREADY\tUP-TO-DATE\tTOOLS\tRESTARTS\tAGE\tREASON")
	for _, s := range report.Servers {
		ready, upToDate := s.Conditions.Find(conditions.Ready), s.Conditions.Find(conditions.UpToDate)
		reason, tint := ready.Reason, red
		switch {
		case !s.Enabled:
			tint = yellow
		case !s.Conditions.True(conditions.Ready):
		case s.Conditions.True(conditions.UpToDate):
			tint = green
		default:
			reason, tint = upToDate.Reason, yellow
		}
		tools := strconv.Itoa(s.Tools)
		if len(s.HiddenTools) > 0 {
			tools += "/" + strconv.Itoa(s.Tools+len(s.HiddenTools))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\t%s\t%s\n", printable(s.Name), orDash(string(s.Transport)), ready.Status, upToDate.Status,
			tools, s.Restarts, duration.HumanDuration(time.Since(ready.LastTransitionTime)), paint(a.stdout, tint, string(reason)))
	}
}

// troubles says, once each, what is wrong with a server.
func troubles(s status.Server) []string {
	if s.Live == nil {
		if s.Enabled && len(s.Problems) > 0 {
			return []string{spec.Describe(s.Problems)}
		}
		return nil
	}
	var lines []string
	said := map[string]bool{}
	for _, c := range s.Conditions {
		calm := !s.Enabled || c.Reason == conditions.Idle || c.Reason == conditions.Starting
		if !s.Conditions.True(c.Type) && !calm && !said[c.Message] {
			lines, said[c.Message] = append(lines, string(c.Type)+"=False: "+c.Message), true
		}
	}
	if len(s.HiddenTools) > 0 {
		lines = append(lines, fmt.Sprintf("hidden tools: %d; see why with openclaw mcp status --verbose", len(s.HiddenTools)))
	}
	return append(lines, s.Notices...)
}

func particulars(s status.Server) []string {
	lines := []string{
		"launch: " + orDash(s.Launch), "defined at: " + orDash(s.Source),
		fmt.Sprintf("timeouts: request %s, connection %s", time.Duration(s.RequestTimeoutMs)*time.Millisecond, time.Duration(s.ConnectionTimeoutMs)*time.Millisecond),
		fmt.Sprintf("parallel calls hint: %t", s.SupportsParallelToolCalls),
	}
	if filter := s.ToolFilter; filter != nil {
		lines = append(lines, fmt.Sprintf("filter: include %s; exclude %s", orDash(strings.Join(filter.Include, ", ")), orDash(strings.Join(filter.Exclude, ", "))))
	}
	if s.AuthStatus != nil {
		lines = append(lines, "auth: oauth, "+s.AuthStatus.State)
	}
	if s.Live == nil {
		return append(lines, troubles(s)...)
	}
	if s.ProtocolVersion != "" {
		// About four bytes of JSON make one token.
		lines = append(lines, fmt.Sprintf("catalog: %d tools, %d bytes (about %d tokens), MCP %s", s.Tools, s.CatalogBytes, s.CatalogBytes/4, s.ProtocolVersion))
	}
	if s.PID != 0 {
		lines = append(lines, "pid: "+strconv.Itoa(s.PID))
	}
	for _, c := range s.Conditions {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s=%s (%s): %s", c.Type, c.Status, c.Reason, c.Message), ": "))
	}
	for _, hidden := range s.HiddenTools {
		lines = append(lines, fmt.Sprintf("hidden: %s: %s", hidden.Name, hidden.Reason))
	}
	return append(lines, s.Notices...)
}
