// Package gateway is our own Gateway: the conversations and approvals that
// "mcp serve" shows to an agent, over OpenClaw's WebSocket protocol. It has no agent loop.
package gateway

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-logr/logr"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/controller/gateway/approvals"
	"github.com/openclaw-go/openclaw-mcp/controller/gateway/hub"
	"github.com/openclaw-go/openclaw-mcp/controller/gateway/sessions"
	"github.com/openclaw-go/openclaw-mcp/controller/gateway/webhook"
	"github.com/openclaw-go/openclaw-mcp/runtime/state"
	"github.com/openclaw-go/openclaw-mcp/runtime/transcripts"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

const (
	// DefaultRetention is how long "gateway run" keeps a message unless told otherwise.
	DefaultRetention = 90 * 24 * time.Hour
	// pruneInterval is how often old messages are deleted, the first time after pruneDelay.
	pruneInterval = time.Hour
	pruneDelay    = time.Minute
)

// Options configures a Gateway.
type Options struct {
	State state.Dir
	// Gate checks the secret of each WebSocket client.
	Gate hub.Authenticator
	Log  logr.Logger
	// Version is told to clients.
	Version string
	// Retention is how long a message is kept. Zero is for ever.
	Retention time.Duration
}

// Gateway joins the WebSocket hub, the sessions, the webhook channel and the approvals.
type Gateway struct {
	opts      Options
	store     *transcripts.Store
	hub       *hub.Hub
	channel   *webhook.Channel
	sessions  *sessions.Service
	approvals *approvals.Broker

	mu   sync.Mutex // orders calls of Apply, and guards hash
	hash string
}

// New returns a Gateway. It touches no file.
func New(opts Options) *Gateway {
	g := &Gateway{
		opts: opts, store: transcripts.New(opts.State),
		hub: hub.New(opts.Gate, opts.Log, opts.Version), channel: webhook.New(opts.State, opts.Log),
	}
	g.sessions, g.approvals = sessions.Serve(g.hub, g.store, g.channel), approvals.Serve(g.hub)
	return g
}

// Start runs until ctx ends. It then denies the waiting calls, says goodbye to its clients and closes the transcripts.
func (g *Gateway) Start(ctx context.Context) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { g.hub.Start(serving) })
	if g.opts.Retention > 0 {
		running.Go(func() { g.prune(ctx) })
	}
	<-ctx.Done()
	g.approvals.Close()
	stop()
	running.Wait()
	return g.store.Close()
}

func (g *Gateway) prune(ctx context.Context) {
	for wait := pruneDelay; ; wait = pruneInterval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if err := g.store.Prune(ctx, time.Now().Add(-g.opts.Retention)); err != nil && ctx.Err() == nil {
			g.opts.Log.Error(err, "cannot delete old messages")
		}
	}
}

// Apply puts a config in force. Its error concerns the webhook's secret only; all else has applied.
func (g *Gateway) Apply(ctx context.Context, cfg *spec.Config) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hash != cfg.Hash {
		// The name that was allowed for good may now stand for another tool.
		g.hash = cfg.Hash
		g.approvals.Forget()
	}
	g.sessions.Apply(cfg.Policy)
	return g.channel.Apply(ctx, cfg)
}

// Files returns the secret files whose change calls for another Apply of cfg.
func (g *Gateway) Files(cfg *spec.Config) []string { return g.channel.Files(cfg) }

// WebSocket serves the upgrade at /. Origin and Host must have been checked.
func (g *Gateway) WebSocket() http.Handler { return g.hub }

// Webhook serves /channels/webhook, for every method. It does its own authentication.
func (g *Gateway) Webhook() http.Handler { return g.channel.Handler(g.sessions) }

// Clients counts the connected WebSocket clients.
func (g *Gateway) Clients() int { return g.hub.Clients() }

// Approvals returns the pool.Approver, which also lists and resolves the calls that wait.
func (g *Gateway) Approvals() *approvals.Broker { return g.approvals }

// AddTools registers sessions_list and sessions_history on the built-in server.
func (g *Gateway) AddTools(server *mcp.Server) { g.sessions.AddTools(server) }

// AppendDescriptor adds JSON of at most sessions.MaxDescriptorBytes to the caller's session, under a call id.
func (g *Gateway) AppendDescriptor(ctx context.Context, caller policy.Caller, callID string, descriptor jsontext.Value) error {
	return g.sessions.AppendDescriptor(ctx, caller, callID, descriptor)
}

// Descriptor returns what AppendDescriptor added, or an error that matches transcripts.ErrNotFound.
func (g *Gateway) Descriptor(ctx context.Context, caller policy.Caller, callID string) (jsontext.Value, error) {
	return g.sessions.Descriptor(ctx, caller, callID)
}
