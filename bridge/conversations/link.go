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
)

const (
	// The pause between attempts to connect doubles from minRetry to maxRetry.
	minRetry = 100 * time.Millisecond
	maxRetry = 5 * time.Second
	// refusedRetry is the pause before a refused secret is offered again, long enough never to cause a lockout.
	refusedRetry = 30 * time.Second
	// prepareTimeout bounds the requests that follow a hello.
	prepareTimeout = 30 * time.Second
)

// link keeps the connection to the Gateway.
type link struct {
	log      logr.Logger
	endpoint func(context.Context) (gatewayproto.Endpoint, error)
	dial     gatewayproto.DialOptions
	prepare  func(context.Context, *gatewayproto.Client) error

	tried chan struct{} // closed once state is set
	state atomic.Pointer[linkState]

	// refused is the last attempt whose secret was wrong. Only run uses it.
	refused struct {
		endpoint string
		secret   gatewayproto.Credentials
		at       time.Time
		err      error
	}
}

// linkState is a connection, or the reason why there is none.
type linkState struct {
	client *gatewayproto.Client
	err    error
}

// client returns the connection. It waits for the first attempt only: later outages fail at once.
func (l *link) client(ctx context.Context) (*gatewayproto.Client, error) {
	select {
	case <-l.tried:
		state := l.state.Load()
		return state.client, state.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *link) run(ctx context.Context) {
	for pause := minRetry; ; pause = min(2*pause, maxRetry) {
		client, err := l.connect(ctx)
		if err == nil {
			began := time.Now()
			l.set(client, nil)
			stop := context.AfterFunc(ctx, client.Close)
			err = fmt.Errorf("the connection was lost: %w", client.Wait())
			stop()
			if time.Since(began) > maxRetry {
				pause = minRetry
			}
		}
		if ctx.Err() != nil {
			return
		}
		l.set(nil, fmt.Errorf("not connected to the Gateway, and retrying: %w", err))
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// set publishes a state, and logs it if it is news.
func (l *link) set(client *gatewayproto.Client, err error) {
	last := l.state.Swap(&linkState{client, err})
	if last == nil {
		close(l.tried)
	}
	switch {
	case err == nil && last == nil:
		l.log.V(1).Info("connected to the Gateway", "version", client.Hello.Server.Version, "scopes", client.Hello.Auth.Scopes)
	case err == nil:
		l.log.Info("connected to the Gateway")
	case last == nil || fmt.Sprint(last.err) != err.Error():
		l.log.Info(err.Error())
	}
}

func (l *link) connect(ctx context.Context) (*gatewayproto.Client, error) {
	to, err := l.endpoint(ctx)
	if err != nil {
		return nil, err
	}
	last := &l.refused
	if last.endpoint == to.URL.String() && last.secret == to.Credentials && time.Since(last.at) < refusedRetry {
		return nil, last.err
	}
	client, err := gatewayproto.Dial(ctx, to, l.dial)
	if refusal, ok := errors.AsType[*gatewayproto.Error](err); ok {
		err = explainRefusal(to, refusal)
		if concernsSecret(refusal) {
			last.endpoint, last.secret, last.at, last.err = to.URL.String(), to.Credentials, time.Now(), err
		}
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w; start one with \"openclaw gateway run\", or name another with --url", to, err)
	}
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	if err := l.prepare(ctx, client); err != nil {
		client.Close()
		return nil, fmt.Errorf("%s granted the scopes %q and then failed: %w", to, client.Hello.Auth.Scopes, err)
	}
	return client, nil
}

func concernsSecret(refusal *gatewayproto.Error) bool {
	return strings.HasPrefix(string(refusal.Details.Code), "AUTH_")
}

func explainRefusal(to gatewayproto.Endpoint, refusal *gatewayproto.Error) error {
	switch {
	case refusal.Code == gatewayproto.NotPaired || refusal.Details.Code == gatewayproto.PairingRequired:
		return fmt.Errorf("%s has not paired this device yet; on its host, run \"openclaw devices approve %s\"", to, plainID(refusal.Details.RequestID))
	case !concernsSecret(refusal) || refusal.Details.Code == gatewayproto.RateLimited:
		return fmt.Errorf("%s refused the connection: %w", to, refusal)
	case to.Credentials == gatewayproto.Credentials{}:
		return fmt.Errorf("%s needs a secret; give it with --token-file or --password-file, since the config's goes only to the config's own Gateway", to)
	}
	return fmt.Errorf("%s refused the secret (%w); give the right one with --token-file or --password-file", to, refusal)
}

// plainID keeps a Gateway's text out of a command that the user is told to run, unless it is a mere id.
func plainID(id string) string {
	if id == "" || id[0] == '-' || strings.Trim(strings.ToLower(id), "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return "<requestId>"
	}
	return id
}

// call sends one request on the current connection.
func call[Result, Params any](ctx context.Context, l *link, method string, params Params) (Result, error) {
	client, err := l.client(ctx)
	if err != nil {
		var none Result
		return none, err
	}
	return gatewayproto.Call[Result](ctx, client, method, params)
}
