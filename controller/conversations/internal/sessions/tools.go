package sessions

import (
	"cmp"
	"context"
	stdjson "encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/runtime/call"
	"github.com/openclaw-go/openclaw-mcp/runtime/transcripts"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// MaxToolRows caps the limit of sessions_list and sessions_history.
const MaxToolRows = 200

const listSchema = `{"type":"object","properties":{` +
	`"limit":{"type":"integer","minimum":1,` +
	`"description":"At most this many sessions; 100 by default, and never more than 200."},` +
	`"offset":{"type":"integer","minimum":0,"description":"The nextOffset of the page before."},` +
	`"kinds":{"type":"array","items":{"enum":["main","group","other"]}},` +
	`"activeMinutes":{"type":"integer","minimum":1,"description":"Only sessions updated within this many minutes."},` +
	`"agentId":{"type":"string"},` +
	`"search":{"type":"string","description":"Text to find in a key or display name."},` +
	`"includeDerivedTitles":{"type":"boolean"},` +
	`"includeLastMessage":{"type":"boolean"}}}`

const historySchema = `{"type":"object","required":["sessionKey"],"properties":{` +
	`"sessionKey":{"type":"string","description":"A key from sessions_list, or main."},` +
	`"limit":{"type":"integer","minimum":1,` +
	`"description":"At most this many messages; 100 by default, and never more than 200."}}}`

// AddTools registers sessions_list and sessions_history.
// An owner sees every session, and any other caller sees only the sessions of its own agent.
func (s *Service) AddTools(server *mcp.Server) {
	addTool(server, "sessions_list", "List sessions, last updated first.", listSchema, s.listTool)
	addTool(server, "sessions_history", "Read the last messages of a session, oldest first.",
		historySchema, s.historyTool)
}

// toolFunc runs a tool on the JSON of its arguments, and returns the JSON of its result.
type toolFunc func(ctx context.Context, caller policy.Caller, arguments []byte) (jsontext.Value, error)

// addTool registers a read-only tool, whose result is returned both as text and as structured content.
func addTool(server *mcp.Server, name, description, schema string, run toolFunc) {
	tool := &mcp.Tool{
		Name:        name,
		Description: description,
		InputSchema: stdjson.RawMessage(schema),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
	}
	server.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := run(ctx, callerOf(request), request.Params.Arguments)
		if err != nil {
			return nil, err
		}
		return &mcp.CallToolResult{
			Content:           []mcp.Content{&mcp.TextContent{Text: string(result)}},
			StructuredContent: stdjson.RawMessage(result),
		}, nil
	})
}

// callerOf returns the two fields of a request's caller that decide which sessions it sees.
// The caller travels in _meta as a policy.Caller, which the SDK decodes into a map.
func callerOf(request *mcp.CallToolRequest) policy.Caller {
	fields, _ := request.Params.Meta[call.CallerMetaKey].(map[string]any)
	agent, _ := fields["agent"].(string)
	owner, _ := fields["owner"].(bool)
	return policy.Caller{Agent: agent, Owner: owner}
}

func invalidArguments(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

type listArguments struct {
	Limit         uint32   `json:"limit"`
	Offset        uint32   `json:"offset"`
	Kinds         []string `json:"kinds"`
	ActiveMinutes uint32   `json:"activeMinutes"`
	AgentID       string   `json:"agentId"`
	Search        string   `json:"search"`
	gatewayproto.Include
}

type listResult struct {
	Count        int         `json:"count"`
	Sessions     []listedRow `json:"sessions"`
	HasMore      bool        `json:"hasMore"`
	NextOffset   int         `json:"nextOffset,omitzero"`
	LimitApplied int         `json:"limitApplied"`
}

type listedRow struct {
	Key       string `json:"key"`
	SessionID string `json:"sessionId"`
	AgentID   string `json:"agentId"`
	Kind      string `json:"kind"`
	Channel   string `json:"channel"`
	gatewayproto.Titles
	UpdatedAt int64 `json:"updatedAt"`
}

// toolRowLimit fills in the default of a tool's limit, and caps it.
func toolRowLimit(limit uint32) int { return int(min(cmp.Or(limit, defaultRows), MaxToolRows)) }

// listTool implements sessions_list.
func (s *Service) listTool(ctx context.Context, caller policy.Caller, raw []byte) (jsontext.Value, error) {
	key := listKey{
		agent:     caller.Agent,
		owner:     caller.Owner,
		arguments: string(raw),
	}
	// The revision is read before the query, so that a write during the query makes the cached answer stale.
	revision := s.store.Revision()
	if cached := s.lists.get(key, revision); cached != nil {
		return cached, nil
	}
	args, err := gatewayproto.Decode[listArguments](raw)
	if err != nil {
		return nil, invalidArguments("invalid arguments: %v", err)
	}
	result, err := s.listSessions(ctx, caller, args)
	if err != nil {
		return nil, err
	}
	encoded := wire.Encode(result)
	dependsOnClock := args.ActiveMinutes > 0
	if !dependsOnClock && len(raw) <= maxCachedArguments {
		s.lists.put(key, revision, encoded)
	}
	return encoded, nil
}

func (s *Service) listSessions(ctx context.Context, caller policy.Caller, args listArguments) (listResult, error) {
	limit := toolRowLimit(args.Limit)
	result := listResult{LimitApplied: limit}
	agent, visible := agentFilter(caller, strings.ToLower(args.AgentID))
	if !visible {
		return result, nil
	}
	query := transcripts.Query{
		// One extra row shows whether there is another page.
		Limit:     limit + 1,
		Offset:    int(args.Offset),
		Kinds:     args.Kinds,
		Agent:     agent,
		Search:    strings.TrimSpace(args.Search),
		Summaries: needsSummaries(args.Include),
	}
	if args.ActiveMinutes > 0 {
		// The sum is in seconds, since the largest values would overflow a time.Duration.
		query.Since = time.Unix(time.Now().Unix()-60*int64(args.ActiveMinutes), 0)
	}
	found, err := s.store.Sessions(ctx, query)
	if err != nil {
		return listResult{}, err
	}

	if len(found) > limit {
		found = found[:limit]
		result.HasMore = true
		result.NextOffset = query.Offset + limit
	}
	result.Count = len(found)
	for _, session := range found {
		result.Sessions = append(result.Sessions, listedRow{
			Key:       session.Key,
			SessionID: session.ID,
			AgentID:   session.Agent,
			Kind:      session.Kind,
			Channel:   cmp.Or(session.Route.Channel, "unknown"),
			Titles:    titlesOf(session, args.Include),
			UpdatedAt: session.UpdatedAt.UnixMilli(),
		})
	}
	return result, nil
}

// agentFilter returns the agent whose sessions to list, or "" for every agent.
// It reports false if the caller may see none of the sessions that it requested.
func agentFilter(caller policy.Caller, requested string) (agent string, visible bool) {
	if caller.Owner {
		return requested, true
	}
	ownAgent := requested == "" || requested == caller.Agent
	return caller.Agent, ownAgent && caller.Agent != ""
}

type historyArguments struct {
	SessionKey string `json:"sessionKey"`
	Limit      uint32 `json:"limit"`
}

type historyResult struct {
	SessionKey string           `json:"sessionKey"`
	Messages   []jsontext.Value `json:"messages"`
	Truncated  bool             `json:"truncated"`
}

// historyTool implements sessions_history.
func (s *Service) historyTool(ctx context.Context, caller policy.Caller, raw []byte) (jsontext.Value, error) {
	args, err := gatewayproto.Decode[historyArguments](raw)
	if err != nil {
		return nil, invalidArguments("invalid arguments: %v", err)
	}
	if args.SessionKey == "" {
		return nil, invalidArguments("sessionKey is required; sessions_list shows the keys")
	}
	// A short key, such as "main", stands for a session of the caller's own agent.
	key := args.SessionKey
	if resolved, err := s.policy.Load().Resolve(policy.Caller{Agent: caller.Agent, SessionKey: key}); err == nil {
		key = resolved.SessionKey
	}
	session, err := s.store.Session(ctx, key)
	if err != nil && !isNotFound(err) {
		return nil, err
	}
	// Another agent's session looks like one with no messages, so that the caller cannot learn that it exists.
	if !caller.Owner && session.Agent != caller.Agent {
		return wire.Encode(historyResult{SessionKey: key}), nil
	}
	history, err := s.lastMessages(ctx, session.Key, toolRowLimit(args.Limit))
	if err != nil {
		return nil, err
	}
	return wire.Encode(historyResult{
		SessionKey: key,
		Messages:   history.Messages,
		Truncated:  history.Truncated,
	}), nil
}
