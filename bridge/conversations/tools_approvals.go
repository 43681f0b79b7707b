package conversations

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
)

type approvalsResult struct {
	Approvals []approval `json:"approvals"`
}

// listApprovals fails while there is no connection, since the approvals that it remembers may be out of date.
func (b *Bridge) listApprovals(ctx context.Context, _ struct{}) (*mcp.CallToolResult, error) {
	if _, err := b.link.client(ctx); err != nil {
		return nil, err
	}
	open := b.approvals.list()
	return toolResult(countSummary("approvals", open), approvalsResult{Approvals: open}), nil
}

type resolveInput struct {
	Kind gatewayproto.ApprovalKind `json:"kind"`
	gatewayproto.ResolveParams
}

func (b *Bridge) resolveApproval(ctx context.Context, in resolveInput) (*mcp.CallToolResult, error) {
	result, err := call[jsontext.Value](ctx, b.link, in.Kind.ResolveMethod(), in.ResolveParams)
	if err != nil {
		return nil, err
	}
	return toolResult("approval resolved", gatewayResult{Result: result}), nil
}
