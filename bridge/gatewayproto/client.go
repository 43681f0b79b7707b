package gatewayproto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json/jsontext"
)

// CallTimeout limits the wait for a response.
const CallTimeout = 3 * time.Minute

// ErrOutcomeUnknown marks a request that was sent and never answered.
var ErrOutcomeUnknown = errors.New("the Gateway did not answer, and may have carried out the request")

// DialOptions describes the client that connects, and what it asks for.
type DialOptions struct {
	Device Device
	// Name and Version describe the client to the Gateway's operator.
	Name    string
	Version string
	Scopes  []string
	// OnEvent receives each event in order. No frame is read while it runs.
	OnEvent func(name string, payload jsontext.Value)
}

// Client is one authenticated connection. It does not reconnect.
type Client struct {
	// Hello is the Gateway's answer to the handshake.
	Hello Hello

	socket *websocket.Conn
	// done is closed when the connection has ended.
	done chan struct{}
	// err is why the connection ended. It is set before done is closed.
	err error

	// mu guards the fields below.
	mu     sync.Mutex
	lastID int
	// pending holds a channel for the response to each request in flight, by the request's ID.
	pending map[string]chan Frame
}

// Dial connects to a Gateway and performs the handshake. A refusal is an *Error. The caller must Close the Client.
func Dial(ctx context.Context, to Endpoint, opts DialOptions) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, to.URL.String(), &websocket.DialOptions{HTTPClient: to.httpClient()})
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		// The outer error quotes the URL, whose path or query may hold a secret.
		err = urlErr.Err
	}
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(MaxFrameBytes)
	hello, err := handshake(ctx, socket, to.Credentials, opts)
	if err != nil {
		_ = socket.CloseNow()
		return nil, err
	}

	c := &Client{
		Hello:   hello,
		socket:  socket,
		done:    make(chan struct{}),
		pending: map[string]chan Frame{},
	}
	go func() {
		c.err = c.readLoop(opts.OnEvent)
		_ = socket.CloseNow()
		close(c.done)
	}()
	return c, nil
}

// handshake reads the Gateway's challenge, answers it with a signed connect request, and waits for the response.
func handshake(ctx context.Context, socket *websocket.Conn, credentials Credentials, opts DialOptions) (Hello, error) {
	frame, err := ReadFrame(ctx, socket)
	if err != nil {
		return Hello{}, err
	}
	challenge, err := Decode[Challenge](frame.Payload)
	if err != nil || frame.Event != EventChallenge {
		return Hello{}, errors.New("the server did not open with a Gateway's challenge")
	}

	params := connectParams(credentials, opts)
	opts.Device.Sign(&params, challenge)
	// Only this request is in flight, so the name of its method can serve as its ID.
	request, err := encodeRequest(MethodConnect, MethodConnect, params)
	if err != nil {
		return Hello{}, err
	}
	if err := socket.Write(ctx, websocket.MessageText, request); err != nil {
		return Hello{}, err
	}

	for frame.Type != Response {
		frame, err = ReadFrame(ctx, socket)
		if err != nil {
			return Hello{}, err
		}
	}
	return decodeResponse[Hello](frame)
}

func connectParams(credentials Credentials, opts DialOptions) ConnectParams {
	return ConnectParams{
		MinProtocol: Version,
		MaxProtocol: Version,
		Client: ClientInfo{
			ID:          "cli",
			Mode:        "cli",
			Version:     opts.Version,
			Platform:    runtime.GOOS,
			DisplayName: opts.Name,
		},
		Role:   RoleOperator,
		Scopes: opts.Scopes,
		Caps:   []string{"approvals"},
		Auth:   credentials,
	}
}

// readLoop delivers events and responses until the connection ends, or the Gateway is silent for two ticks.
func (c *Client) readLoop(onEvent func(string, jsontext.Value)) error {
	announcedTick := time.Duration(c.Hello.Policy.TickIntervalMs) * time.Millisecond
	idleTimeout := 2 * cmp.Or(announcedTick, TickInterval)
	for {
		ctx, cancel := context.WithTimeout(context.Background(), idleTimeout)
		frame, err := ReadFrame(ctx, c.socket)
		timedOut := ctx.Err() != nil
		cancel()
		switch {
		case errors.Is(err, ErrMalformed):
			continue
		case err != nil && timedOut:
			return fmt.Errorf("the Gateway was silent for %s", idleTimeout)
		case err != nil:
			return err
		case frame.Type == Event:
			onEvent(frame.Event, frame.Payload)
		case frame.Type == Response:
			if response := c.removePending(frame.ID); response != nil {
				response <- frame
			}
		}
	}
}

// addPending returns the ID for a new request, and the channel on which its response will arrive.
func (c *Client) addPending() (string, <-chan Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	id := strconv.Itoa(c.lastID)
	response := make(chan Frame, 1)
	c.pending[id] = response
	return id, response
}

// removePending forgets a request, and returns its channel. It returns nil if the request is not pending.
func (c *Client) removePending(id string) chan<- Frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	response := c.pending[id]
	delete(c.pending, id)
	return response
}

// Offers reports whether the Gateway lists a method.
func (c *Client) Offers(method string) bool { return slices.Contains(c.Hello.Features.Methods, method) }

// Wait blocks until the connection has ended, and returns why it did.
func (c *Client) Wait() error {
	<-c.done
	return c.err
}

// Close ends the connection. No event is delivered after it returns.
func (c *Client) Close() {
	_ = c.socket.CloseNow()
	<-c.done
}

// Call sends a request and decodes the response. It never sends a request twice. A refusal is an *Error.
func Call[Result, Params any](ctx context.Context, c *Client, method string, params Params) (Result, error) {
	var zero Result
	id, response := c.addPending()
	defer c.removePending(id)
	request, err := encodeRequest(id, method, params)
	if err != nil {
		return zero, err
	}
	// Canceling a write closes the socket that all callers share, so the write must not follow this caller's ctx.
	timeoutCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CallTimeout)
	defer cancel()
	if err := c.socket.Write(timeoutCtx, websocket.MessageText, request); err != nil {
		return zero, fmt.Errorf("the request did not reach the Gateway: %w", err)
	}
	select {
	case frame := <-response:
		return decodeResponse[Result](frame)
	case <-ctx.Done():
		return zero, ctx.Err()
	case <-timeoutCtx.Done():
		return zero, ErrOutcomeUnknown
	case <-c.done:
		// The response may have arrived just before the connection ended.
		if len(response) > 0 {
			return decodeResponse[Result](<-response)
		}
		return zero, fmt.Errorf("%w: %w", ErrOutcomeUnknown, c.err)
	}
}

func encodeRequest[Params any](id, method string, params Params) ([]byte, error) {
	encodedParams, err := Encode(params)
	if err != nil {
		return nil, err
	}
	request, err := Encode(Frame{
		Type:   Request,
		ID:     id,
		Method: method,
		Params: encodedParams,
	})
	if err != nil {
		return nil, err
	}
	if len(request) > MaxFrameBytes {
		return nil, fmt.Errorf("the request has %d bytes, and a Gateway takes at most %d", len(request), MaxFrameBytes)
	}
	return request, nil
}

// decodeResponse returns the payload of a response, or the *Error with which the Gateway refused.
func decodeResponse[Result any](frame Frame) (Result, error) {
	if frame.OK == nil || !*frame.OK {
		var zero Result
		return zero, cmp.Or(frame.Error, &Error{Message: "the Gateway refused, and gave no reason"})
	}
	result, err := Decode[Result](frame.Payload)
	if err != nil {
		return result, fmt.Errorf("the Gateway's answer is not understood: %w", err)
	}
	return result, nil
}
