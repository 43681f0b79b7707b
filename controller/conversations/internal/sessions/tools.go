package sessions

import (
	"cmp"
	"context"
	stdjson "encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/transcripts"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

const (
	// MaxToolRows is where the limit of sessions_list and sessions_history is capped.
	MaxToolRows = 200
	// maxCachedLists and maxCachedArguments bound the answers of sessions_list that are kept until the next write.
	maxCachedLists     = 32
	maxCachedArguments = 1 << 10
)

const listSchema = `{"type":"object","properties":{` +
	`"limit":{"type":"integer","minimum":1,"description":"At most this many sessions; 100 by default, and never more than 200."},` +
	`"offset":{"type":"integer","minimum":0,"description":"The nextOffset of the page before."},` +
	`"kinds":{"type":"array","items":{"enum":["main","group","other"]}},` +
	`"activeMinutes":{"type":"integer","minimum":1,"description":"Only sessions updated within this many minutes."},` +
	`"agentId":{"type":"string"},"search":{"type":"string","description":"Text to find in a key or display name."},` +
	`"includeDerivedTitles":{"type":"boolean"},"includeLastMessage":{"type":"boolean"}}}`

const historySchema = `{"type":"object","required":["sessionKey"],"properties":{` +
	`"sessionKey":{"type":"string","description":"A key from sessions_list, or main."},` +
	`"limit":{"type":"integer","minimum":1,"description":"At most this many messages; 100 by default, and never more than 200."}}}`

// AddTools registers sessions_list and sessions_history. An owner's script sees every session, and anyone else those of their agent.
func (s *Service) AddTools(server *mcp.Server) {
	add := func(name, description, schema string, run func(context.Context, policy.Caller, []byte) (jsontext.Value, error)) {
		tool := &mcp.Tool{
			Name: name, Description: description, InputSchema: stdjson.RawMessage(schema),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
		}
		server.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			details, err := run(ctx, callerOf(request), request.Params.Arguments)
			if err != nil {
				return nil, err
			}
			return &mcp.CallToolResult{
				Content: []mcp.Content{&mcp.TextContent{Text: string(details)}}, StructuredContent: stdjson.RawMessage(details),
			}, nil
		})
	}
	add("sessions_list", "List sessions, last updated first.", listSchema, s.listTool)
	add("sessions_history", "Read the last messages of a session, oldest first.", historySchema, s.historyTool)
}

// callerOf reads what decides visibility from the policy.Caller that the SDK has decoded.
func callerOf(request *mcp.CallToolRequest) policy.Caller {
	fields, _ := request.Params.Meta[pool.CallerMetaKey].(map[string]any)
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

type listDetails struct {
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

func toolRows(limit uint32) int { return int(min(cmp.Or(limit, defaultRows), MaxToolRows)) }

func (s *Service) listTool(ctx context.Context, caller policy.Caller, raw []byte) (jsontext.Value, error) {
	key, revision := listKey{caller.Agent, caller.Owner, string(raw)}, s.store.Revision()
	if details := s.lists.get(key, revision); details != nil {
		return details, nil
	}
	args, err := gatewayproto.Decode[listArguments](raw)
	if err != nil {
		return nil, invalidArguments("invalid arguments: %v", err)
	}
	details, err := s.listSessions(ctx, caller, args)
	if err != nil {
		return nil, err
	}
	encoded := wire.Encode(details)
	if args.ActiveMinutes == 0 && len(raw) <= maxCachedArguments {
		s.lists.put(key, revision, encoded)
	}
	return encoded, nil
}

func (s *Service) listSessions(ctx context.Context, caller policy.Caller, args listArguments) (listDetails, error) {
	details := listDetails{LimitApplied: toolRows(args.Limit)}
	query := transcripts.Query{
		Limit: details.LimitApplied + 1, Offset: int(args.Offset), Kinds: args.Kinds, Agent: strings.ToLower(args.AgentID),
		Search: strings.TrimSpace(args.Search), Summaries: args.Include != gatewayproto.Include{},
	}
	if !caller.Owner {
		if query.Agent = cmp.Or(query.Agent, caller.Agent); caller.Agent == "" || query.Agent != caller.Agent {
			return details, nil
		}
	}
	if args.ActiveMinutes > 0 {
		query.Since = time.Unix(time.Now().Unix()-60*int64(args.ActiveMinutes), 0)
	}
	found, err := s.store.Sessions(ctx, query)
	if details.HasMore = len(found) > details.LimitApplied; details.HasMore {
		found, details.NextOffset = found[:details.LimitApplied], query.Offset+details.LimitApplied
	}
	details.Count = len(found)
	for _, session := range found {
		details.Sessions = append(details.Sessions, listedRow{
			Key: session.Key, SessionID: session.ID, AgentID: session.Agent, Kind: session.Kind, Channel: cmp.Or(session.Route.Channel, "unknown"),
			Titles: rowOf(session, args.Include).Titles, UpdatedAt: session.UpdatedAt.UnixMilli(),
		})
	}
	return details, err
}

func (s *Service) historyTool(ctx context.Context, caller policy.Caller, raw []byte) (jsontext.Value, error) {
	args, err := gatewayproto.Decode[struct {
		SessionKey string `json:"sessionKey"`
		Limit      uint32 `json:"limit"`
	}](raw)
	if err != nil {
		return nil, invalidArguments("invalid arguments: %v", err)
	}
	if args.SessionKey == "" {
		return nil, invalidArguments("sessionKey is required; sessions_list shows the keys")
	}
	key := args.SessionKey
	if own, err := s.policy.Load().Resolve(policy.Caller{Agent: caller.Agent, SessionKey: key}); err == nil {
		key = own.SessionKey
	}
	session, err := s.store.Session(ctx, key)
	if err != nil && !missing(err) {
		return nil, err
	}
	// Another agent's session reads like one that has no messages, so that its existence is not told.
	var history gatewayproto.MessagesResult
	if caller.Owner || session.Agent == caller.Agent {
		if history, err = s.transcript(ctx, session.Key, toolRows(args.Limit)); err != nil {
			return nil, err
		}
	}
	return wire.Encode(struct {
		SessionKey string           `json:"sessionKey"`
		Messages   []jsontext.Value `json:"messages"`
		Truncated  bool             `json:"truncated"`
	}{key, history.Messages, history.Truncated}), nil
}

type listKey struct {
	agent     string
	owner     bool
	arguments string
}

// listCache keeps answers for as long as the store's revision lasts.
type listCache struct {
	mu       sync.Mutex // guards the fields below
	revision uint64
	answers  map[listKey]jsontext.Value
}

func (c *listCache) get(key listKey, revision uint64) jsontext.Value {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.revision != revision {
		return nil
	}
	return c.answers[key]
}

func (c *listCache) put(key listKey, revision uint64, answer jsontext.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil || c.revision != revision || len(c.answers) >= maxCachedLists {
		c.revision, c.answers = revision, map[listKey]jsontext.Value{}
	}
	c.answers[key] = answer
}
