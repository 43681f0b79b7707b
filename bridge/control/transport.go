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

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// request is one HTTP request to the socket.
type request struct {
	method string
	// route is the path below /v1/.
	route string
	query url.Values
	body  []byte
}

func get(route string, query url.Values) request {
	return request{
		method: http.MethodGet,
		route:  route,
		query:  query,
	}
}

func post(route string, query url.Values, body []byte) request {
	return request{
		method: http.MethodPost,
		route:  route,
		query:  query,
		body:   body,
	}
}

// response owns the connection that it is read from. The connection also closes when the request's context ends.
type response struct {
	body io.Reader
	conn net.Conn
	// detachContext lets the connection outlive the request's context.
	detachContext func() bool
}

func (r *response) close() {
	r.detachContext()
	_ = r.conn.Close()
}

// send makes a request on a new connection. A refusal by the controller is returned as an *Error.
// The caller must close the response.
func (c *Client) send(ctx context.Context, req request) (*response, error) {
	target := "http://controller/v1/" + req.route + "?" + req.query.Encode()
	httpRequest, err := http.NewRequestWithContext(ctx, req.method, target, bytes.NewReader(req.body))
	if err != nil {
		return nil, err
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	resp := &response{
		conn:          conn,
		detachContext: context.AfterFunc(ctx, func() { _ = conn.Close() }),
	}

	// The controller may refuse before it has read the whole request, so the response is read during the write.
	go httpRequest.Write(conn) //nolint:errcheck // A failed write shows as a failed read.

	// After switching protocols the controller waits for the client to speak first,
	// so this buffer cannot swallow the first bytes of an MCP session.
	httpResponse, err := http.ReadResponse(bufio.NewReader(conn), httpRequest)
	if err != nil {
		resp.close()
		return nil, readError(ctx, err)
	}
	if httpResponse.StatusCode >= http.StatusBadRequest {
		defer resp.close()
		return nil, readRefusal(httpResponse)
	}
	// The body needs no Close of its own, since closing the connection releases it.
	resp.body = httpResponse.Body
	return resp, nil
}

// readRefusal returns the error that a failed response carries.
func readRefusal(resp *http.Response) error {
	var refusal struct {
		Error *Error `json:"error"`
	}
	err := json.UnmarshalRead(resp.Body, &refusal, wire.Lenient)
	if err != nil || refusal.Error == nil {
		return fmt.Errorf("the controller answered %s; if it is another release, restart it", resp.Status)
	}
	return refusal.Error
}

// readError explains a failed read: either ctx ended and closed the connection, or the controller has gone.
func readError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the controller went away: %w", err)
}

// fetch makes a request whose response is one JSON value.
func fetch[T any](ctx context.Context, c *Client, req request) (T, error) {
	var value T
	resp, err := c.send(ctx, req)
	if err != nil {
		return value, err
	}
	defer resp.close()
	if err := json.UnmarshalRead(resp.body, &value, wire.Lenient); err != nil {
		return value, readError(ctx, err)
	}
	return value, nil
}

// stream makes a request whose response is a sequence of JSON values,
// and calls onValue with each until the response ends or onValue returns false.
func stream[T any](ctx context.Context, c *Client, req request, onValue func(T) bool) error {
	resp, err := c.send(ctx, req)
	if err != nil {
		return err
	}
	defer resp.close()
	decoder := jsontext.NewDecoder(resp.body, wire.Lenient)
	for {
		var value T
		err := json.UnmarshalDecode(decoder, &value)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return readError(ctx, err)
		}
		if !onValue(value) {
			return nil
		}
	}
}
