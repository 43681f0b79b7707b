package conversations

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/runtime/backoff"
)

// reconnectBackoff spaces the attempts to connect.
var reconnectBackoff = backoff.Policy{Min: 100 * time.Millisecond, Max: 5 * time.Second}

const (
	// stableAfter is how long a connection must last for the backoff to start afresh.
	stableAfter = 5 * time.Second
	// refusedSecretDelay is the wait before a refused secret is offered again.
	// It is long enough that the retries never make the Gateway lock this client out.
	refusedSecretDelay = 30 * time.Second
	// prepareTimeout bounds the requests that follow the handshake.
	prepareTimeout = 30 * time.Second
)

// link keeps one connection to the Gateway, and reconnects when it is lost.
type link struct {
	log          logr.Logger
	findEndpoint func(context.Context) (gatewayproto.Endpoint, error)
	dialOptions  gatewayproto.DialOptions
	// prepare runs on each new connection before any tool can use it.
	prepare func(context.Context, *gatewayproto.Client) error

	// attempted is closed when the first attempt to connect has ended. Until then, state is nil.
	attempted chan struct{}
	state     atomic.Pointer[linkState]

	// lastRefused belongs to the goroutine that calls run.
	lastRefused refusedSecret
}

// linkState is a connection, or the reason why there is none.
type linkState struct {
	client *gatewayproto.Client
	err    error
}

// refusedSecret records an attempt that failed because of its secret.
type refusedSecret struct {
	url         string
	credentials gatewayproto.Credentials
	at          time.Time
	err         error
}

// blocks reports whether an attempt would offer the same secret to the same Gateway too soon.
func (r refusedSecret) blocks(endpoint gatewayproto.Endpoint) bool {
	sameAttempt := r.url == endpoint.URL.String() && r.credentials == endpoint.Credentials
	return sameAttempt && time.Since(r.at) < refusedSecretDelay
}

// client returns the connection.
// It waits only for the first attempt to connect: during a later outage it fails at once.
func (l *link) client(ctx context.Context) (*gatewayproto.Client, error) {
	select {
	case <-l.attempted:
		state := l.state.Load()
		return state.client, state.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// outage returns why there is no connection, without waiting. It returns nil during the first attempt.
func (l *link) outage() error {
	if state := l.state.Load(); state != nil {
		return state.err
	}
	return nil
}

// call sends one request on the link's current connection.
func call[Result, Params any](ctx context.Context, l *link, method string, params Params) (Result, error) {
	client, err := l.client(ctx)
	if err != nil {
		var none Result
		return none, err
	}
	return gatewayproto.Call[Result](ctx, client, method, params)
}

// run connects and reconnects until ctx ends.
func (l *link) run(ctx context.Context) {
	failures := 0
	for {
		uptime, err := l.runConnection(ctx)
		if ctx.Err() != nil {
			return
		}
		l.setState(linkState{err: fmt.Errorf("not connected to the Gateway, and retrying: %w", err)})
		if uptime > stableAfter {
			failures = 0
		}
		failures++
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconnectBackoff.Delay(failures)):
		}
	}
}

// runConnection connects once and waits for the connection to end. It returns how long it lasted and why it ended.
func (l *link) runConnection(ctx context.Context) (time.Duration, error) {
	client, err := l.connect(ctx)
	if err != nil {
		return 0, err
	}
	connectedAt := time.Now()
	l.setState(linkState{client: client})
	stop := context.AfterFunc(ctx, client.Close)
	defer stop()
	err = client.Wait()
	return time.Since(connectedAt), fmt.Errorf("the connection was lost: %w", err)
}

// setState publishes a state. It logs a failure only if it differs from the one before.
func (l *link) setState(state linkState) {
	previous := l.state.Swap(&state)
	first := previous == nil
	if first {
		close(l.attempted)
	}
	switch {
	case state.err == nil && first:
		hello := state.client.Hello
		l.log.V(1).Info("connected to the Gateway", "version", hello.Server.Version, "scopes", hello.Auth.Scopes)
	case state.err == nil:
		l.log.Info("connected to the Gateway")
	case first || previous.err == nil || previous.err.Error() != state.err.Error():
		l.log.Info(state.err.Error())
	}
}

// connect returns a connection that is ready for the tools. The caller must close it.
func (l *link) connect(ctx context.Context) (*gatewayproto.Client, error) {
	endpoint, err := l.findEndpoint(ctx)
	if err != nil {
		return nil, err
	}
	client, err := l.dial(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	if err := l.prepare(ctx, client); err != nil {
		client.Close()
		return nil, fmt.Errorf("%s granted the scopes %q and then failed: %w", endpoint, client.Hello.Auth.Scopes, err)
	}
	return client, nil
}

// dial opens a connection. Its errors name the remedy.
func (l *link) dial(ctx context.Context, endpoint gatewayproto.Endpoint) (*gatewayproto.Client, error) {
	if l.lastRefused.blocks(endpoint) {
		return nil, l.lastRefused.err
	}
	client, err := gatewayproto.Dial(ctx, endpoint, l.dialOptions)
	if err == nil {
		return client, nil
	}
	refusal, refused := errors.AsType[*gatewayproto.Error](err)
	if !refused {
		return nil, fmt.Errorf("cannot reach %s: %w; "+
			`start one with "openclaw gateway run", or name another with --url`, endpoint, err)
	}
	err = explainRefusal(endpoint, refusal)
	if isAuthFailure(refusal) {
		l.lastRefused = refusedSecret{
			url:         endpoint.URL.String(),
			credentials: endpoint.Credentials,
			at:          time.Now(),
			err:         err,
		}
	}
	return nil, err
}

func isAuthFailure(refusal *gatewayproto.Error) bool {
	return strings.HasPrefix(string(refusal.Details.Code), "AUTH_")
}

func explainRefusal(endpoint gatewayproto.Endpoint, refusal *gatewayproto.Error) error {
	switch {
	case refusal.Code == gatewayproto.NotPaired || refusal.Details.Code == gatewayproto.PairingRequired:
		return fmt.Errorf(`%s has not paired this device yet; on its host, run "openclaw devices approve %s"`,
			endpoint, shellSafeID(refusal.Details.RequestID))
	case !isAuthFailure(refusal) || refusal.Details.Code == gatewayproto.RateLimited:
		return fmt.Errorf("%s refused the connection: %w", endpoint, refusal)
	case endpoint.Credentials == gatewayproto.Credentials{}:
		return fmt.Errorf("%s needs a secret; give it with --token-file or --password-file, "+
			"since the config's goes only to the config's own Gateway", endpoint)
	}
	return fmt.Errorf("%s refused the secret (%w); give the right one with --token-file or --password-file",
		endpoint, refusal)
}

// shellSafeID returns a placeholder in place of an id that could be taken for a flag or for shell syntax.
// The id comes from the Gateway, and goes into a command that the user is told to run.
func shellSafeID(id string) string {
	const safeCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_"
	if id == "" || id[0] == '-' || !consistsOf(id, safeCharacters) {
		return "<requestId>"
	}
	return id
}
