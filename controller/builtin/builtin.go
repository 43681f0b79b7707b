// Package builtin holds our own tools. They run as an in-process server, like one that an embedding program registers.
package builtin

import (
	"context"
	stdjson "encoding/json"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/servers"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/call"
	"github.com/openclaw-go/openclaw-mcp/runtime/catalog"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// serverStatus is all that an agent learns of a server.
// The messages of conditions may quote paths and stderr, so only the operator sees those.
type serverStatus struct {
	Name   string            `json:"name"`
	Ready  bool              `json:"ready"`
	Reason conditions.Reason `json:"reason"`
	Remedy string            `json:"remedy,omitempty"`
}

// New returns the server of the built-in tools, with mcp_status on it.
func New(version string, tools *pool.Pool, report func() status.Report) *mcp.Server {
	statusTool := &mcp.Tool{
		Name: "mcp_status",
		Description: "Say which MCP servers are ready, and for each that is not, why and what the user can run " +
			"to mend it. Use it when a tool that you expect is missing or failing.",
		InputSchema: stdjson.RawMessage(`{"type":"object","properties":{}}`),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "openclaw-mcp", Version: version}, nil)
	server.AddTool(statusTool, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		origin, err := originOf(request)
		if err != nil {
			return nil, err
		}
		view, _, err := tools.View(origin)
		if err != nil {
			return nil, err
		}
		output := wire.Object{}.With("servers", wire.Encode(visibleServers(report(), view))).JSON()
		return &mcp.CallToolResult{
			Content:           []mcp.Content{&mcp.TextContent{Text: string(output)}},
			StructuredContent: stdjson.RawMessage(output),
		}, nil
	})
	return server
}

// originOf reads who calls a built-in tool, and from which project.
func originOf(request *mcp.CallToolRequest) (*call.Origin, error) {
	origin := new(call.Origin)
	if err := json.Unmarshal(wire.Encode(request.Params.Meta[call.CallerMetaKey]), &origin.Caller); err != nil {
		return nil, fmt.Errorf("read the caller: %w", err)
	}
	if project, _ := request.Params.Meta[call.ProjectMetaKey].(string); project != "" {
		origin.Workspace = process.NewWorkspace(project, nil)
	}
	return origin, nil
}

func visibleServers(report status.Report, view *catalog.View) []serverStatus {
	var visible []serverStatus
	for _, server := range report.Servers {
		ready := server.Conditions.Find(conditions.Ready)
		if ready == nil || !view.Sees(server.Name) {
			continue
		}
		visible = append(visible, serverStatus{
			Name:   server.Name,
			Ready:  ready.Status == conditions.True,
			Reason: ready.Reason,
			Remedy: servers.Remedy(server.Name, ready.Reason),
		})
	}
	return visible
}
