package proxy

import (
	"context"
	"errors"
	"net"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// Local returns the controller that a client reaches through its socket.
func Local(client *control.Client, wanted control.Attachment) Controller {
	return local{client: client, wanted: wanted}
}

type local struct {
	client *control.Client
	wanted control.Attachment
}

func (l local) open(ctx context.Context, a *attachment) (link, error) {
	conn, err := l.client.Attach(ctx, l.wanted)
	if err != nil {
		return nil, err
	}
	return &socketLink{attachment: a, conn: conn}, nil
}

// leave has nothing to do, since a local session ends with its connection.
func (local) leave() {}

// socketLink carries messages as lines over the controller's socket.
type socketLink struct {
	attachment *attachment
	conn       net.Conn
	// readFailed is set once a read from conn has failed.
	readFailed bool
}

func (l *socketLink) send(m *message) {
	// A write to a net.Conn either completes or fails, and never mixes with another, so senders need no lock.
	// The count matters more than the error: a request can run even if only its newline was lost.
	n, _ := l.conn.Write(m.line())
	if n < len(m.frame.Bytes) {
		l.attachment.takeBack(m)
		return
	}
	m.written.Store(true)
}

// Read reads from the socket, and records a failure for serve.
func (l *socketLink) Read(p []byte) (int, error) {
	n, err := l.conn.Read(p)
	l.readFailed = err != nil
	return n, err
}

func (l *socketLink) serve(ctx context.Context) {
	defer l.conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = l.conn.Close() })
	defer stop()

	lines := wire.NewLineReader(l, maxReply)
	for {
		frame, err := lines.Next()
		if l.readFailed {
			// If there is a frame, it lacked its newline. It was cut short, and must not reach the agent.
			return
		}
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			l.attachment.receive(tooLargeResponse(tooLarge))
			continue
		}
		l.attachment.receive(parseMessage(frame))
	}
}
