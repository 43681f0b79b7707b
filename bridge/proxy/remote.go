package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

const (
	// maxErrorBody bounds what is read of an HTTP error.
	maxErrorBody = 64 << 10
	// idleConnections is how many connections are kept for calls that run side by side.
	idleConnections = 64
)

// Remote returns the controller at an address: its origin, its /mcp or its /mcp/<name>.
// The token file, if there is one, is read for each new session, so that a token can be replaced.
func Remote(address, tokenFile string, wanted control.Attachment) (Controller, error) {
	endpoint, err := endpointOf(address, wanted)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost, transport.DisableCompression = idleConnections, true
	if endpoint.Scheme == "http" {
		transport.Proxy = nil // It would read the token, which may go in clear only to the host that the user named.
	}
	return &remote{endpoint: endpoint, tokenFile: tokenFile, transport: transport}, nil
}

func endpointOf(address string, wanted control.Attachment) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("--url must begin with https://, or with http:// if the token may travel in clear")
	case u.User != nil:
		return nil, errors.New("--url cannot hold a user or password; give the token with --token-file")
	}
	path := strings.TrimRight(u.Path, "/")
	if !slices.Contains(strings.Split(path, "/"), "mcp") {
		path += "/mcp"
	}
	if wanted.Server != "" {
		if !strings.HasSuffix(path, "/mcp") {
			return nil, errors.New("--url already names a server; end it at /mcp, or leave the name out")
		}
		path += "/" + wanted.Server
	}
	query := u.Query()
	if wanted.Agent != "" {
		query.Set("agent", wanted.Agent)
	}
	if wanted.Search {
		query.Set("mode", "search")
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: path, RawQuery: query.Encode()}, nil
}

type remote struct {
	endpoint  *url.URL
	tokenFile string
	// transport is used with no http.Client, so no redirect is followed.
	transport *http.Transport
}

// open sends a ping that needs no session, which shows that the controller is there and admits us.
func (c *remote) open(ctx context.Context, a *attachment) (link, error) {
	header := http.Header{"Accept": {"application/json, " + eventStream}, "Content-Type": {"application/json"}}
	if c.tokenFile != "" {
		data, err := os.ReadFile(c.tokenFile)
		if err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
		token := strings.TrimSpace(string(data))
		if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
			return nil, fmt.Errorf("--token-file: %s must hold the token alone, on one line", c.tokenFile)
		}
		header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.do(ctx, http.MethodPost, header, []byte(`{"jsonrpc":"2.0","id":0,"method":"ping"}`))
	if err != nil {
		return nil, fmt.Errorf("cannot reach the controller at %s: %w", c.endpoint.Host, err)
	}
	defer discard(response)
	reply, refusal := c.readSmall(response)
	switch status := response.StatusCode; {
	case status == http.StatusOK && reply.isResponse():
		return newHTTPLink(c, a, header), nil
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return nil, errors.New(refusal.Message)
	}
	return nil, refusal
}

func (c *remote) do(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	return c.transport.RoundTrip(request)
}

// readSmall reads a body that is no result, both as a message and as a refusal.
func (c *remote) readSmall(response *http.Response) (*message, *control.Error) {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // The status says enough of a body that is cut short.
	fields, _ := wire.ParseObject(body)
	reason := cmp.Or(fields.Object("error").Text("message"), "check that --url is that of a controller")
	if response.Header.Get("Location") != "" {
		reason = "a redirect is never followed; give the controller's own address as --url"
	} else if response.StatusCode == http.StatusUnauthorized {
		reason += "; check --token-file"
	}
	return read(oneLine(wire.Frame{Bytes: body})), &control.Error{Message: fmt.Sprintf("%s answered HTTP %d: %.300s", c.endpoint.Host, response.StatusCode, redact.Printable(reason))}
}

// oneLine turns the line breaks between a message's tokens into spaces.
func oneLine(frame wire.Frame) wire.Frame {
	wire.Flatten(frame.Bytes)
	return frame
}

func discard(response *http.Response) { _ = response.Body.Close() }
