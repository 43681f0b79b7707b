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

// CallTimeout bounds the wait for a response.
const CallTimeout = 3 * time.Minute

// ErrOutcomeUnknown marks a request that was sent and never answered.
var ErrOutcomeUnknown = errors.New("the Gateway did not answer, and may have carried out the request")

// DialOptions says who connects, and to what end.
type DialOptions struct {
	Device Device
	// Name and Version describe the client to the Gateway's operator.
	Name, Version string
	Scopes        []string
	// OnEvent receives each event in order. No frame is read while it runs.
	OnEvent func(name string, payload jsontext.Value)
}

// Client is one authenticated connection. It does not reconnect.
type Client struct {
	// Hello is the Gateway's answer to the handshake.
	Hello Hello

	socket *websocket.Conn
	done   chan struct{}
	err    error // set before done closes

	mu      sync.Mutex // guards the fields below
	lastID  int
	waiting map[string]chan Frame
}

// Dial connects and shakes hands. A refusal is an *Error. The caller must Close the Client.
func Dial(ctx context.Context, to Endpoint, opts DialOptions) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, to.URL.String(), &websocket.DialOptions{HTTPClient: to.httpClient()})
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(MaxFrameBytes)
	c := &Client{socket: socket, done: make(chan struct{}), waiting: map[string]chan Frame{}}
	if c.Hello, err = c.shakeHands(ctx, to.Credentials, opts); err != nil {
		_ = socket.CloseNow()
		return nil, err
	}
	go func() {
		c.err = c.receive(opts.OnEvent)
		_ = socket.CloseNow()
		close(c.done)
	}()
	return c, nil
}

func (c *Client) shakeHands(ctx context.Context, secret Credentials, opts DialOptions) (Hello, error) {
	frame, err := ReadFrame(ctx, c.socket)
	if err != nil {
		return Hello{}, err
	}
	challenge, err := Decode[Challenge](frame.Payload)
	if err != nil || frame.Event != EventChallenge {
		return Hello{}, errors.New("the server did not open with a Gateway's challenge")
	}
	params := ConnectParams{
		MinProtocol: Version, MaxProtocol: Version, Role: RoleOperator, Scopes: opts.Scopes, Caps: []string{"approvals"}, Auth: secret,
		Client: ClientInfo{ID: "cli", Mode: "cli", Version: opts.Version, Platform: runtime.GOOS, DisplayName: opts.Name},
	}
	opts.Device.Sign(&params, challenge)
	data, err := encodeRequest(MethodConnect, MethodConnect, params)
	if err == nil {
		err = c.socket.Write(ctx, websocket.MessageText, data)
	}
	for err == nil && frame.Type != Response {
		frame, err = ReadFrame(ctx, c.socket)
	}
	if err != nil {
		return Hello{}, err
	}
	return decodeResponse[Hello](frame)
}

// ReadFrame reads the next frame. If ctx ends first, the socket is closed.
func ReadFrame(ctx context.Context, socket *websocket.Conn) (Frame, error) {
	_, data, err := socket.Read(ctx)
	if err != nil {
		return Frame{}, err
	}
	frame, err := Decode[Frame](data)
	if err != nil {
		return Frame{}, ErrMalformed
	}
	return frame, nil
}

// ErrMalformed is a WebSocket message that is no Frame. The socket is still usable.
var ErrMalformed = errors.New("the message is not a Gateway frame")

// receive hands out frames until the connection ends or misses two ticks.
func (c *Client) receive(onEvent func(string, jsontext.Value)) error {
	patience := 2 * cmp.Or(time.Duration(c.Hello.Policy.TickIntervalMs)*time.Millisecond, TickInterval)
	for {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		frame, err := ReadFrame(ctx, c.socket)
		silent := ctx.Err() != nil
		cancel()
		switch {
		case errors.Is(err, ErrMalformed):
		case err != nil && silent:
			return fmt.Errorf("the Gateway was silent for %s", patience)
		case err != nil:
			return err
		case frame.Type == Event:
			onEvent(frame.Event, frame.Payload)
		case frame.Type == Response:
			if answer := c.forget(frame.ID); answer != nil {
				answer <- frame
			}
		}
	}
}

func (c *Client) expect() (string, <-chan Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	id, answer := strconv.Itoa(c.lastID), make(chan Frame, 1)
	c.waiting[id] = answer
	return id, answer
}

func (c *Client) forget(id string) chan<- Frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.waiting[id]
	delete(c.waiting, id)
	return answer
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

// Call sends a request, once, and decodes its answer. A refusal is an *Error.
func Call[Result, Params any](ctx context.Context, c *Client, method string, params Params) (Result, error) {
	var none Result
	id, answer := c.expect()
	defer c.forget(id)
	data, err := encodeRequest(id, method, params)
	if err != nil {
		return none, err
	}
	// A write that is cut short closes the socket, so one caller's cancellation must not reach it.
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), CallTimeout)
	defer cancel()
	if err := c.socket.Write(deadline, websocket.MessageText, data); err != nil {
		return none, fmt.Errorf("the request did not reach the Gateway: %w", err)
	}
	select {
	case frame := <-answer:
		return decodeResponse[Result](frame)
	case <-ctx.Done():
		return none, ctx.Err()
	case <-deadline.Done():
		return none, ErrOutcomeUnknown
	case <-c.done:
		if len(answer) > 0 {
			return decodeResponse[Result](<-answer)
		}
		return none, fmt.Errorf("%w: %w", ErrOutcomeUnknown, c.err)
	}
}

func encodeRequest[Params any](id, method string, params Params) ([]byte, error) {
	data, err := Encode(params)
	if err == nil {
		data, err = Encode(Frame{Type: Request, ID: id, Method: method, Params: data})
	}
	if len(data) > MaxFrameBytes {
		return nil, fmt.Errorf("the request has %d bytes, and a Gateway takes at most %d", len(data), MaxFrameBytes)
	}
	return data, err
}

func decodeResponse[Result any](frame Frame) (Result, error) {
	if frame.OK == nil || !*frame.OK {
		var none Result
		return none, cmp.Or(frame.Error, &Error{Message: "the Gateway refused, and gave no reason"})
	}
	result, err := Decode[Result](frame.Payload)
	if err != nil {
		err = fmt.Errorf("the Gateway's answer is not understood: %w", err)
	}
	return result, err
}
