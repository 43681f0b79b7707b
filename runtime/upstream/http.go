package upstream

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

const (
	maxRedirects = 5
	// maxErrorBody bounds what is read of an HTTP error, and maxDetail what is quoted of it.
	maxErrorBody = 64 << 10
	maxDetail    = 200
)

// endpoint makes the HTTP requests of both HTTP transports, and classes their failures.
type endpoint struct {
	conn   *Conn
	url    *url.URL
	client *http.Client
	header http.Header
}

// redirectError is a redirect that was not followed.
type redirectError struct{ to string }

func (e *redirectError) Error() string {
	return fmt.Sprintf("the server redirects to %s; if you trust that address, make it the entry's url", e.to)
}

func (c *Conn) newEndpoint() (*endpoint, error) {
	target := c.target
	address, err := url.Parse(target.Launch.URL)
	if err != nil {
		return nil, errors.New("the entry's url is malformed")
	}
	e := &endpoint{conn: c, url: address, header: http.Header{"User-Agent": {clientName + "/" + c.options.version}}}
	for name, value := range target.headers {
		e.header.Set(name, value)
	}
	// Credentials, headers, the client certificate and the arguments all stay within the entry's origin.
	e.client = &http.Client{Transport: target.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if !oauth.SameOrigin(next.URL, e.url) || next.Method != via[0].Method || len(via) > maxRedirects {
			return &redirectError{redact.URL(next.URL.String())}
		}
		return nil
	}}
	if target.Credential != nil {
		e.header.Del("Authorization")
		e.client.Transport = target.Credential.Transport(target.transport)
	}
	return e, nil
}

// newHeader returns the configured headers, for a request to add its own to.
func (e *endpoint) newHeader(accept string) http.Header {
	header := make(http.Header, len(e.header)+7)
	for name, values := range e.header {
		header[name] = values
	}
	header["Accept"] = []string{accept}
	return header
}

// do makes one request. A failure is a *CallError, and takes the connection down if no request can succeed.
func (e *endpoint) do(ctx context.Context, method string, to *url.URL, header http.Header, body []byte) (*http.Response, error) {
	request := &http.Request{Method: method, URL: to, Header: header, Host: header.Get("Host")}
	if body != nil {
		header["Content-Type"] = []string{"application/json"}
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, _ = request.GetBody()
		request.ContentLength = int64(len(body))
	}
	response, err := e.client.Do(request.WithContext(ctx))
	if err == nil {
		return response, nil
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // Its text repeats the URL, secrets and all.
	}
	_, noToken := errors.AsType[*oauth.UnavailableError](err)
	_, redirected := errors.AsType[*redirectError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	login, _ := errors.AsType[*oauth.LoginRequiredError](err)
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil:
		return nil, &CallError{Lost, context.Cause(ctx)}
	case noToken || redirected:
		return nil, &CallError{Rejected, err}
	case login != nil:
		if !login.StepUp {
			e.conn.fail(err)
		}
		return nil, &CallError{Rejected, err}
	case untrusted || operation != nil && (operation.Op == "dial" || operation.Op == "proxyconnect"):
		e.conn.fail(err)
		return nil, &CallError{Unsent, err}
	}
	e.conn.checkHealth()
	return nil, &CallError{Lost, err}
}

// readError reads the body of an HTTP error. It returns the JSON-RPC response in it, if there is one.
func (e *endpoint) readError(response *http.Response) (*wire.Message, *StatusError) {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	status := &StatusError{Code: response.StatusCode}
	m, err := wire.Parse(wire.Frame{Bytes: body})
	if err != nil || m.Error == nil {
		m = nil
	} else {
		body = []byte(m.Error.Message)
	}
	if mediaType(response) != "text/html" {
		detail := []rune(strings.TrimSpace(e.conn.printable(body)))
		status.Detail = string(detail[:min(len(detail), maxDetail)])
	}
	return m, status
}

// classify turns an HTTP error into the fate of its request.
func (e *endpoint) classify(status *StatusError) error {
	switch {
	case status.Code == http.StatusUnauthorized:
		e.conn.fail(status)
		return &CallError{Rejected, status}
	case status.Code == http.StatusForbidden:
		e.conn.checkHealth()
		return &CallError{Rejected, status}
	case status.Code < http.StatusInternalServerError:
		return &CallError{Rejected, status}
	}
	e.conn.checkHealth()
	return &CallError{Garbled, status}
}

// pump delivers the messages of an event stream until it ends.
func (e *endpoint) pump(events *wire.EventReader, parent *exchange, delivered func()) error {
	for {
		event, err := events.Next()
		switch {
		case err == nil && (event.Type == "" || event.Type == "message"):
			if invalid := e.conn.deliver(event.Data, parent); invalid != nil {
				e.conn.options.Output("openclaw", "skipped an event: "+e.conn.printable([]byte(invalid.Error())))
			}
			delivered()
		case err != nil && !e.conn.skipOversized(err):
			return err
		}
	}
}

func mediaType(response *http.Response) string {
	media, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// discard reads the rest of a small body, so that its connection can be used again, and closes it.
func discard(response *http.Response) {
	if mediaType(response) != eventStream {
		_, _ = io.CopyN(io.Discard, response.Body, maxErrorBody)
	}
	_ = response.Body.Close()
}

// inBackground runs the HTTP request of an exchange, and ends the exchange if that fails.
func (e *endpoint) inBackground(x *exchange, run func(ctx context.Context) error) error {
	ctx, cancel := context.WithCancel(e.conn.life)
	x.hangUp = cancel
	if !e.conn.spawn(func() {
		defer cancel()
		if err := run(ctx); err != nil && ctx.Err() == nil {
			e.conn.finish(x.id, outcome{err: err})
		}
	}) {
		cancel()
		return &CallError{Unsent, errRetired}
	}
	return nil
}

// accept posts a message whose reply, if any, comes another way.
func (e *endpoint) accept(ctx context.Context, to *url.URL, header http.Header, body []byte) error {
	response, err := e.do(ctx, http.MethodPost, to, header, body)
	if err != nil {
		return err
	}
	defer discard(response)
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	_, status := e.readError(response)
	return e.classify(status)
}

// getStream opens an event stream at the entry's url.
func (e *endpoint) getStream(ctx context.Context, header http.Header) (*http.Response, error) {
	response, err := e.do(ctx, http.MethodGet, e.url, header, nil)
	if err != nil || response.StatusCode == http.StatusOK && mediaType(response) == eventStream {
		return response, err
	}
	defer discard(response)
	if response.StatusCode < http.StatusMultipleChoices {
		return nil, &StatusError{response.StatusCode, fmt.Sprintf("the body (%.40q) is no event stream; check the url and transport", mediaType(response))}
	}
	_, status := e.readError(response)
	return nil, status
}
