package control

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// ErrNotRunning means that no controller listens on the socket.
var ErrNotRunning = errors.New("no controller is running; start one with openclaw gateway run")

// Client talks to a controller. Each request has its own connection, so a Client outlives the controller's restarts.
type Client struct {
	dial func(context.Context) (net.Conn, error)
}

// New returns a client of the controller that uses a state folder.
func New(dir statedir.Dir) *Client {
	return Over(func(ctx context.Context) (net.Conn, error) {
		conn, err := dir.Dial(ctx)
		if errors.Is(err, statedir.ErrNoListener) {
			return nil, ErrNotRunning
		}
		return conn, err
	})
}

// Over returns a client whose connections come from dial.
func Over(dial func(context.Context) (net.Conn, error)) *Client { return &Client{dial} }

// Info asks the controller who it is.
func (c *Client) Info(ctx context.Context) (Info, error) {
	return fetch[Info](ctx, c, http.MethodGet, "info", nil, nil)
}

// Status returns the status of every server.
func (c *Client) Status(ctx context.Context) (status.Report, error) {
	return fetch[status.Report](ctx, c, http.MethodGet, "status", nil, nil)
}

// FollowStatus passes each the status, now and after every change, until it returns false.
func (c *Client) FollowStatus(ctx context.Context, each func(status.Report) bool) error {
	return follow(ctx, c, "status", url.Values{"follow": {"true"}}, each)
}

// Reload reads the sources again, and retries whatever had been given up.
func (c *Client) Reload(ctx context.Context) (Reloaded, error) {
	return fetch[Reloaded](ctx, c, http.MethodPost, "reload", nil, nil)
}

// Diff says what delivering a candidate would change.
func (c *Client) Diff(ctx context.Context, candidate CandidateConfig) (ConfigDiff, error) {
	return fetch[ConfigDiff](ctx, c, http.MethodPost, "diff", nil, wire.Encode(candidate))
}

// Sync returns once the controller has taken in its files as they are now.
func (c *Client) Sync(ctx context.Context) error {
	_, err := fetch[struct{}](ctx, c, http.MethodPost, "sync", nil, nil)
	return err
}

// Restart begins to replace a server's connection.
func (c *Client) Restart(ctx context.Context, server string) error {
	_, err := fetch[struct{}](ctx, c, http.MethodPost, "restart", url.Values{"server": {server}}, nil)
	return err
}

// Logs passes each a server's recent output and, with more, all that follows.
func (c *Client) Logs(ctx context.Context, server string, more bool, each func(status.LogLine) bool) error {
	return follow(ctx, c, "logs", url.Values{"server": {server}, "follow": {strconv.FormatBool(more)}}, each)
}

// Tools returns the tools of a server, or of all for "". It does not wait for servers that are starting.
func (c *Client) Tools(ctx context.Context, server string) ([]Tool, error) {
	return fetch[[]Tool](ctx, c, http.MethodGet, "tools", url.Values{"server": {server}}, nil)
}

// Pins returns the digest of each tool that a server lists, once it has started.
func (c *Client) Pins(ctx context.Context, server string) (map[string]string, error) {
	return fetch[map[string]string](ctx, c, http.MethodGet, "pins", url.Values{"server": {server}}, nil)
}

// Explain says why a caller can or cannot call a tool.
func (c *Client) Explain(ctx context.Context, tool string, caller policy.Caller) (Explanation, error) {
	return fetch[Explanation](ctx, c, http.MethodPost, "explain", url.Values{"tool": {tool}}, wire.Encode(caller))
}

// AgentToken returns an agent's token under the secret that the controller has in force.
func (c *Client) AgentToken(ctx context.Context, agent string) (string, error) {
	return fetch[string](ctx, c, http.MethodPost, "token", url.Values{"agent": {agent}}, nil)
}

// SecurityAudit audits the controller as it runs.
func (c *Client) SecurityAudit(ctx context.Context) (SecurityReport, error) {
	return fetch[SecurityReport](ctx, c, http.MethodPost, "security", nil, nil)
}

// Invoke calls a tool, and returns its result untouched.
func (c *Client) Invoke(ctx context.Context, call Invocation) (jsontext.Value, error) {
	reply, err := fetch[struct {
		Result jsontext.Value `json:"result"`
	}](ctx, c, http.MethodPost, "invoke", nil, wire.Encode(call))
	return reply.Result, err
}

// Attach opens an MCP session, whose messages are lines in both directions. ctx bounds only the opening.
func (c *Client) Attach(ctx context.Context, attachment Attachment) (net.Conn, error) {
	conn, body, err := c.send(ctx, http.MethodGet, "session", attachment.Query(), nil)
	if err != nil {
		return nil, err
	}
	body.stop()
	return conn, nil
}

// responseBody is a response whose connection closes with it, or when its context ends.
type responseBody struct {
	io.Reader
	conn net.Conn
	stop func() bool
}

func (b *responseBody) close() {
	b.stop()
	_ = b.conn.Close()
}

func (c *Client) send(ctx context.Context, method, route string, query url.Values, payload []byte) (net.Conn, *responseBody, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://controller/v1/"+route+"?"+query.Encode(), bytes.NewReader(payload))
	if err != nil {
		return nil, nil, err
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, nil, err
	}
	body := &responseBody{conn: conn, stop: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	// A refusal may come before the whole request is taken, so the response matters more than the write.
	go request.Write(conn) //nolint:errcheck // A failed write shows as a failed read.
	// The controller sends nothing after switching protocols until it is asked, so the buffer swallows none of the session.
	response, err := http.ReadResponse(bufio.NewReader(conn), request) // Closing the connection closes it.
	if err != nil {
		body.close()
		return nil, nil, interrupted(ctx, err)
	}
	if body.Reader = response.Body; response.StatusCode < http.StatusBadRequest {
		return conn, body, nil
	}
	defer body.close()
	var refusal struct {
		Error *Error `json:"error"`
	}
	if json.UnmarshalRead(body, &refusal, wire.Lenient) != nil || refusal.Error == nil {
		return nil, nil, fmt.Errorf("the controller answered %s; if it is another release, restart it", response.Status)
	}
	return nil, nil, refusal.Error
}

func interrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the controller went away: %w", err)
}

func fetch[T any](ctx context.Context, c *Client, method, route string, query url.Values, payload []byte) (T, error) {
	var value T
	_, body, err := c.send(ctx, method, route, query, payload)
	if err != nil {
		return value, err
	}
	defer body.close()
	if err := json.UnmarshalRead(body, &value, wire.Lenient); err != nil {
		return value, interrupted(ctx, err)
	}
	return value, nil
}

func follow[T any](ctx context.Context, c *Client, route string, query url.Values, each func(T) bool) error {
	_, body, err := c.send(ctx, http.MethodGet, route, query, nil)
	if err != nil {
		return err
	}
	defer body.close()
	for values := jsontext.NewDecoder(body, wire.Lenient); ; {
		var value T
		if err := json.UnmarshalDecode(values, &value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return interrupted(ctx, err)
		}
		if !each(value) {
			return nil
		}
	}
}
