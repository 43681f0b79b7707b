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
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

func (a *app) mcpCallCommand() *cobra.Command {
	var (
		call    control.Invocation
		explain bool
	)
	cmd := a.withOutput(&cobra.Command{
		Use: "call <tool> [json]", Short: "Call a tool", Args: takes(1, 2),
		Long: "Call a tool by its pooled name, with a JSON object of arguments, or - to read that from stdin. It prints the\n" +
			"result as JSON, and exits 1 if the tool reports an error. With no controller running, it starts the server itself.",
		Example: "  openclaw mcp call memory__read_graph\n  openclaw mcp call docs__search '{\"query\":\"rollout\"}'\n  openclaw mcp call --explain --agent ci docs__search",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if call.Tool = args[0]; len(args) > 1 {
				if call.Args, err = a.readArguments(args[1]); err != nil {
					return err
				}
			}
			mayOffer := func(server string) bool { return call.Tool == "mcp_status" || pool.MayOffer(server, call.Tool) }
			return a.withController(cmd.Context(), mayOffer, func(client *control.Client) error {
				if explain {
					return a.explainCall(cmd.Context(), client, call)
				}
				return a.callTool(cmd.Context(), client, call)
			})
		},
	})
	cmd.Flags().StringVar(&call.AgentID, "agent", "", "apply the policy of the agent with this `id`")
	cmd.Flags().StringVar(&call.SessionKey, "session-key", "", "apply the policy of the session with this `key`")
	cmd.Flags().BoolVar(&explain, "explain", false, "call nothing; name the layer and rule that allow or deny the tool")
	return cmd
}

func (a *app) readArguments(text string) (jsontext.Value, error) {
	data := []byte(text)
	if text == "-" {
		var err error
		if data, err = io.ReadAll(io.LimitReader(a.stdin, wire.MaxMessage+1)); err != nil {
			return nil, err
		}
	}
	if _, err := wire.ParseObject(data); err != nil {
		return nil, fmt.Errorf(`the arguments must be a JSON object, such as '{"query":"text"}': %w`, err)
	}
	return bytes.TrimSpace(data), nil
}

func (a *app) callTool(ctx context.Context, client *control.Client, call control.Invocation) error {
	result, err := client.Invoke(ctx, call)
	if refused, ok := errors.AsType[*control.Error](err); ok && refused.Type == string(pool.NotFound) {
		return fmt.Errorf("%w%s", err, whyMissing(ctx, client, call))
	} else if err != nil {
		return err
	}
	if a.output == "" {
		a.output = asJSON
	}
	fields, _ := wire.ParseObject(result)
	if err = render(a, result, nil); err == nil && fields.True("isError") {
		return exitCode(1)
	}
	return err
}

// whyMissing tells the operator what the call path tells no caller.
func whyMissing(ctx context.Context, client *control.Client, call control.Invocation) string {
	report, _ := client.Status(ctx)
	for _, server := range report.Servers {
		if ready := server.Conditions.Find(conditions.Ready); pool.MayOffer(server.Name, call.Tool) && !server.Conditions.True(conditions.Ready) {
			return fmt.Sprintf(": server %q is not ready: %s", server.Name, indented(ready.Message))
		}
	}
	tools, _ := client.Tools(ctx, "")
	var names []string
	for _, tool := range tools {
		if tool.Name == call.Tool {
			why, _ := client.Explain(ctx, call.Tool, callerOf(call))
			return ": " + describeDecision(why.Local)
		} else if tool.OwnName == call.Tool {
			return fmt.Sprintf("; did you mean %s?", tool.Name)
		}
		names = append(names, tool.Name)
	}
	if near := spec.Nearest(call.Tool, names); near != "" {
		return fmt.Sprintf("; did you mean %s?", near)
	}
	return "; names have the form server__tool, and openclaw mcp probe lists them"
}

func callerOf(call control.Invocation) policy.Caller {
	return policy.Caller{Agent: call.AgentID, SessionKey: call.SessionKey, Owner: true}
}

func (a *app) explainCall(ctx context.Context, client *control.Client, call control.Invocation) error {
	why, err := client.Explain(ctx, call.Tool, callerOf(call))
	if err != nil {
		return err
	}
	return render(a, why, func() {
		fmt.Fprintf(a.stdout, "%s, for agent %s in session %s:\n  mcp call and mcp proxy: %s\n  over HTTP:              %s\n",
			why.Tool, why.Caller.Agent, printable(why.Caller.SessionKey), describeDecision(why.Local), describeDecision(why.HTTP))
	})
}

func describeDecision(d policy.Decision) string {
	verdict := "denied"
	if d.Allowed {
		verdict = "allowed"
	}
	if d.Layer != "" {
		verdict += " by " + d.Layer
	}
	return printable(verdict + ": " + d.Rule)
}
