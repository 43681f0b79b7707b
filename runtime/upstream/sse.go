package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// sseLink speaks the HTTP+SSE transport of MCP 2024-11-05: one stream carries
// all that the server sends, and names the address to which we post.
type sseLink struct {
	*endpoint
	postTo      *url.URL
	streamEnded atomic.Bool
}

func (c *Conn) openSSE(ctx context.Context) error {
	e, err := c.newEndpoint()
	if err != nil {
		return err
	}
	l := &sseLink{endpoint: e}
	c.link = l
	// The stream outlives ctx, which may only cut its opening short.
	stream, cancel := context.WithCancelCause(c.life)
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	response, err := l.getStream(stream, l.newHeader(eventStream)) // discard closes it.
	if err != nil {
		return err
	}
	var events wire.EventReader
	events.Attach(response.Body)
	if l.postTo, err = l.readEndpoint(&events); err != nil {
		discard(response)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
	c.spawn(func() {
		defer discard(response)
		err := fmt.Errorf("the event stream closed: %w", l.pump(&events, nil, func() {}))
		c.fail(err)
		// A request whose POST is still under way learns its fate from that.
		l.streamEnded.Store(true)
		c.abort(err, func(x *exchange) Fate {
			if x.offset.Load() == notWritten {
				return 0
			}
			return Lost
		})
	})
	return nil
}

func (l *sseLink) readEndpoint(events *wire.EventReader) (*url.URL, error) {
	for {
		event, err := events.Next()
		if err != nil {
			return nil, fmt.Errorf("the event stream named no endpoint: %w", err)
		}
		if event.Type != "endpoint" {
			continue
		}
		to, err := l.url.Parse(strings.TrimSpace(string(event.Data.Bytes)))
		if err != nil || !oauth.SameOrigin(to, l.url) {
			return nil, errors.New("the event stream names an endpoint on another origin")
		}
		to.User = l.url.User
		return to, nil
	}
}

func (l *sseLink) request(x *exchange, m *wire.Message) error {
	body := m.JSON()
	return l.inBackground(x, func(ctx context.Context) error {
		err := l.accept(ctx, l.postTo, l.newHeader(jsonOrEvents), body)
		if code := statusOf(err); code == http.StatusNotFound || code == http.StatusGone || code == http.StatusBadRequest && l.streamEnded.Load() {
			l.conn.fail(fmt.Errorf("the session has expired: %w", err))
			return &CallError{Unsent, err}
		} else if err != nil {
			return err
		}
		if x.offset.Store(0); l.streamEnded.Load() {
			return &CallError{Lost, l.conn.Err()}
		}
		return nil
	})
}

func (l *sseLink) post(ctx context.Context, m *wire.Message) error {
	return l.accept(ctx, l.postTo, l.newHeader(jsonOrEvents), m.JSON())
}

func (l *sseLink) close() {
	l.conn.tasks.Wait()
	l.conn.target.transport.CloseIdleConnections()
}
