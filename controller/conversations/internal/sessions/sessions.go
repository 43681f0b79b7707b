// Package sessions is the Gateway's view of the transcripts: it records what
// channels bring and what clients send, and answers the methods and tools that read them.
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

// Reply is a message on its way out.
type Reply struct {
	ID, SessionKey, Text string
	Route                transcripts.Route
}

// Inbound is a message that a channel has admitted.
type Inbound struct {
	// Route leads back to the sender, whose id is its To.
	Route                transcripts.Route
	ID, SenderName, Text string
	FromOwner            bool
	Attachments          []Attachment
}

// Service owns the sessions of one store.
type Service struct {
	store   *transcripts.Store
	channel Channel
	publish func(gatewayproto.MessageEvent)
	policy  atomic.Pointer[policy.Policy]
	sending singleflight.Group
	lists   listCache
	// recording keeps events in the order of their transcripts.
	recording sync.Mutex
}

// Serve returns a Service that answers the session methods of a hub, and replies through channel.
func Serve(h *hub.Hub, store *transcripts.Store, channel Channel) *Service {
	s := &Service{
		store: store, channel: channel,
		publish: hub.Declare[gatewayproto.MessageEvent](h, hub.Topic{Event: gatewayproto.EventMessage, Scope: auth.Read, Subscribed: true}),
	}
	s.Apply(spec.Policy{})
	hub.Handle(h, gatewayproto.MethodList, auth.Read, s.list(false))
	hub.Handle(h, gatewayproto.MethodListRouted, auth.Read, s.list(true))
	hub.Handle(h, gatewayproto.MethodDescribe, auth.Read, s.describe)
	hub.Handle(h, gatewayproto.MethodMessages, auth.Read, s.messages)
	hub.Handle(h, gatewayproto.MethodGetMessage, auth.Read, s.message)
	hub.Handle(h, gatewayproto.MethodSend, auth.Write, s.send)
	return s
}

// Apply sets the policy that names the default agent and the main session.
func (s *Service) Apply(source spec.Policy) { s.policy.Store(policy.Compile(source)) }

// Receive records a message in the default agent's session with its sender, and returns that session's key.
// A message whose id the session already has gives transcripts.ErrDuplicate.
func (s *Service) Receive(ctx context.Context, in Inbound) (string, error) {
	caller, err := s.policy.Load().Resolve(policy.Caller{})
	if err != nil {
		return "", err
	}
	key := "agent:" + caller.Agent + ":" + in.Route.Channel + ":direct:" + escape(in.Route.To)
	if in.Route.Thread != "" {
		key += ":thread:" + escape(in.Route.Thread)
	}
	content := body{SenderID: in.Route.To, SenderName: in.SenderName, SenderIsOwner: in.FromOwner}
	if in.Text != "" {
		content.Content = append(content.Content, block{Type: "text", Text: in.Text})
	}
	for _, attachment := range in.Attachments {
		kind, _, _ := strings.Cut(attachment.MIMEType, "/")
		if kind != "image" && kind != "audio" && kind != "video" {
			kind = "file"
		}
		content.Content = append(content.Content, block{Type: kind, Attachment: attachment})
	}
	to := transcripts.Address{Key: key, Agent: caller.Agent, Kind: kindOther, Route: in.Route, Name: in.SenderName}
	return key, s.record(ctx, to, roleUser, in.ID, content)
}

// escape makes a sender's text one part of a session key. Keys ignore case and are split at colons,
// so capitals are escaped too: no two senders may share a session, and so a route.
func escape(text string) string {
	var part strings.Builder
	for _, b := range []byte(text) {
		if 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || strings.IndexByte("._-+@", b) >= 0 {
			part.WriteByte(b)
		} else {
			fmt.Fprintf(&part, "%%%02x", b)
		}
	}
	return part.String()
}

// record stores a message, whose content is not empty, and then announces it.
func (s *Service) record(ctx context.Context, to transcripts.Address, role, id string, content body) (err error) {
	message := transcripts.Message{ID: id, Role: role, Body: wire.Encode(content)}
	first := content.Content[0]
	s.recording.Lock()
	defer s.recording.Unlock()
	message.Time = time.Now()
	if message.Seq, err = s.store.Append(ctx, to, message, cmp.Or(first.Text, "["+first.Type+"]")); err != nil {
		return err
	}
	rendered, err := render(message)
	if err == nil {
		s.publish(gatewayproto.MessageEvent{
			SessionKey: to.Key, Message: rendered, MessageID: id, MessageSeq: message.Seq,
			SenderIsOwner: content.SenderIsOwner, LastRoute: gatewayproto.LastRoute(routeOf(to.Route)),
		})
	}
	return err
}

func routeOf(route transcripts.Route) gatewayproto.Route {
	return gatewayproto.Route{Channel: route.Channel, To: route.To, ThreadID: gatewayproto.ThreadID(route.Thread)}
}

func missing(err error) bool { return errors.Is(err, transcripts.ErrNotFound) }
