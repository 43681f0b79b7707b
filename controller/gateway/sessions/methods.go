package sessions

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/protocol"
	"github.com/openclaw-go/openclaw-mcp/controller/gateway/hub"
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
		return 0, protocol.Invalid("", fmt.Sprintf("limit must be from 1 to %d", MaxRows))
	}
	return cmp.Or(limit, defaultRows), nil
}

func rowOf(session transcripts.Session, include protocol.Include) protocol.Row {
	route := routeOf(session.Route)
	row := protocol.Row{
		Key: session.Key, Channel: route.Channel, DeliveryContext: route, LastRoute: protocol.LastRoute(route),
		Titles: protocol.Titles{DisplayName: session.Name}, UpdatedAt: new(session.UpdatedAt.UnixMilli()),
	}
	if include.DerivedTitles {
		row.DerivedTitle = session.Title
	}
	if include.LastMessage {
		row.LastMessagePreview = session.Preview
	}
	return row
}

func (s *Service) list(routed bool) func(context.Context, hub.Peer, protocol.ListParams) (protocol.ListResult, error) {
	return func(ctx context.Context, _ hub.Peer, params protocol.ListParams) (result protocol.ListResult, _ error) {
		limit, err := rows(params.Limit)
		if err != nil {
			return result, err
		}
		found, err := s.store.Sessions(ctx, transcripts.Query{
			Limit: limit, Search: strings.TrimSpace(params.Search), Channel: params.Channel, Routed: routed,
			Summaries: params.Include != protocol.Include{},
		})
		for _, session := range found {
			result.Sessions = append(result.Sessions, rowOf(session, params.Include))
		}
		return result, err
	}
}

func (s *Service) describe(ctx context.Context, _ hub.Peer, params protocol.DescribeParams) (protocol.DescribeResult, error) {
	session, err := s.store.Session(ctx, params.Key)
	if missing(err) {
		return protocol.DescribeResult{}, nil
	}
	return protocol.DescribeResult{Session: new(rowOf(session, params.Include))}, err
}

func (s *Service) messages(ctx context.Context, _ hub.Peer, params protocol.MessagesParams) (protocol.MessagesResult, error) {
	limit, err := rows(params.Limit)
	if err != nil {
		return protocol.MessagesResult{}, err
	}
	return s.transcript(ctx, params.Key, limit)
}

func (s *Service) transcript(ctx context.Context, key string, limit int) (protocol.MessagesResult, error) {
	stored, truncated, err := s.store.Messages(ctx, key, limit)
	result := protocol.MessagesResult{Messages: make([]jsontext.Value, len(stored)), Truncated: truncated}
	for i := 0; i < len(stored) && err == nil; i++ {
		result.Messages[i], err = render(stored[i])
	}
	return result, err
}

func (s *Service) message(ctx context.Context, _ hub.Peer, params protocol.GetMessageParams) (protocol.GetMessageResult, error) {
	stored, err := s.store.Message(ctx, params.SessionKey, "", params.MessageID)
	if missing(err) {
		return protocol.GetMessageResult{UnavailableReason: "not_found"}, nil
	}
	if err != nil {
		return protocol.GetMessageResult{}, err
	}
	message, err := render(stored)
	return protocol.GetMessageResult{OK: true, Message: message}, err
}

// send delivers a reply along its session's stored route, once for each idempotency key.
func (s *Service) send(ctx context.Context, _ hub.Peer, params protocol.SendParams) (protocol.SendResult, error) {
	session, err := s.store.Session(ctx, params.SessionKey)
	id := params.IdempotencyKey
	switch {
	case missing(err) || err == nil && session.Route.To == "":
		err = protocol.Invalid("", "sessionKey names no session with a route; a reply can only follow a message that came in")
	case err != nil:
	case params.Route != routeOf(session.Route):
		err = protocol.Invalid("", "channel, to, accountId and threadId must be those of the session's route")
	case id == "" || len(id) > MaxID:
		err = protocol.Invalid("", fmt.Sprintf("idempotencyKey must have 1 to %d bytes", MaxID))
	case strings.TrimSpace(params.Message) == "" || len(params.Message) > MaxReplyBytes:
		err = protocol.Invalid("", fmt.Sprintf("a message must not be blank, and may have at most %d bytes", MaxReplyBytes))
	default:
		_, err, _ = s.sending.Do(session.Key+" "+id, func() (any, error) {
			// A reply that has left must be recorded, even if its sender has gone.
			return nil, s.deliver(context.WithoutCancel(ctx), session.Address, id, params.Message)
		})
	}
	return protocol.SendResult{RunID: id, MessageID: id, Channel: session.Route.Channel}, err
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
