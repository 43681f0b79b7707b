package sessions

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller/conversations/internal/hub"
	"github.com/openclaw-go/openclaw-mcp/runtime/transcripts"
)

const (
	// MaxRows bounds the limit of a method that lists sessions or messages, which is defaultRows if absent.
	MaxRows     = 1000
	defaultRows = 100
	// MaxReplyBytes bounds the text of a reply.
	MaxReplyBytes = 256 << 10
)

func rows(limit int) (int, error) {
	if limit < 0 || limit > MaxRows {
		return 0, gatewayproto.Invalid("", fmt.Sprintf("limit must be from 1 to %d", MaxRows))
	}
	return cmp.Or(limit, defaultRows), nil
}

func rowOf(session transcripts.Session, include gatewayproto.Include) gatewayproto.Row {
	route := routeOf(session.Route)
	row := gatewayproto.Row{
		Key: session.Key, Channel: route.Channel, DeliveryContext: route, LastRoute: gatewayproto.LastRoute(route),
		Titles: gatewayproto.Titles{DisplayName: session.Name}, UpdatedAt: new(session.UpdatedAt.UnixMilli()),
	}
	if include.DerivedTitles {
		row.DerivedTitle = session.Title
	}
	if include.LastMessage {
		row.LastMessagePreview = session.Preview
	}
	return row
}

func (s *Service) list(routed bool) func(context.Context, hub.Peer, gatewayproto.ListParams) (gatewayproto.ListResult, error) {
	return func(ctx context.Context, _ hub.Peer, params gatewayproto.ListParams) (result gatewayproto.ListResult, _ error) {
		limit, err := rows(params.Limit)
		if err != nil {
			return result, err
		}
		found, err := s.store.Sessions(ctx, transcripts.Query{
			Limit: limit, Search: strings.TrimSpace(params.Search), Channel: params.Channel, Routed: routed,
			Summaries: params.Include != gatewayproto.Include{},
		})
		for _, session := range found {
			result.Sessions = append(result.Sessions, rowOf(session, params.Include))
		}
		return result, err
	}
}

func (s *Service) describe(ctx context.Context, _ hub.Peer, params gatewayproto.DescribeParams) (gatewayproto.DescribeResult, error) {
	session, err := s.store.Session(ctx, params.Key)
	if missing(err) {
		return gatewayproto.DescribeResult{}, nil
	}
	return gatewayproto.DescribeResult{Session: new(rowOf(session, params.Include))}, err
}

func (s *Service) messages(ctx context.Context, _ hub.Peer, params gatewayproto.MessagesParams) (gatewayproto.MessagesResult, error) {
	limit, err := rows(params.Limit)
	if err != nil {
		return gatewayproto.MessagesResult{}, err
	}
	return s.transcript(ctx, params.Key, limit)
}

func (s *Service) transcript(ctx context.Context, key string, limit int) (gatewayproto.MessagesResult, error) {
	stored, truncated, err := s.store.Messages(ctx, key, limit)
	result := gatewayproto.MessagesResult{Messages: make([]jsontext.Value, len(stored)), Truncated: truncated}
	for i := 0; i < len(stored) && err == nil; i++ {
		result.Messages[i], err = render(stored[i])
	}
	return result, err
}

func (s *Service) message(ctx context.Context, _ hub.Peer, params gatewayproto.GetMessageParams) (gatewayproto.GetMessageResult, error) {
	stored, err := s.store.Message(ctx, params.SessionKey, "", params.MessageID)
	if missing(err) {
		return gatewayproto.GetMessageResult{UnavailableReason: "not_found"}, nil
	}
	if err != nil {
		return gatewayproto.GetMessageResult{}, err
	}
	message, err := render(stored)
	return gatewayproto.GetMessageResult{OK: true, Message: message}, err
}

// send delivers a reply along its session's stored route, once for each idempotency key.
func (s *Service) send(ctx context.Context, _ hub.Peer, params gatewayproto.SendParams) (gatewayproto.SendResult, error) {
	session, err := s.store.Session(ctx, params.SessionKey)
	id := params.IdempotencyKey
	switch {
	case missing(err) || err == nil && session.Route.To == "":
		err = gatewayproto.Invalid("", "sessionKey names no session with a route; a reply can only follow a message that came in")
	case err != nil:
	case params.Route != routeOf(session.Route):
		err = gatewayproto.Invalid("", "channel, to, accountId and threadId must be those of the session's route")
	case id == "" || len(id) > MaxID:
		err = gatewayproto.Invalid("", fmt.Sprintf("idempotencyKey must have 1 to %d bytes", MaxID))
	case strings.TrimSpace(params.Message) == "" || len(params.Message) > MaxReplyBytes:
		err = gatewayproto.Invalid("", fmt.Sprintf("a message must not be blank, and may have at most %d bytes", MaxReplyBytes))
	default:
		_, err, _ = s.sending.Do(session.Key+" "+id, func() (any, error) {
			// A reply that has left must be recorded, even if its sender has gone.
			return nil, s.deliver(context.WithoutCancel(ctx), session.Address, id, params.Message)
		})
	}
	return gatewayproto.SendResult{RunID: id, MessageID: id, Channel: session.Route.Channel}, err
}

func (s *Service) deliver(ctx context.Context, to transcripts.Address, id, text string) error {
	if _, err := s.store.Message(ctx, to.Key, roleAssistant, id); !missing(err) {
		return err
	}
	if err := s.channel.Deliver(ctx, Reply{ID: id, SessionKey: to.Key, Text: text, Route: to.Route}); err != nil {
		return err
	}
	to.Name = "" // The sender may have changed it meanwhile.
	if err := s.record(ctx, to, roleAssistant, id, body{Content: []block{{Type: "text", Text: text}}}); err != nil {
		return fmt.Errorf("the reply was delivered, so do not send it again, but it was not recorded: %w", err)
	}
	return nil
}
