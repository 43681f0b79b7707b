package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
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

const formMediaType = "application/x-www-form-urlencoded"

// oauthClient makes the OAuth requests for one server. It holds that server's resolved secrets, and stores nothing.
type oauthClient struct {
	Server
	serverURL    *url.URL
	clientSecret string
	privateKey   string
}

// newOAuthClient resolves the secrets in cfg, which takes the place of server.Config.
func newOAuthClient(ctx context.Context, server Server, cfg spec.OAuth) (*oauthClient, error) {
	server.Config = cfg
	if server.Base == nil {
		server.Base = http.DefaultTransport
	}
	serverURL, err := url.Parse(server.URL)
	if err != nil || serverURL.Host == "" {
		return nil, fmt.Errorf("server %q needs an HTTP url to use OAuth", server.Name)
	}
	clientSecret, err := server.resolveSecret(ctx, "oauth.clientSecret", cfg.ClientSecret)
	if err != nil {
		return nil, err
	}
	privateKey, err := server.resolveSecret(ctx, "oauth.privateKey", cfg.PrivateKey)
	if err != nil {
		return nil, err
	}
	if privateKey != "" {
		if _, _, err := signingKey(privateKey, nil); err != nil {
			return nil, err
		}
	}
	return &oauthClient{
		Server:       server,
		serverURL:    serverURL,
		clientSecret: clientSecret,
		privateKey:   privateKey,
	}, nil
}

// resolveSecret looks up the value of a config key, and reports it to OnSecret.
func (s Server) resolveSecret(ctx context.Context, key string, value spec.Value) (string, error) {
	text, err := s.Secrets.Resolve(ctx, value)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	s.reportSecrets(text)
	return text, nil
}

// settingsDigest identifies the settings and secrets with which this client obtains tokens.
func (o *oauthClient) settingsDigest() string {
	cfg := o.Config
	parts := []string{cfg.ClientID, o.clientSecret, o.privateKey, cfg.KeyID}
	if browserless(cfg) {
		parts = append(parts, string(cfg.Grant))
		// The servers of a profile share one token, even if each asks for its own scope.
		if cfg.AuthProfileID == "" {
			parts = append(parts, cfg.Scope)
		}
	}
	if provider := cfg.IdentityProvider; provider != nil {
		parts = append(parts, provider.Issuer, provider.TokenURL, provider.ClientID)
	}
	// The resource counts only if it is set, so that a token which was stored without that key keeps its digest.
	if overridesResource(cfg) {
		parts = append(parts, "resource="+cfg.Resource)
	}
	return digest(parts...)
}

// RoundTrip adds the entry's headers to requests for the server's origin. They are added here, for each hop, so that
// they never follow a redirect to another origin.
func (o *oauthClient) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if req.Header.Get("Accept") == "" {
		req.Header.Set("Accept", "application/json")
	}
	if SameOrigin(req.URL, o.serverURL) {
		if err := o.addEntryHeaders(req); err != nil {
			closeBody(req)
			return nil, err
		}
	}
	return o.Base.RoundTrip(req)
}

// addEntryHeaders adds the configured headers that req does not have yet, except Authorization.
func (o *oauthClient) addEntryHeaders(req *http.Request) error {
	for name, value := range o.Headers {
		if strings.EqualFold(name, "Authorization") || req.Header.Get(name) != "" {
			continue
		}
		text, err := o.Secrets.Resolve(req.Context(), value)
		if err != nil {
			return fmt.Errorf("header %s: %w", name, err)
		}
		req.Header.Set(name, text)
	}
	return nil
}

// closeBody does what a RoundTripper must do with a request that it does not send.
func closeBody(req *http.Request) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
}

func (o *oauthClient) httpClient() *http.Client {
	return &http.Client{
		Transport:     o,
		Timeout:       RequestTimeout,
		CheckRedirect: o.checkRedirect,
	}
}

// checkRedirect lets only a GET go on to another origin, since the other requests may carry secrets.
func (o *oauthClient) checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > MaxRedirects {
		return fmt.Errorf("more than %d redirects", MaxRedirects)
	}
	if first := via[0]; first.Method != http.MethodGet && !SameOrigin(next.URL, first.URL) {
		return fmt.Errorf("refused a redirect to another origin, %s", quote(origin(next.URL)))
	}
	// The Referer would disclose any secret in the query of the server's URL.
	next.Header.Del("Referer")
	return o.checkAddress(next.URL.String())
}

// send makes one request. A body is sent as JSON, unless header gives another content type.
func (o *oauthClient) send(
	ctx context.Context, method, address, body string, header http.Header,
) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, redactURLError(err)
	}
	if header != nil {
		req.Header = header
	}
	if body != "" && req.Header.Get("Content-Type") == "" {
		req.Header.Set("Content-Type", "application/json")
	}
	// net/http would turn a user and password in the URL into an Authorization header.
	req.URL.User = nil
	resp, err := o.httpClient().Do(req)
	if err != nil {
		return nil, redactURLError(err)
	}
	return resp, nil
}

// postForm posts a form to one of an issuer's endpoints, as an authenticated client.
func (o *oauthClient) postForm(
	ctx context.Context, endpoint string, auth clientAuth, form url.Values,
) (*http.Response, error) {
	form = maps.Clone(form)
	auth.addToForm(form)
	header := http.Header{"Content-Type": {formMediaType}}
	if auth.inHeader {
		// net/http offers the encoding of this header only as a method of Request.
		encoder := http.Request{Header: header}
		encoder.SetBasicAuth(url.QueryEscape(auth.id), url.QueryEscape(auth.secret))
	}
	return o.send(ctx, http.MethodPost, endpoint, form.Encode(), header)
}

// redactURLError restates an HTTP client's error without the query of its URL, which may hold a secret.
func redactURLError(err error) error {
	failure, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	if u, err := url.Parse(failure.URL); err == nil && u.Host != "" {
		return fmt.Errorf("request to %s: %w", quote(canonical(u)), failure.Err)
	}
	return failure.Err
}

func statusError(resp *http.Response) error {
	return fmt.Errorf("%s answered with status %d", quote(canonical(resp.Request.URL)), resp.StatusCode)
}

func isSuccessStatus(status int) bool {
	return status >= http.StatusOK && status < http.StatusMultipleChoices
}

// isTransientStatus reports whether the same request may succeed later.
func isTransientStatus(status int) bool {
	return status >= http.StatusInternalServerError ||
		status == http.StatusTooManyRequests ||
		status == http.StatusRequestTimeout
}

// readBody returns a response's body, up to MaxDocumentBytes. An event stream counts as empty.
func readBody(resp *http.Response) ([]byte, error) {
	// Some MCP servers answer a GET of any path with their event stream, which never ends.
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return nil, nil
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, MaxDocumentBytes+1))
	if err == nil && len(data) > MaxDocumentBytes {
		err = fmt.Errorf("it is larger than %d bytes", MaxDocumentBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("read the answer of %s: %w", quote(canonical(resp.Request.URL)), err)
	}
	return data, nil
}

// decodeJSON reads a response's body, and reports whether it was JSON that fits T.
// It returns an error only if the body is too large or cannot be read.
func decodeJSON[T any](resp *http.Response, into *T) (bool, error) {
	data, err := readBody(resp)
	if err != nil {
		return false, err
	}
	return parseJSON(data, into), nil
}

// parseJSON reports whether data is JSON that fits T. It tolerates the faults that other parsers do.
func parseJSON[T any](data []byte, into *T) bool {
	return json.Unmarshal(data, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) == nil
}
