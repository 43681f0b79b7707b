package conversations

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
)

// MaxScannedSessions bounds the sessions asked of a Gateway that cannot filter by route.
const MaxScannedSessions = 10_000

// conversation is a session that has a route.
type conversation struct {
	SessionKey string `json:"sessionKey"`
	gatewayproto.Route
	gatewayproto.Titles
	UpdatedAt *int64 `json:"updatedAt"`
}

func conversationOf(row gatewayproto.Row) (conversation, bool) {
	route, routed := row.Route()
	return conversation{row.Key, route, row.Titles, row.UpdatedAt}, routed
}

type listInput struct {
	Limit         int    `json:"limit"`
	Search        string `json:"search"`
	Channel       string `json:"channel"`
	DerivedTitles bool   `json:"includeDerivedTitles"`
	LastMessage   bool   `json:"includeLastMessage"`
}

// listConversations applies the limit last. Where the Gateway cannot filter, it asks for ever more sessions until enough pass.
func (b *Bridge) listConversations(ctx context.Context, in listInput) (*mcp.CallToolResult, error) {
	client, err := b.link.client(ctx)
	if err != nil {
		return nil, err
	}
	method, channel := gatewayproto.MethodList, strings.ToLower(strings.TrimSpace(in.Channel))
	params := gatewayproto.ListParams{
		Limit: in.Limit, Search: strings.TrimSpace(in.Search),
		Include: gatewayproto.Include{DerivedTitles: in.DerivedTitles, LastMessage: in.LastMessage},
	}
	if client.Offers(gatewayproto.MethodListRouted) {
		method, params.Channel = gatewayproto.MethodListRouted, channel
	}
	for ; ; params.Limit = min(4*params.Limit, MaxScannedSessions) {
		listed, err := gatewayproto.Call[gatewayproto.ListResult](ctx, client, method, params)
		if err != nil {
			return nil, err
		}
		var found []conversation
		for _, row := range listed.Sessions {
			if c, routed := conversationOf(row); routed && len(found) < in.Limit && (channel == "" || c.Channel == channel) {
				found = append(found, c)
			}
		}
		complete := len(found) == in.Limit || len(listed.Sessions) < params.Limit
		if complete || params.Limit == MaxScannedSessions {
			return listing(count("conversations", found), struct {
				Conversations []conversation `json:"conversations"`
				Truncated     bool           `json:"truncated,omitzero"`
			}{found, !complete}), nil
		}
	}
}

type sessionInput struct {
	SessionKey string `json:"session_key"`
	MessageID  string `json:"message_id"`
	Text       string `json:"text"`
	Limit      int    `json:"limit"`
}

func (b *Bridge) describe(ctx context.Context, key string) (conversation, error) {
	described, err := call[gatewayproto.DescribeResult](ctx, b.link, gatewayproto.MethodDescribe, gatewayproto.DescribeParams{
		Key: strings.TrimSpace(key), Include: gatewayproto.Include{DerivedTitles: true, LastMessage: true},
	})
	if err != nil {
		return conversation{}, err
	}
	if described.Session != nil {
		if found, routed := conversationOf(*described.Session); routed {
			return found, nil
		}
	}
	return conversation{}, fmt.Errorf("conversation not found: %s", key)
}

func (b *Bridge) getConversation(ctx context.Context, in sessionInput) (*mcp.CallToolResult, error) {
	found, err := b.describe(ctx, in.SessionKey)
	if err != nil {
		return nil, err
	}
	return answer("conversation "+found.SessionKey, struct {
		Conversation conversation `json:"conversation"`
	}{found}), nil
}

func (b *Bridge) transcript(ctx context.Context, in sessionInput) (gatewayproto.MessagesResult, error) {
	return call[gatewayproto.MessagesResult](ctx, b.link, gatewayproto.MethodMessages, gatewayproto.MessagesParams{Key: strings.TrimSpace(in.SessionKey), Limit: in.Limit})
}

func (b *Bridge) readMessages(ctx context.Context, in sessionInput) (*mcp.CallToolResult, error) {
	read, err := b.transcript(ctx, in)
	if err != nil {
		return nil, err
	}
	return listing(count("messages", read.Messages), read), nil
}

// findMessage returns nil if there is no such message.
func (b *Bridge) findMessage(ctx context.Context, in sessionInput) (jsontext.Value, error) {
	client, err := b.link.client(ctx)
	if err != nil {
		return nil, err
	}
	if client.Offers(gatewayproto.MethodGetMessage) {
		got, err := gatewayproto.Call[gatewayproto.GetMessageResult](ctx, client, gatewayproto.MethodGetMessage,
			gatewayproto.GetMessageParams{SessionKey: strings.TrimSpace(in.SessionKey), MessageID: in.MessageID})
		if err != nil || got.OK || got.UnavailableReason == "not_found" {
			return got.Message, err
		}
	}
	read, err := b.transcript(ctx, in)
	if i := slices.IndexFunc(read.Messages, func(raw jsontext.Value) bool { return parseMessage(raw).id == in.MessageID }); i >= 0 {
		return read.Messages[i], nil
	}
	return nil, err
}

func (b *Bridge) fetchAttachments(ctx context.Context, in sessionInput) (*mcp.CallToolResult, error) {
	raw, err := b.findMessage(ctx, in)
	if err != nil {
		return nil, err
	}
	if raw.Kind() != '{' {
		return nil, fmt.Errorf("message not found: %s", in.MessageID)
	}
	attachments := parseMessage(raw).attachments()
	return answer(count("attachments", attachments), struct {
		Attachments []jsontext.Value `json:"attachments"`
		Message     jsontext.Value   `json:"message"`
	}{attachments, raw}), nil
}

// gatewayResult passes on a Gateway's answer.
type gatewayResult struct {
	Result jsontext.Value `json:"result"`
}

func (b *Bridge) sendMessage(ctx context.Context, in sessionInput) (*mcp.CallToolResult, error) {
	to, err := b.describe(ctx, in.SessionKey)
	if err != nil {
		return nil, err
	}
	result, err := call[jsontext.Value](ctx, b.link, gatewayproto.MethodSend, gatewayproto.SendParams{
		Route: to.Route, SessionKey: to.SessionKey, Message: in.Text, IdempotencyKey: uuid.NewString(),
	})
	if err != nil {
		return nil, err
	}
	return answer("sent", gatewayResult{result}), nil
}
