// Package sessions records the messages that arrive on channels and the replies that clients send,
// and serves the Gateway methods and the built-in tools that read those transcripts.
package sessions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/conversations/internal/hub"
	"github.com/openclaw-go/openclaw-mcp/runtime/transcripts"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// MaxID bounds, in bytes, the id of a message, call or sender, and the name of a thread.
const MaxID = 128

// Channel carries replies.
type Channel interface {
	// Deliver returns once the other side has accepted the reply.
	Deliver(ctx context.Context, reply Reply) error
}

// Reply is a message to deliver through a channel.
type Reply struct {
	ID         string
	SessionKey string
	Text       string
	Route      transcripts.Route
}

// Inbound is a message that a channel has admitted.
type Inbound struct {
	// Route is where replies go. Its To is the sender's id.
	Route      transcripts.Route
	ID         string
	SenderName string
	Text       string
	// FromOwner says that the sender is listed in commands.ownerAllowFrom.
	FromOwner   bool
	Attachments []Attachment
}

// Service owns the sessions of one store.
type Service struct {
	store   *transcripts.Store
	channel Channel
	// publish announces a new message to the subscribed clients.
	publish func(gatewayproto.MessageEvent)
	policy  atomic.Pointer[policy.Policy]
	// deliveries merges concurrent sends of one reply.
	deliveries singleflight.Group
	lists      listCache
	// recordMu is held from storing a message until it is announced, so that events have the transcript's order.
	recordMu sync.Mutex
}

// Serve returns a Service that answers the session methods of a hub, and replies through channel.
func Serve(h *hub.Hub, store *transcripts.Store, channel Channel) *Service {
	topic := hub.Topic{
		Event:      gatewayproto.EventMessage,
		Scope:      auth.Read,
		Subscribed: true,
	}
	s := &Service{
		store:   store,
		channel: channel,
		publish: hub.Declare[gatewayproto.MessageEvent](h, topic),
	}
	s.Apply(spec.Policy{})
	hub.Handle(h, gatewayproto.MethodList, auth.Read, s.handleList)
	hub.Handle(h, gatewayproto.MethodListRouted, auth.Read, s.handleListRouted)
	hub.Handle(h, gatewayproto.MethodDescribe, auth.Read, s.handleDescribe)
	hub.Handle(h, gatewayproto.MethodMessages, auth.Read, s.handleMessages)
	hub.Handle(h, gatewayproto.MethodGetMessage, auth.Read, s.handleGetMessage)
	hub.Handle(h, gatewayproto.MethodSend, auth.Write, s.handleSend)
	return s
}

// Apply sets the policy that names the default agent and the main session.
func (s *Service) Apply(source spec.Policy) { s.policy.Store(policy.Compile(source)) }

// Receive records a message in the default agent's session with its sender, and returns that session's key.
// If the session already has a message with that id, it returns the key and transcripts.ErrDuplicate.
func (s *Service) Receive(ctx context.Context, in Inbound) (string, error) {
	defaultCaller, err := s.policy.Load().Resolve(policy.Caller{})
	if err != nil {
		return "", err
	}
	address := transcripts.Address{
		Key:   directSessionKey(defaultCaller.Agent, in.Route),
		Agent: defaultCaller.Agent,
		Kind:  kindOther,
		Route: in.Route,
		Name:  in.SenderName,
	}
	return address.Key, s.record(ctx, address, roleUser, in.ID, in.body())
}

// body returns the message in the form that the store keeps.
func (in Inbound) body() body {
	var blocks []block
	if in.Text != "" {
		blocks = append(blocks, block{Type: "text", Text: in.Text})
	}
	for _, attachment := range in.Attachments {
		blocks = append(blocks, block{Type: attachment.blockType(), Attachment: attachment})
	}
	return body{
		Content:       blocks,
		SenderID:      in.Route.To,
		SenderName:    in.SenderName,
		SenderIsOwner: in.FromOwner,
	}
}

// directSessionKey returns the key of an agent's session with one sender, or with one thread of that sender.
func directSessionKey(agent string, route transcripts.Route) string {
	key := "agent:" + agent + ":" + route.Channel + ":direct:" + escapeKeyPart(route.To)
	if route.Thread != "" {
		key += ":thread:" + escapeKeyPart(route.Thread)
	}
	return key
}

// escapeKeyPart percent-encodes a text for use as one part of a session key. Keys are split at colons and ignore case,
// so capitals are encoded too. Otherwise two senders could share a session, and get each other's replies.
func escapeKeyPart(text string) string {
	const unescaped = "abcdefghijklmnopqrstuvwxyz0123456789._-+@"
	var part strings.Builder
	for _, b := range []byte(text) {
		if strings.IndexByte(unescaped, b) >= 0 {
			part.WriteByte(b)
		} else {
			fmt.Fprintf(&part, "%%%02x", b)
		}
	}
	return part.String()
}

// record stores a message and then announces it. The message must have at least one block.
func (s *Service) record(ctx context.Context, address transcripts.Address, role, id string, content body) error {
	message := transcripts.Message{
		ID:   id,
		Role: role,
		Body: wire.Encode(content),
	}
	first := content.Content[0]
	summary := cmp.Or(first.Text, "["+first.Type+"]")

	s.recordMu.Lock()
	defer s.recordMu.Unlock()
	message.Time = time.Now()
	seq, err := s.store.Append(ctx, address, message, summary)
	if err != nil {
		return err
	}
	message.Seq = seq
	rendered, err := render(message)
	if err != nil {
		return err
	}
	s.publish(gatewayproto.MessageEvent{
		SessionKey:    address.Key,
		Message:       rendered,
		MessageID:     id,
		MessageSeq:    seq,
		SenderIsOwner: content.SenderIsOwner,
		LastRoute:     gatewayproto.LastRoute(routeOf(address.Route)),
	})
	return nil
}

// routeOf converts a stored route to the protocol's form.
func routeOf(route transcripts.Route) gatewayproto.Route {
	return gatewayproto.Route{
		Channel:  route.Channel,
		To:       route.To,
		ThreadID: gatewayproto.ThreadID(route.Thread),
	}
}

func isNotFound(err error) bool { return errors.Is(err, transcripts.ErrNotFound) }
