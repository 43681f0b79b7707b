package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/runtime/call"
	"github.com/openclaw-go/openclaw-mcp/runtime/catalog"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

func (a *app) mcpCallCommand() *cobra.Command {
	var (
		invocation control.Invocation
		explain    bool
		project    string
	)
	cmd := &cobra.Command{
		Use:   "call <tool> [json]",
		Short: "Call a tool",
		Long: "Call a tool by its pooled name, with a JSON object of arguments, or - to read that from stdin. " +
			"It prints the\nresult as JSON, and exits 1 if the tool reports an error. " +
			"With no controller running, it starts the server itself.",
		Example: examples(
			"openclaw mcp call memory__read_graph",
			`openclaw mcp call docs__search '{"query":"rollout"}'`,
			"openclaw mcp call --explain --agent ci docs__search",
		),
		Args: rangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			invocation.Tool = args[0]
			if len(args) > 1 {
				toolArgs, err := a.readArguments(args[1])
				if err != nil {
					return err
				}
				invocation.Args = toolArgs
			}
			// The built-in mcp_status reports on every server, so it needs them all.
			workspace, err := control.OwnWorkspace(project)
			if err != nil {
				return err
			}
			invocation.Workspace = workspace
			needed := func(server string) bool {
				return invocation.Tool == "mcp_status" || catalog.MayOffer(server, invocation.Tool)
			}
			return a.withController(ctx, needed, func(client *control.Client) error {
				if explain {
					return a.explainCall(ctx, client, invocation)
				}
				return a.callTool(ctx, client, invocation)
			})
		},
	}
	a.addOutputFlags(cmd)
	addProjectFlag(cmd.Flags(), &project)
	cmd.Flags().StringVar(&invocation.AgentID, "agent", "", "apply the policy of the agent with this `id`")
	cmd.Flags().StringVar(&invocation.SessionKey, "session-key", "", "apply the policy of the session with this `key`")
	cmd.Flags().BoolVar(&explain, "explain", false, "call nothing; name the layer and rule that allow or deny the tool")
	return cmd
}

// readArguments returns the JSON object in text or, if text is "-", on stdin.
func (a *app) readArguments(text string) (jsontext.Value, error) {
	data := []byte(text)
	if text == "-" {
		var err error
		data, err = io.ReadAll(io.LimitReader(a.stdin, wire.MaxMessage+1))
		if err != nil {
			return nil, err
		}
	}
	if _, err := wire.ParseObject(data); err != nil {
		return nil, fmt.Errorf(`the arguments must be a JSON object, such as '{"query":"text"}': %w`, err)
	}
	return bytes.TrimSpace(data), nil
}

func (a *app) callTool(ctx context.Context, client *control.Client, invocation control.Invocation) error {
	result, err := client.Invoke(ctx, invocation)
	if refused, ok := errors.AsType[*control.Error](err); ok && refused.Type == string(call.NotFound) {
		return fmt.Errorf("%w%s", err, missingToolHint(ctx, client, invocation))
	}
	if err != nil {
		return err
	}
	if err := printData(a, result); err != nil {
		return err
	}
	if fields, _ := wire.ParseObject(result); fields.True("isError") {
		return exitCode(1)
	}
	return nil
}

// missingToolHint returns the text to append to a "not found" error. A call never tells its caller why a tool
// is missing, but the operator may know. If the controller cannot be asked, the hint is only less specific.
func missingToolHint(ctx context.Context, client *control.Client, invocation control.Invocation) string {
	report, _ := client.Status(ctx)
	for _, server := range report.Servers {
		if catalog.MayOffer(server.Name, invocation.Tool) && !server.Conditions.True(conditions.Ready) {
			reason := server.Conditions.Find(conditions.Ready).Message
			return fmt.Sprintf(": server %q is not ready: %s", server.Name, indented(reason))
		}
	}
	tools, _ := client.Tools(ctx, "")
	var names []string
	for _, tool := range tools {
		if tool.Name == invocation.Tool {
			explanation, _ := client.Explain(ctx, invocation.Tool, callerOf(invocation))
			return ": " + describeDecision(explanation.Local)
		}
		if tool.OwnName == invocation.Tool {
			return fmt.Sprintf("; did you mean %s?", tool.Name)
		}
		names = append(names, tool.Name)
	}
	if nearest := spec.Nearest(invocation.Tool, names); nearest != "" {
		return fmt.Sprintf("; did you mean %s?", nearest)
	}
	return "; names have the form server__tool, and openclaw mcp probe lists them"
}

func callerOf(invocation control.Invocation) policy.Caller {
	return policy.Caller{
		Agent:      invocation.AgentID,
		SessionKey: invocation.SessionKey,
		Owner:      true,
	}
}

func (a *app) explainCall(ctx context.Context, client *control.Client, invocation control.Invocation) error {
	explanation, err := client.Explain(ctx, invocation.Tool, callerOf(invocation))
	if err != nil {
		return err
	}
	return render(a, explanation, func() {
		fmt.Fprintf(a.stdout, "%s, for agent %s in session %s:\n",
			explanation.Tool, explanation.Caller.Agent, printable(explanation.Caller.SessionKey))
		fmt.Fprintf(a.stdout, "  mcp call and mcp proxy: %s\n", describeDecision(explanation.Local))
		fmt.Fprintf(a.stdout, "  over HTTP:              %s\n", describeDecision(explanation.HTTP))
	})
}

func describeDecision(decision policy.Decision) string {
	verdict := "denied"
	if decision.Allowed {
		verdict = "allowed"
	}
	if decision.Layer != "" {
		verdict += " by " + decision.Layer
	}
	return printable(verdict + ": " + decision.Rule)
}
