package sessions

import (
	"context"
	"fmt"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller/conversations/internal/hub"
	"github.com/openclaw-go/openclaw-mcp/runtime/transcripts"
)

// MaxReplyBytes bounds the text of a reply.
const MaxReplyBytes = 256 << 10

// handleSend delivers a reply along its session's stored route, once for each idempotency key.
func (s *Service) handleSend(
	ctx context.Context, _ hub.Peer, params gatewayproto.SendParams,
) (gatewayproto.SendResult, error) {
	session, err := s.store.Session(ctx, params.SessionKey)
	if err != nil && !isNotFound(err) {
		return gatewayproto.SendResult{}, err
	}
	if err != nil || session.Route.To == "" {
		return gatewayproto.SendResult{}, gatewayproto.Invalid("",
			"sessionKey names no session with a route; a reply can only follow a message that came in")
	}
	if err := validateReply(params, session.Route); err != nil {
		return gatewayproto.SendResult{}, err
	}

	id := params.IdempotencyKey
	_, err, _ = s.deliveries.Do(session.Key+" "+id, func() (any, error) {
		// A reply that has been delivered must be recorded, even if the client has gone meanwhile.
		return nil, s.deliver(context.WithoutCancel(ctx), session.Address, id, params.Message)
	})
	if err != nil {
		return gatewayproto.SendResult{}, err
	}
	return gatewayproto.SendResult{
		RunID:     id,
		MessageID: id,
		Channel:   session.Route.Channel,
	}, nil
}

func validateReply(params gatewayproto.SendParams, route transcripts.Route) error {
	if params.Route != routeOf(route) {
		return gatewayproto.Invalid("", "channel, to, accountId and threadId must be those of the session's route")
	}
	if params.IdempotencyKey == "" || len(params.IdempotencyKey) > MaxID {
		return gatewayproto.Invalid("", fmt.Sprintf("idempotencyKey must have 1 to %d bytes", MaxID))
	}
	if strings.TrimSpace(params.Message) == "" || len(params.Message) > MaxReplyBytes {
		message := fmt.Sprintf("a message must not be blank, and may have at most %d bytes", MaxReplyBytes)
		return gatewayproto.Invalid("", message)
	}
	return nil
}

// deliver sends a reply and records it, unless the transcript already has a reply with that id.
func (s *Service) deliver(ctx context.Context, address transcripts.Address, id, text string) error {
	_, err := s.store.Message(ctx, address.Key, roleAssistant, id)
	if err == nil {
		return nil
	}
	if !isNotFound(err) {
		return err
	}
	reply := Reply{
		ID:         id,
		SessionKey: address.Key,
		Text:       text,
		Route:      address.Route,
	}
	if err := s.channel.Deliver(ctx, reply); err != nil {
		return err
	}
	// An empty name keeps the stored one, which the sender may have changed during the delivery.
	address.Name = ""
	content := body{Content: []block{{Type: "text", Text: text}}}
	if err := s.record(ctx, address, roleAssistant, id, content); err != nil {
		return fmt.Errorf("the reply was delivered, so do not send it again, but it was not recorded: %w", err)
	}
	return nil
}
