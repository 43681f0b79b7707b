package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	eventStream  = "text/event-stream"
	jsonOrEvents = "application/json, " + eventStream
	// listenWait is how long a start waits for the standalone stream, whose headers some servers withhold.
	listenWait = 100 * time.Millisecond
	// linger is how long a stream may stay open after its response, and farewell how long ending a session may take.
	linger   = time.Second
	farewell = time.Second
	// maxResumes bounds the attempts in a row to resume a stream that yields nothing new.
	maxResumes = 5
)

// streamableLink speaks streamable HTTP, of either era.
type streamableLink struct {
	*endpoint
	session atomic.Pointer[string]
}

func (c *Conn) openStreamable() error {
	e, err := c.newEndpoint()
	if err == nil {
		c.link = &streamableLink{endpoint: e}
	}
	return err
}

func (l *streamableLink) sessionHeader(accept string) http.Header {
	header := l.newHeader(accept)
	if version := *l.conn.version.Load(); version != "" {
		header[wire.HeaderVersion] = []string{version}
	}
	if session := l.session.Load(); session != nil {
		header[wire.HeaderSession] = []string{*session}
	}
	return header
}

func (l *streamableLink) request(x *exchange, m *wire.Message) error {
	header, body, method := l.sessionHeader(jsonOrEvents), m.JSON(), m.Method
	if l.conn.modern() {
		header[wire.HeaderMethod] = []string{method}
		if name, ok := wire.NameOf(m); ok {
			header[wire.HeaderName] = []string{wire.EncodeHeader(name)}
		}
		if x.call != nil {
			for _, mirrored := range x.call.Headers {
				if value, ok := mirrored.Value(m.Params); ok {
					header[mirrored.Name] = []string{wire.EncodeHeader(value)}
				}
			}
		}
	}
	return l.inBackground(x, func(ctx context.Context) error {
		response, err := l.do(ctx, http.MethodPost, l.url, header, body)
		if err != nil {
			return err
		}
		defer discard(response)
		if response.StatusCode >= http.StatusMultipleChoices {
			return l.rejected(ctx, x, method, response)
		}
		if session := response.Header.Get(wire.HeaderSession); method == "initialize" && session != "" {
			l.session.Store(&session)
		}
		if mediaType(response) == eventStream {
			return l.follow(ctx, x, response)
		}
		return l.readJSON(x, response)
	})
}

func (l *streamableLink) readJSON(x *exchange, response *http.Response) error {
	frame, err := wire.ReadFrame(response.Body, response.ContentLength, wire.MaxMessage)
	if _, tooLarge := errors.AsType[*wire.TooLargeError](err); tooLarge {
		return oversized(err)
	} else if err != nil {
		return &CallError{Lost, err}
	}
	if l.conn.deliver(frame, x) == nil && !l.conn.awaits(x) {
		return nil
	}
	return &CallError{Garbled, &StatusError{response.StatusCode, fmt.Sprintf("the body (%.40q) is no MCP reply; check the url", mediaType(response))}}
}

// rejected deals with an HTTP error in reply to a request.
func (l *streamableLink) rejected(ctx context.Context, x *exchange, method string, response *http.Response) error {
	reply, status := l.readError(response)
	if l.session.Load() != nil && (status.Code == http.StatusNotFound || status.Code == http.StatusBadRequest && l.sessionIsGone(ctx, method)) {
		err := fmt.Errorf("the session has expired: %w", status)
		l.conn.fail(err)
		return &CallError{Unsent, err}
	}
	if reply != nil && parseID(reply.ID) == x.id && !Refused(status) {
		l.conn.receive(reply, x)
		return nil
	}
	return l.classify(status)
}

// sessionIsGone tells the 400 that some servers give for an unknown session from one that is about the request: a ping gets it too.
func (l *streamableLink) sessionIsGone(ctx context.Context, method string) bool {
	if method == "ping" {
		return true
	}
	_, err := l.conn.request(ctx, "ping", nil)
	return FateOf(err) == Unsent
}

// follow reads a response stream to its reply. A legacy server may close the stream early and have it resumed.
func (l *streamableLink) follow(ctx context.Context, x *exchange, response *http.Response) error {
	var (
		events   wire.EventReader
		answered *time.Timer
	)
	for resumes := 0; ; resumes++ {
		before := events.LastID
		events.Attach(response.Body)
		err := l.pump(&events, x, func() {
			if answered == nil && !l.conn.awaits(x) {
				answered = time.AfterFunc(linger, x.hangUp)
			}
		})
		_ = response.Body.Close()
		if answered != nil {
			answered.Stop()
			return nil
		}
		if events.LastID != before {
			resumes = 0
		}
		lost := &CallError{Lost, fmt.Errorf("the stream ended before the reply: %w", err)}
		if events.LastID == "" || l.conn.modern() || resumes == maxResumes || !l.conn.awaits(x) {
			l.conn.checkHealth()
			return lost
		}
		select {
		case <-time.After(cmp.Or(events.Retry, minReopenDelay)):
		case <-ctx.Done():
			return lost
		}
		if response, err = l.openStream(ctx, events.LastID); err != nil { // The next turn closes it.
			l.conn.checkHealth()
			return lost
		}
	}
}

func (l *streamableLink) openStream(ctx context.Context, lastID string) (*http.Response, error) {
	header := l.sessionHeader(eventStream)
	if lastID != "" {
		header.Set("Last-Event-Id", lastID)
	}
	return l.getStream(ctx, header)
}

// listen keeps a legacy server's standalone stream open, if it has one.
func (l *streamableLink) listen(ctx context.Context) {
	c, tried := l.conn, make(chan struct{})
	markTried := sync.OnceFunc(func() { close(tried) })
	c.spawn(func() {
		var events wire.EventReader
		worked := false
		c.keepOpen(func() (again, atOnce bool) {
			response, err := l.openStream(c.life, events.LastID)
			markTried()
			if code := statusOf(err); err != nil {
				if worked {
					c.checkHealth()
				}
				events.LastID = ""
				return worked || code == 0 || code >= http.StatusInternalServerError, false
			}
			defer discard(response)
			if worked && events.LastID == "" {
				c.Refresh() // What changed while the stream was down will not be replayed.
			}
			worked = true
			events.Attach(response.Body)
			_ = l.pump(&events, nil, func() {})
			return c.pause(min(events.Retry, maxReopenDelay)), false
		})
	})
	select {
	case <-tried:
	case <-time.After(listenWait):
	case <-ctx.Done():
	}
}

func (l *streamableLink) post(ctx context.Context, m *wire.Message) error {
	return l.accept(ctx, l.url, l.sessionHeader(jsonOrEvents), m.JSON())
}

func (l *streamableLink) close() {
	if l.session.Load() != nil && errors.Is(l.conn.Err(), errRetired) {
		ctx, cancel := context.WithTimeout(context.Background(), farewell)
		defer cancel()
		if response, err := l.do(ctx, http.MethodDelete, l.url, l.sessionHeader(jsonOrEvents), nil); err == nil { // discard closes it.
			discard(response)
		}
	}
	l.conn.tasks.Wait()
	l.conn.target.transport.CloseIdleConnections()
}
