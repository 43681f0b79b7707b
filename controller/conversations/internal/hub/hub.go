// Package hub is the server side of the Gateway protocol: it admits WebSocket
// clients, routes their requests to methods and fans events out to them.
package hub

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
)

const (
	// MaxClients bounds the admitted connections.
	MaxClients = 1024
	// MaxHandshakes bounds those that have yet to prove themselves.
	MaxHandshakes = 128
	// MaxRequests bounds the unanswered requests of one client.
	MaxRequests = 64
	// MaxBufferedBytes is how far a client may fall behind before it is dropped.
	MaxBufferedBytes = 50 << 20
	// closeGrace is how long a client has to take its last frames.
	closeGrace = time.Second
)

// Authenticator checks the secret of a handshake.
type Authenticator interface {
	AuthenticateSecret(r *http.Request, secret string) (auth.Identity, *httperr.Error)
}

// Peer is the client behind a request.
type Peer struct {
	// Principal is who it proved to be, and Name what it calls itself.
	Principal, Name string
}

// Topic is a kind of event, and who receives it.
type Topic struct {
	Event string
	Scope auth.Scopes
	// Subscribed limits it to the clients that have called gatewayproto.MethodSubscribe.
	Subscribed bool
}

type method struct {
	scope auth.Scopes
	call  func(context.Context, *client, jsontext.Value) (jsontext.Value, error)
}

// Hub holds the connected clients. Its methods and topics are declared before it serves.
type Hub struct {
	gate    Authenticator
	log     logr.Logger
	version string
	methods map[string]method
	events  []string

	handshakes chan struct{}
	stopping   chan struct{}
	serving    sync.WaitGroup

	mu      sync.Mutex // guards clients, and the closing of stopping
	clients map[*client]struct{}
}

// New returns a Hub that tells its clients the given version.
func New(gate Authenticator, log logr.Logger, version string) *Hub {
	h := &Hub{
		gate: gate, log: log, version: version, methods: map[string]method{},
		events:     []string{gatewayproto.EventChallenge, gatewayproto.EventTick, gatewayproto.EventShutdown},
		handshakes: make(chan struct{}, MaxHandshakes), stopping: make(chan struct{}), clients: map[*client]struct{}{},
	}
	h.methods[gatewayproto.MethodSubscribe] = method{auth.Read, func(_ context.Context, c *client, _ jsontext.Value) (jsontext.Value, error) {
		c.subscribed.Store(true)
		return jsontext.Value(`{"subscribed":true}`), nil
	}}
	return h
}

// Handle declares a method. A *gatewayproto.Error from it is sent as it is, and any other error as Unavailable.
func Handle[Params, Result any](h *Hub, name string, scope auth.Scopes, handler func(context.Context, Peer, Params) (Result, error)) {
	h.methods[name] = method{scope, func(ctx context.Context, c *client, raw jsontext.Value) (jsontext.Value, error) {
		params, err := gatewayproto.Decode[Params](raw)
		if err != nil {
			return nil, gatewayproto.Invalid("", "invalid "+name+" params: "+err.Error())
		}
		result, err := handler(ctx, c.peer, params)
		if err != nil {
			return nil, err
		}
		return gatewayproto.Encode(result)
	}}
}

// Declare declares a topic, and returns the function that publishes to it. That never waits for a client.
func Declare[Payload any](h *Hub, topic Topic) func(Payload) {
	h.events = append(h.events, topic.Event)
	return func(payload Payload) {
		data, err := gatewayproto.Encode(payload)
		if err != nil {
			h.log.Error(err, "cannot encode an event", "event", topic.Event)
			return
		}
		h.broadcast(topic, data)
	}
}

func (h *Hub) broadcast(topic Topic, payload jsontext.Value) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for c := range h.clients {
		if c.scopes.Has(topic.Scope) && (!topic.Subscribed || c.subscribed.Load()) {
			c.enqueue(gatewayproto.Frame{Type: gatewayproto.Event, Event: topic.Event, Payload: payload})
		}
	}
}

// Clients counts the admitted connections.
func (h *Hub) Clients() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.clients)
}

// Start ticks until ctx ends. It then says goodbye to each client, and waits for their requests to end.
func (h *Hub) Start(ctx context.Context) {
	ticker := time.NewTicker(gatewayproto.TickInterval)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			tick, _ := gatewayproto.Encode(struct {
				TS int64 `json:"ts"`
			}{now.UnixMilli()})
			h.broadcast(Topic{Event: gatewayproto.EventTick}, tick)
		case <-ctx.Done():
			h.broadcast(Topic{Event: gatewayproto.EventShutdown}, jsontext.Value(`{"reason":"gateway stopping"}`))
			h.mu.Lock()
			close(h.stopping)
			h.mu.Unlock()
			h.serving.Wait()
			return
		}
	}
}

// ServeHTTP upgrades a request, whose Origin and Host have been checked, and serves it to its end.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.enter(); err != nil {
		(&httperr.Error{Status: http.StatusServiceUnavailable, Type: "unavailable", Message: err.Error(), RetryAfter: time.Second}).Write(w)
		return
	}
	defer h.serving.Done()
	c := h.accept(w, r)
	<-h.handshakes
	if c == nil {
		return
	}
	h.log.V(1).Info("client connected", "principal", c.peer.Principal, "name", c.peer.Name)
	if errors.Is(c.serve(context.WithoutCancel(r.Context())), errSlow) {
		h.log.Info("dropped a client that was not reading", "principal", c.peer.Principal, "name", c.peer.Name)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.clients, c)
}

// enter takes a handshake's place.
func (h *Hub) enter() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	select {
	case <-h.stopping:
		return errors.New("the gateway is stopping")
	default:
	}
	select {
	case h.handshakes <- struct{}{}:
		h.serving.Add(1)
		return nil
	default:
		return errors.New("too many handshakes are in progress; try again")
	}
}

// admit registers a client. Its hello is queued first, so that no event precedes it and none after it is missed.
func (h *Hub) admit(c *client, requestID, connID string) *gatewayproto.Error {
	hello, err := gatewayproto.Encode(gatewayproto.Hello{
		Type: "hello-ok", Protocol: gatewayproto.Version,
		Server:   gatewayproto.ServerInfo{Version: h.version, ConnID: connID},
		Features: gatewayproto.Features{Methods: slices.Sorted(maps.Keys(h.methods)), Events: h.events},
		Auth:     gatewayproto.Grant{Role: gatewayproto.RoleOperator, Scopes: c.scopes.Names()},
		Policy: gatewayproto.Limits{
			MaxPayload: gatewayproto.MaxFrameBytes, MaxBufferedBytes: MaxBufferedBytes, TickIntervalMs: gatewayproto.TickInterval.Milliseconds(),
		},
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.clients) >= MaxClients {
		return &gatewayproto.Error{Code: gatewayproto.Unavailable, Message: "the gateway has too many clients; close some"}
	}
	c.socket.SetReadLimit(gatewayproto.MaxFrameBytes)
	c.enqueue(response(requestID, hello, err))
	h.clients[c] = struct{}{}
	return nil
}

func response(id string, payload jsontext.Value, err error) gatewayproto.Frame {
	if err == nil {
		return gatewayproto.Frame{Type: gatewayproto.Response, ID: id, OK: new(true), Payload: payload}
	}
	refusal, ok := errors.AsType[*gatewayproto.Error](err)
	if !ok {
		refusal = &gatewayproto.Error{Code: gatewayproto.Unavailable, Message: err.Error()}
	}
	return gatewayproto.Frame{Type: gatewayproto.Response, ID: id, OK: new(false), Error: refusal}
}

func write(ctx context.Context, socket *websocket.Conn, frame gatewayproto.Frame) error {
	data, err := gatewayproto.Encode(frame)
	if err != nil {
		return err
	}
	return socket.Write(ctx, websocket.MessageText, data)
}
