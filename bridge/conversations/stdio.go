package conversations

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxLineBytes bounds one message from the agent.
	MaxLineBytes = 4 << 20
	// drainTimeout is how long answers may take once the agent has closed its end.
	drainTimeout = 15 * time.Second
	// flushTimeout is how long the agent has to take the last of them.
	flushTimeout = time.Second
)

// stdio is the connection to the agent. It carries the notifications for which the SDK has no API,
// and answers a bad line where the SDK would end the session.
type stdio struct {
	in  *wire.LineReader
	out *wire.LineWriter
	// intercept sees each notification first, and reports whether it has dealt with it.
	intercept func(*wire.Message) bool
	// ready is set once the agent may be sent notifications.
	ready atomic.Bool

	incoming chan jsonrpc.Message
	// unanswered holds the jsonrpc.ID of each request whose answer is worth waiting for.
	unanswered sync.Map
	answered   chan struct{}
	// left is closed at the end of the agent's input.
	left chan struct{}
	// open ends with the connection.
	open context.Context
	end  context.CancelCauseFunc
}

func newStdio(in io.Reader, out io.Writer, intercept func(*wire.Message) bool) *stdio {
	s := &stdio{
		in: wire.NewLineReader(in, MaxLineBytes), intercept: intercept,
		incoming: make(chan jsonrpc.Message), answered: make(chan struct{}, 1), left: make(chan struct{}),
	}
	s.open, s.end = context.WithCancelCause(context.Background())
	s.out = wire.NewLineWriter(out, s.end)
	return s
}

func (s *stdio) close() { s.end(nil) }

// serve runs a session. A read of stdin cannot be interrupted, so the reader may outlast it.
func (s *stdio) serve(ctx context.Context, server *mcp.Server) error {
	session, err := server.Connect(ctx, s, nil)
	if err != nil {
		return err
	}
	go s.readLines()
	defer context.AfterFunc(ctx, s.close)()
	_ = session.Wait() // The agent's leaving is the normal end.
	if cause := context.Cause(s.open); errors.Is(cause, wire.ErrBacklog) {
		return cause
	}
	flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	_ = s.out.Flush(flushing)
	return nil
}

func (s *stdio) readLines() {
	defer s.close()
	for {
		frame, err := s.in.Next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			s.refuse(wire.SalvageID(tooLarge.Head, tooLarge.Tail), wire.CodeInvalidRequest, err)
			continue
		}
		if err != nil {
			s.drain()
			return
		}
		if message := s.admit(frame); message != nil {
			select {
			case s.incoming <- message:
			case <-s.open.Done():
				return
			}
		}
	}
}

// admit returns what a line holds for the SDK, if anything.
func (s *stdio) admit(frame wire.Frame) jsonrpc.Message {
	if len(bytes.TrimSpace(frame.Bytes)) == 0 {
		return nil
	}
	parsed, err := wire.Parse(frame)
	var message jsonrpc.Message
	if err == nil {
		message, err = wire.ToSDK(parsed)
	}
	switch {
	case errors.Is(err, wire.ErrInvalid):
		s.refuse(parsed.ID, wire.CodeInvalidRequest, err)
	case err != nil:
		s.refuse(parsed.ID, wire.CodeParseError, err)
	case parsed.IsRequest():
		if parsed.Method != "server/discover" && parsed.Params.Object("_meta").Has(wire.MetaVersion) {
			s.ready.Store(true)
		}
		if request, ok := message.(*jsonrpc.Request); ok && parsed.Method != "subscriptions/listen" {
			s.unanswered.Store(request.ID, nil)
		}
		return message
	case parsed.Method == "notifications/initialized":
		s.ready.Store(true)
		return message
	case !s.intercept(parsed):
		return message
	}
	return nil
}

// drain lets the requests of an agent that has closed its end, such as a shell pipe, be answered.
func (s *stdio) drain() {
	close(s.left)
	deadline := time.After(drainTimeout)
	for s.owesAnswers() {
		select {
		case <-s.answered:
		case <-deadline:
			return
		case <-s.open.Done():
			return
		}
	}
}

func (s *stdio) owesAnswers() bool {
	for range s.unanswered.Range {
		return true
	}
	return false
}

func (s *stdio) refuse(id jsontext.Value, code int64, err error) {
	if id == nil {
		id = jsontext.Value("null")
	}
	_, _ = s.out.Send(&wire.Message{ID: id, Error: wire.Errorf(code, "%v", err)})
}

// notify sends a notification, without waiting for the agent. Before the handshake it sends nothing.
func notify[Params any](s *stdio, method string, params Params) error {
	if !s.ready.Load() {
		return nil
	}
	fields, err := wire.ParseObject(wire.Encode(params))
	if err == nil {
		_, err = s.out.Send(&wire.Message{Method: method, Params: fields})
	}
	return err
}

func (s *stdio) Connect(context.Context) (mcp.Connection, error) { return s, nil }

func (s *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-s.incoming:
		return message, nil
	case <-s.open.Done():
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stdio) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := wire.FromSDK(message)
	if err != nil {
		return err
	}
	if err = s.out.Reply(s.open, line); errors.Is(err, wire.ErrBacklog) {
		s.end(err)
	}
	if response, ok := message.(*jsonrpc.Response); ok {
		s.unanswered.Delete(response.ID)
		select {
		case s.answered <- struct{}{}:
		default:
		}
	}
	return err
}

func (s *stdio) Close() error {
	s.close()
	return nil
}

func (s *stdio) SessionID() string { return "" }
