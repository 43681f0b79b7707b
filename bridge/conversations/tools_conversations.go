package conversations

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
)

const (
	// MaxScannedSessions bounds the sessions requested from a Gateway that cannot filter by route.
	MaxScannedSessions = 10_000
	// scanGrowth is the factor by which each request of such a scan is larger than the one before.
	scanGrowth = 4
)

// conversation is a session that has a route for replies.
type conversation struct {
	SessionKey string `json:"sessionKey"`
	gatewayproto.Route
	gatewayproto.Titles
	UpdatedAt *int64 `json:"updatedAt"`
}

// conversationOf converts a session, and reports whether it has a route.
func conversationOf(row gatewayproto.Row) (conversation, bool) {
	route, routed := row.Route()
	return conversation{
		SessionKey: row.Key,
		Route:      route,
		Titles:     row.Titles,
		UpdatedAt:  row.UpdatedAt,
	}, routed
}

type listInput struct {
	Limit         int    `json:"limit"`
	Search        string `json:"search"`
	Channel       string `json:"channel"`
	DerivedTitles bool   `json:"includeDerivedTitles"`
	LastMessage   bool   `json:"includeLastMessage"`
}

type listResult struct {
	Conversations []conversation `json:"conversations"`
	// Truncated says that the scan stopped at MaxScannedSessions, so there may be more conversations.
	Truncated bool `json:"truncated,omitzero"`
}

// listConversations applies the limit after the filters. If the Gateway cannot filter,
// it requests more and more sessions until enough of them pass.
func (b *Bridge) listConversations(ctx context.Context, in listInput) (*mcp.CallToolResult, error) {
	client, err := b.link.client(ctx)
	if err != nil {
		return nil, err
	}
	channel := strings.ToLower(strings.TrimSpace(in.Channel))
	method := gatewayproto.MethodList
	params := gatewayproto.ListParams{
		Limit:   in.Limit,
		Search:  strings.TrimSpace(in.Search),
		Include: gatewayproto.Include{DerivedTitles: in.DerivedTitles, LastMessage: in.LastMessage},
	}
	if client.Offers(gatewayproto.MethodListRouted) {
		method = gatewayproto.MethodListRouted
		params.Channel = channel
	}
	for {
		listed, err := gatewayproto.Call[gatewayproto.ListResult](ctx, client, method, params)
		if err != nil {
			return nil, err
		}
		found := filterConversations(listed.Sessions, channel, in.Limit)
		complete := len(found) == in.Limit || len(listed.Sessions) < params.Limit
		if complete || params.Limit == MaxScannedSessions {
			result := listResult{Conversations: found, Truncated: !complete}
			return indentedToolResult(countSummary("conversations", found), result), nil
		}
		params.Limit = min(scanGrowth*params.Limit, MaxScannedSessions)
	}
}

// filterConversations returns the first limit sessions that have a route on a channel, or on any if channel is empty.
func filterConversations(rows []gatewayproto.Row, channel string, limit int) []conversation {
	var found []conversation
	for _, row := range rows {
		if len(found) >= limit {
			break
		}
		candidate, routed := conversationOf(row)
		if routed && (channel == "" || candidate.Channel == channel) {
			found = append(found, candidate)
		}
	}
	return found
}

// sessionInput is the input of the tools that act on one conversation. Each tool's schema says which fields it uses.
type sessionInput struct {
	SessionKey string `json:"session_key"`
	MessageID  string `json:"message_id"`
	Text       string `json:"text"`
	Limit      int    `json:"limit"`
}

type conversationResult struct {
	Conversation conversation `json:"conversation"`
}

func (b *Bridge) getConversation(ctx context.Context, in sessionInput) (*mcp.CallToolResult, error) {
	found, err := b.findConversation(ctx, in.SessionKey)
	if err != nil {
		return nil, err
	}
	return toolResult("conversation "+found.SessionKey, conversationResult{Conversation: found}), nil
}

// findConversation fails for a session that does not exist or has no route.
func (b *Bridge) findConversation(ctx context.Context, sessionKey string) (conversation, error) {
	params := gatewayproto.DescribeParams{
		Key:     strings.TrimSpace(sessionKey),
		Include: gatewayproto.Include{DerivedTitles: true, LastMessage: true},
	}
	described, err := call[gatewayproto.DescribeResult](ctx, b.link, gatewayproto.MethodDescribe, params)
	if err != nil {
		return conversation{}, err
	}
	if described.Session != nil {
		if found, routed := conversationOf(*described.Session); routed {
			return found, nil
		}
	}
	return conversation{}, fmt.Errorf("conversation not found: %s", sessionKey)
}

func (b *Bridge) readMessages(ctx context.Context, in sessionInput) (*mcp.CallToolResult, error) {
	recent, err := b.recentMessages(ctx, in)
	if err != nil {
		return nil, err
	}
	return indentedToolResult(countSummary("messages", recent.Messages), recent), nil
}

func (b *Bridge) recentMessages(ctx context.Context, in sessionInput) (gatewayproto.MessagesResult, error) {
	params := gatewayproto.MessagesParams{Key: strings.TrimSpace(in.SessionKey), Limit: in.Limit}
	return call[gatewayproto.MessagesResult](ctx, b.link, gatewayproto.MethodMessages, params)
}

type attachmentsResult struct {
	Attachments []jsontext.Value `json:"attachments"`
	Message     jsontext.Value   `json:"message"`
}

func (b *Bridge) fetchAttachments(ctx context.Context, in sessionInput) (*mcp.CallToolResult, error) {
	raw, err := b.findMessage(ctx, in)
	if err != nil {
		return nil, err
	}
	if raw.Kind() != jsontext.KindBeginObject {
		return nil, fmt.Errorf("message not found: %s", in.MessageID)
	}
	attachments := parseMessage(raw).attachments()
	result := attachmentsResult{Attachments: attachments, Message: raw}
	return toolResult(countSummary("attachments", attachments), result), nil
}

// findMessage asks the Gateway for a message by its id, and searches the recent messages if the Gateway cannot
// look it up. It returns nil if there is no such message.
func (b *Bridge) findMessage(ctx context.Context, in sessionInput) (jsontext.Value, error) {
	client, err := b.link.client(ctx)
	if err != nil {
		return nil, err
	}
	if client.Offers(gatewayproto.MethodGetMessage) {
		params := gatewayproto.GetMessageParams{SessionKey: strings.TrimSpace(in.SessionKey), MessageID: in.MessageID}
		got, err := gatewayproto.Call[gatewayproto.GetMessageResult](ctx, client, gatewayproto.MethodGetMessage, params)
		if err != nil {
			return nil, err
		}
		if got.OK || got.UnavailableReason == "not_found" {
			return got.Message, nil
		}
	}
	recent, err := b.recentMessages(ctx, in)
	for _, raw := range recent.Messages {
		if parseMessage(raw).id == in.MessageID {
			return raw, nil
		}
	}
	return nil, err
}

func (b *Bridge) sendMessage(ctx context.Context, in sessionInput) (*mcp.CallToolResult, error) {
	recipient, err := b.findConversation(ctx, in.SessionKey)
	if err != nil {
		return nil, err
	}
	params := gatewayproto.SendParams{
		Route:          recipient.Route,
		SessionKey:     recipient.SessionKey,
		Message:        in.Text,
		IdempotencyKey: uuid.NewString(),
	}
	result, err := call[jsontext.Value](ctx, b.link, gatewayproto.MethodSend, params)
	if err != nil {
		return nil, err
	}
	return toolResult("sent", gatewayResult{Result: result}), nil
}
