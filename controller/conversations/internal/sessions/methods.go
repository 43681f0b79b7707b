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
	// MaxRows is the largest limit that a method which lists sessions or messages accepts.
	MaxRows = 1000
	// defaultRows is the limit of a method or tool whose caller gives none.
	defaultRows = 100
)

// rowLimit validates the limit of a request, and fills in the default.
func rowLimit(limit int) (int, error) {
	if limit < 0 || limit > MaxRows {
		return 0, gatewayproto.Invalid("", fmt.Sprintf("limit must be from 1 to %d", MaxRows))
	}
	return cmp.Or(limit, defaultRows), nil
}

// rowOf converts a stored session to the protocol's form.
func rowOf(session transcripts.Session, include gatewayproto.Include) gatewayproto.Row {
	route := routeOf(session.Route)
	return gatewayproto.Row{
		Key:             session.Key,
		Channel:         route.Channel,
		DeliveryContext: route,
		LastRoute:       gatewayproto.LastRoute(route),
		Titles:          titlesOf(session, include),
		UpdatedAt:       new(session.UpdatedAt.UnixMilli()),
	}
}

func titlesOf(session transcripts.Session, include gatewayproto.Include) gatewayproto.Titles {
	titles := gatewayproto.Titles{DisplayName: session.Name}
	if include.DerivedTitles {
		titles.DerivedTitle = session.Title
	}
	if include.LastMessage {
		titles.LastMessagePreview = session.Preview
	}
	return titles
}

// needsSummaries reports whether the store must read the sessions' titles and previews.
func needsSummaries(include gatewayproto.Include) bool {
	return include.DerivedTitles || include.LastMessage
}

func (s *Service) handleList(
	ctx context.Context, _ hub.Peer, params gatewayproto.ListParams,
) (gatewayproto.ListResult, error) {
	return s.listRows(ctx, params, false)
}

func (s *Service) handleListRouted(
	ctx context.Context, _ hub.Peer, params gatewayproto.ListParams,
) (gatewayproto.ListResult, error) {
	return s.listRows(ctx, params, true)
}

func (s *Service) listRows(
	ctx context.Context, params gatewayproto.ListParams, onlyRouted bool,
) (gatewayproto.ListResult, error) {
	limit, err := rowLimit(params.Limit)
	if err != nil {
		return gatewayproto.ListResult{}, err
	}
	found, err := s.store.Sessions(ctx, transcripts.Query{
		Limit:     limit,
		Search:    strings.TrimSpace(params.Search),
		Channel:   params.Channel,
		Routed:    onlyRouted,
		Summaries: needsSummaries(params.Include),
	})
	if err != nil {
		return gatewayproto.ListResult{}, err
	}
	var result gatewayproto.ListResult
	for _, session := range found {
		result.Sessions = append(result.Sessions, rowOf(session, params.Include))
	}
	return result, nil
}

func (s *Service) handleDescribe(
	ctx context.Context, _ hub.Peer, params gatewayproto.DescribeParams,
) (gatewayproto.DescribeResult, error) {
	session, err := s.store.Session(ctx, params.Key)
	if isNotFound(err) {
		return gatewayproto.DescribeResult{}, nil
	}
	if err != nil {
		return gatewayproto.DescribeResult{}, err
	}
	return gatewayproto.DescribeResult{Session: new(rowOf(session, params.Include))}, nil
}

func (s *Service) handleMessages(
	ctx context.Context, _ hub.Peer, params gatewayproto.MessagesParams,
) (gatewayproto.MessagesResult, error) {
	limit, err := rowLimit(params.Limit)
	if err != nil {
		return gatewayproto.MessagesResult{}, err
	}
	return s.lastMessages(ctx, params.Key, limit)
}

// lastMessages returns the end of a session's transcript, oldest first.
func (s *Service) lastMessages(ctx context.Context, sessionKey string, limit int) (gatewayproto.MessagesResult, error) {
	stored, truncated, err := s.store.Messages(ctx, sessionKey, limit)
	if err != nil {
		return gatewayproto.MessagesResult{}, err
	}
	messages := make([]jsontext.Value, len(stored))
	for i, message := range stored {
		messages[i], err = render(message)
		if err != nil {
			return gatewayproto.MessagesResult{}, err
		}
	}
	return gatewayproto.MessagesResult{Messages: messages, Truncated: truncated}, nil
}

func (s *Service) handleGetMessage(
	ctx context.Context, _ hub.Peer, params gatewayproto.GetMessageParams,
) (gatewayproto.GetMessageResult, error) {
	const anyRole = ""
	stored, err := s.store.Message(ctx, params.SessionKey, anyRole, params.MessageID)
	if isNotFound(err) {
		return gatewayproto.GetMessageResult{UnavailableReason: "not_found"}, nil
	}
	if err != nil {
		return gatewayproto.GetMessageResult{}, err
	}
	message, err := render(stored)
	if err != nil {
		return gatewayproto.GetMessageResult{}, err
	}
	return gatewayproto.GetMessageResult{OK: true, Message: message}, nil
}
