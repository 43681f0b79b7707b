package tools

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// lastReplies is how long requests are still answered after the agent's input has ended.
	lastReplies = 2 * time.Second
	// MaxBatch bounds the messages of one JSON-RPC batch.
	MaxBatch = 256
)

// lineSink sends an agent its messages as lines.
type lineSink struct {
	writer *wire.LineWriter
}

// send drops what an agent that is far behind has no room for.
func (l *lineSink) send(m *wire.Message) bool {
	_, err := l.writer.Send(m)
	return err == nil
}

// reply waits for room, since a response may not be dropped, and reports whether the agent is still reading.
func (l *lineSink) reply(ctx context.Context, m *wire.Message) bool {
	return l.writer.Reply(ctx, m) == nil
}

// ServeLines serves one agent that speaks MCP as over stdio. It returns when the input has ended, or the
// session; the caller should then close in, on which a read may still be waiting.
func (b *Bridge) ServeLines(ctx context.Context, in io.Reader, out io.Writer, access Access) {
	if b.flushing.Enter() {
		defer b.flushing.Leave()
	}
	lines := new(lineSink)
	s := b.newSession(access, lines)
	lines.writer = wire.NewLineWriter(out, func(error) { s.end() })
	b.streams.Add(1)
	defer b.streams.Add(-1)
	defer context.AfterFunc(ctx, s.end)()

	go func() {
		var answering sync.WaitGroup
		s.readLines(in, lines, &answering)
		defer time.AfterFunc(lastReplies, s.end).Stop()
		answering.Wait()
		s.end()
	}()
	if <-s.life.Done(); errors.Is(context.Cause(s.life), errDrained) {
		lines.send(unreadable(nil, wire.CodeShuttingDown, errDrained)) // A proxy can then send again what crossed the shutdown.
	}
	flush, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastReplies)
	defer cancel()
	_ = lines.writer.Flush(flush) // An agent that does not read has nobody to tell.
}

func (s *session) readLines(in io.Reader, lines *lineSink, answering *sync.WaitGroup) {
	for reader := wire.NewLineReader(in, wire.MaxMessage); s.life.Err() == nil; {
		frame, err := reader.Next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			lines.send(unreadable(wire.SalvageID(tooLarge.Head, tooLarge.Tail), wire.CodeInvalidRequest, err))
			continue
		} else if err != nil {
			return
		}
		if wire.IsBatch(frame.Bytes) {
			answering.Go(func() {
				if responses := s.respondToBatch(s.life, frame, lines); responses != nil && !lines.reply(s.life, responses) {
					s.end()
				}
			})
			continue
		}
		switch m, err := wire.Parse(frame); {
		case len(bytes.TrimSpace(frame.Bytes)) == 0:
		case err != nil:
			lines.send(malformed(m, err))
		case m.IsRequest():
			s.answerLine(m, lines, answering)
		default:
			s.hear(m)
		}
	}
}

func (s *session) answerLine(m *wire.Message, lines *lineSink, answering *sync.WaitGroup) {
	// The request is registered before the next line is read, which may cancel it.
	ctx, finish, refused := s.admit(s.life, m)
	if refused != nil {
		lines.send(refused)
		return
	}
	answer := func() {
		defer finish()
		response, kept := s.respond(ctx, m, lines)
		if response != nil && !lines.reply(s.life, response) {
			s.end()
		}
		if response.Release(); !kept {
			m.Release()
		}
	}
	switch m.Method {
	case "initialize", "logging/setLevel": // What these set holds for the requests that follow them.
		answer()
	case "subscriptions/listen": // It has no end to wait for.
		go answer()
	default:
		answering.Go(answer)
	}
}

// admit counts a request among those that a shutdown waits for, and makes it cancellable. finish undoes both.
func (s *session) admit(ctx context.Context, m *wire.Message) (_ context.Context, finish func(), refused *wire.Message) {
	requests := s.bridge.requests
	if !requests.Enter() {
		return nil, nil, &wire.Message{ID: m.ID, Error: &wire.Error{Code: wire.CodeShuttingDown, Message: "the controller is shutting down; the request did not run"}}
	}
	ctx, forget, err := s.begin(ctx, m.ID)
	if err != nil {
		requests.Leave()
		return nil, nil, &wire.Message{ID: m.ID, Error: err}
	}
	if m.Method == "subscriptions/listen" {
		requests.Leave() // It has no end to wait for.
		return ctx, forget, nil
	}
	return ctx, func() {
		forget()
		requests.Leave()
	}, nil
}

// respondToBatch answers the requests of a batch side by side. It returns nil if it holds none.
func (s *session) respondToBatch(ctx context.Context, frame wire.Frame, out sink) *wire.Message {
	items, err := wire.ParseArray(frame.Bytes)
	if err != nil {
		return unreadable(nil, wire.CodeParseError, err)
	} else if len(items) == 0 || len(items) > MaxBatch {
		return &wire.Message{ID: jsontext.Value("null"), Error: wire.Errorf(wire.CodeInvalidRequest, "a batch holds from 1 to %d messages", MaxBatch)}
	}
	responses := make([]*wire.Message, len(items))
	var answering sync.WaitGroup
	for i, item := range items {
		switch m, err := wire.Parse(wire.Frame{Bytes: item}); {
		case err != nil:
			responses[i] = malformed(m, err)
		case !m.IsRequest():
			s.hear(m)
		default:
			ctx, finish, refused := s.admit(ctx, m)
			if responses[i] = refused; refused == nil {
				answering.Go(func() {
					defer finish()
					responses[i], _ = s.respond(ctx, m, out)
				})
			}
		}
	}
	answering.Wait()
	return wire.Batch(responses)
}

func malformed(m *wire.Message, err error) *wire.Message {
	if errors.Is(err, wire.ErrInvalid) {
		return unreadable(m.ID, wire.CodeInvalidRequest, err)
	}
	return unreadable(m.ID, wire.CodeParseError, err)
}

func unreadable(id jsontext.Value, code int64, err error) *wire.Message {
	if id == nil {
		id = jsontext.Value("null")
	}
	return &wire.Message{ID: id, Error: &wire.Error{Code: code, Message: err.Error()}}
}
