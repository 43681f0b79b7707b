package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
)

// maxName is the length, in characters, at which a client's own name is cut.
const maxName = 64

// accept upgrades a request and shakes hands. It returns nil, having closed the connection, unless the client was admitted.
func (h *Hub) accept(w http.ResponseWriter, r *http.Request) *client {
	// The library's own check of Origin would refuse the reverse proxies that the gateway admits.
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return nil
	}
	socket.SetReadLimit(gatewayproto.MaxHandshakeBytes)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), gatewayproto.HandshakeTimeout)
	defer cancel()
	go func() {
		select {
		case <-h.stopping:
			cancel()
		case <-ctx.Done():
		}
	}()

	nonce := rand.Text()
	request, err := challenge(ctx, socket, nonce)
	if err != nil && !errors.Is(err, gatewayproto.ErrMalformed) {
		_ = socket.CloseNow()
		return nil
	}
	c, refusal := h.identify(r, request, nonce)
	if refusal == nil {
		c.socket = socket
		if refusal = h.admit(c, request.ID, rand.Text()); refusal == nil {
			return c
		}
	}
	h.log.V(1).Info("refused a client", "from", r.RemoteAddr, "reason", refusal.Message)
	_ = write(ctx, socket, response(cmp.Or(request.ID, "invalid"), nil, refusal))
	_ = socket.Close(closeCode(refusal), string(cmp.Or(refusal.Details.Code, refusal.Code)))
	return nil
}

func challenge(ctx context.Context, socket *websocket.Conn, nonce string) (gatewayproto.Frame, error) {
	payload, err := gatewayproto.Encode(gatewayproto.Challenge{Nonce: nonce, TS: time.Now().UnixMilli()})
	if err == nil {
		err = write(ctx, socket, gatewayproto.Frame{Type: gatewayproto.Event, Event: gatewayproto.EventChallenge, Payload: payload})
	}
	if err != nil {
		return gatewayproto.Frame{}, err
	}
	return gatewayproto.ReadFrame(ctx, socket)
}

// identify checks a client's first request. The secret alone admits: a device proof must be true, but needs no pairing.
func (h *Hub) identify(r *http.Request, request gatewayproto.Frame, nonce string) (*client, *gatewayproto.Error) {
	params, err := gatewayproto.Decode[gatewayproto.ConnectParams](request.Params)
	switch {
	case request.Type != gatewayproto.Request || request.Method != gatewayproto.MethodConnect:
		return nil, gatewayproto.Invalid("", "the first request must be connect")
	case err != nil || params.Client.ID == "":
		return nil, gatewayproto.Invalid("", "invalid connect params")
	case params.MinProtocol > gatewayproto.Version || params.MaxProtocol < gatewayproto.Version:
		return nil, gatewayproto.Invalid(gatewayproto.ProtocolMismatch, fmt.Sprintf("this gateway speaks protocol %d only", gatewayproto.Version))
	case cmp.Or(params.Role, gatewayproto.RoleOperator) != gatewayproto.RoleOperator:
		return nil, gatewayproto.Invalid("", "this gateway admits the operator role only")
	}
	if refusal := params.VerifyDevice(nonce, time.Now()); refusal != nil {
		return nil, refusal
	}
	identity, refusal := h.gate.AuthenticateSecret(r, cmp.Or(params.Auth.Token, params.Auth.Password))
	if refusal != nil {
		return nil, gatewayproto.Invalid(secretFault(refusal, params.Auth), refusal.Message)
	}
	if identity.Agent != "" {
		return nil, gatewayproto.Invalid(gatewayproto.TokenMismatch, "an agent token is valid only on /mcp; use the operator's secret")
	}
	c := &client{
		hub: h, revoked: identity.Revoked, wake: make(chan struct{}, 1), slow: make(chan struct{}),
		peer: Peer{Principal: identity.Principal, Name: fmt.Sprintf("%.*s", maxName, cmp.Or(params.Client.DisplayName, params.Client.ID))},
	}
	for _, name := range params.Scopes {
		if scope := auth.ParseScopes([]string{name}); identity.Scopes.Has(scope) {
			c.scopes |= scope
		}
	}
	return c, nil
}

func secretFault(refusal *httperr.Error, given gatewayproto.Credentials) gatewayproto.Code {
	switch {
	case refusal.Status == http.StatusTooManyRequests:
		return gatewayproto.RateLimited
	case given.Token != "":
		return gatewayproto.TokenMismatch
	case given.Password != "":
		return gatewayproto.PasswordMismatch
	}
	return gatewayproto.TokenMissing
}

func closeCode(refusal *gatewayproto.Error) websocket.StatusCode {
	switch {
	case refusal.Details.Code == gatewayproto.ProtocolMismatch:
		return websocket.StatusProtocolError
	case refusal.Code == gatewayproto.Unavailable:
		return websocket.StatusTryAgainLater
	}
	return websocket.StatusPolicyViolation
}
