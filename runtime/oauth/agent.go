package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Limits on each request for metadata, a registration or a token.
const (
	RequestTimeout   = 30 * time.Second
	MaxDocumentBytes = 1 << 20
	MaxRedirects     = 5
)

// agent speaks OAuth on behalf of one server, with that server's client secrets in hand.
type agent struct {
	Server
	url                      *url.URL
	clientSecret, privateKey string
}

func newAgent(ctx context.Context, server Server, cfg spec.OAuth) (*agent, error) {
	server.Config = cfg
	if server.Base == nil {
		server.Base = http.DefaultTransport
	}
	a := &agent{Server: server}
	var err error
	if a.url, err = url.Parse(server.URL); err != nil || a.url.Host == "" {
		return nil, fmt.Errorf("server %q needs an HTTP url to use OAuth", server.Name)
	}
	if a.clientSecret, err = a.resolve(ctx, "oauth.clientSecret", cfg.ClientSecret); err != nil {
		return nil, err
	}
	if a.privateKey, err = a.resolve(ctx, "oauth.privateKey", cfg.PrivateKey); err != nil {
		return nil, err
	}
	if a.privateKey != "" {
		if _, _, err := signingKey(a.privateKey, nil); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *agent) resolve(ctx context.Context, key string, value spec.Value) (string, error) {
	text, err := a.Secrets.Resolve(ctx, value)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	a.reveal(text)
	return text, nil
}

// binding is the digest of the settings and secrets that a token is obtained with.
func (a *agent) binding() string {
	cfg := a.Config
	parts := []string{cfg.ClientID, a.clientSecret, a.privateKey, cfg.KeyID}
	if browserless(cfg) {
		parts = append(parts, string(cfg.Grant))
		if cfg.AuthProfileID == "" {
			parts = append(parts, cfg.Scope)
		}
	}
	if idp := cfg.IdentityProvider; idp != nil {
		parts = append(parts, idp.Issuer, idp.TokenURL, idp.ClientID)
	}
	return digest(parts...)
}

// RoundTrip adds the entry's headers hop by hop, so that they never follow a redirect to another origin.
func (a *agent) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if req.Header.Get("Accept") == "" {
		req.Header.Set("Accept", "application/json")
	}
	for name, value := range a.Headers {
		if !SameOrigin(req.URL, a.url) || strings.EqualFold(name, "Authorization") || req.Header.Get(name) != "" {
			continue
		}
		text, err := a.Secrets.Resolve(req.Context(), value)
		if err != nil {
			closeBody(req)
			return nil, fmt.Errorf("header %s: %w", name, err)
		}
		req.Header.Set(name, text)
	}
	return a.Base.RoundTrip(req)
}

func closeBody(req *http.Request) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
}

func (a *agent) httpClient() *http.Client {
	return &http.Client{Transport: a, Timeout: RequestTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > MaxRedirects {
			return fmt.Errorf("more than %d redirects", MaxRedirects)
		}
		if via[0].Method != http.MethodGet && !SameOrigin(next.URL, via[0].URL) {
			return fmt.Errorf("refused a redirect to another origin, %s", quote(origin(next.URL)))
		}
		next.Header.Del("Referer") // It would repeat a secret in the server's query.
		return a.checkAddress(next.URL.String())
	}}
}

// send makes one request. The body, if any, is JSON.
func (a *agent) send(ctx context.Context, method, address, body string, header http.Header) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, unreachable(err)
	}
	if header != nil {
		req.Header = header
	}
	if body != "" && req.Header.Get("Content-Type") == "" {
		req.Header.Set("Content-Type", "application/json")
	}
	req.URL.User = nil
	resp, err := a.httpClient().Do(req)
	if err != nil {
		return nil, unreachable(err)
	}
	return resp, nil
}

// unreachable restates an HTTP client's error without the query of its URL.
func unreachable(err error) error {
	failure, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	if u, err := url.Parse(failure.URL); err == nil && u.Host != "" {
		return fmt.Errorf("request to %s: %w", quote(canonical(u)), failure.Err)
	}
	return failure.Err
}

// transient reports whether a status says "not now" rather than "no".
func transient(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// decode reads a JSON body. It reports false for any other kind, and for an oversized or broken one returns an error.
func decode[T any](resp *http.Response, into *T) (bool, error) {
	// Some MCP servers answer a GET of any path with their event stream, which has no end to wait for.
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return false, nil
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, MaxDocumentBytes+1))
	if err == nil && len(data) > MaxDocumentBytes {
		err = fmt.Errorf("it is larger than %d bytes", MaxDocumentBytes)
	}
	if err != nil {
		return false, fmt.Errorf("read the answer of %s: %w", quote(canonical(resp.Request.URL)), err)
	}
	return json.Unmarshal(data, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) == nil, nil
}
