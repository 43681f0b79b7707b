package proxy

import (
	"context"
	"errors"
	"net"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// maxReply bounds a message of the controller, which adds an envelope to a server's largest result.
const maxReply = wire.MaxMessage + 1<<20

// Local returns the controller behind a client of its socket.
func Local(client *control.Client, wanted control.Attachment) Controller {
	return local{client, wanted}
}

type local struct {
	client *control.Client
	wanted control.Attachment
}

func (l local) open(ctx context.Context, a *attachment) (link, error) {
	conn, err := l.client.Attach(ctx, l.wanted)
	return &socketLink{to: a, conn: conn}, err
}

// socketLink carries messages as lines.
type socketLink struct {
	to   *attachment
	conn net.Conn
	// ended is set once a read has failed.
	ended bool
}

func (l *socketLink) send(m *message) {
	// A write to a net.Conn is whole or fails, so senders need no lock. All but the newline is enough for a request to run.
	if n, _ := l.conn.Write(m.line()); n < len(m.frame.Bytes) {
		l.to.unsent(m)
	} else {
		m.spent.Store(true)
	}
}

func (l *socketLink) Read(p []byte) (int, error) {
	n, err := l.conn.Read(p)
	l.ended = err != nil
	return n, err
}

func (l *socketLink) serve(ctx context.Context) {
	hangUp := func() { _ = l.conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	for lines := wire.NewLineReader(l, maxReply); ; {
		frame, err := lines.Next()
		if l.ended {
			return // A last line with no end was cut short.
		} else if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			l.to.receive(unreadable(tooLarge))
		} else {
			l.to.receive(read(frame))
		}
	}
}
