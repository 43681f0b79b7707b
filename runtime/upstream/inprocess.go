package upstream

import (
	"context"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// inProcessLink hands messages to an SDK server with no pipe or socket between. It is also that server's mcp.Connection.
type inProcessLink struct {
	conn    *Conn
	inbox   chan jsonrpc.Message
	session *mcp.ServerSession
}

func (c *Conn) openInProcess() error {
	l := &inProcessLink{conn: c, inbox: make(chan jsonrpc.Message)}
	c.link = l
	var err error
	l.session, err = c.target.server.Connect(c.life, l, nil)
	return err
}

func (l *inProcessLink) request(_ *exchange, m *wire.Message) error {
	// The SDK panics, and would take this process along, when it fills a schema's defaults into null.
	if !m.Params.Has("arguments") {
		m.Params = m.Params.Without("arguments")
	}
	if err := l.post(l.conn.life, m); err != nil {
		return &CallError{Unsent, err}
	}
	return nil
}

func (l *inProcessLink) post(_ context.Context, m *wire.Message) error {
	message, err := wire.ToSDK(m)
	if err != nil {
		return err
	}
	select {
	case l.inbox <- message:
		return nil
	case <-l.conn.life.Done():
		return errRetired
	}
}

func (l *inProcessLink) close() {
	if l.session != nil {
		_ = l.session.Close()
	}
}

func (l *inProcessLink) Connect(context.Context) (mcp.Connection, error) { return l, nil }
func (l *inProcessLink) SessionID() string                               { return "" }

func (l *inProcessLink) Close() error {
	l.conn.fail(errors.New("the server closed its session"))
	return nil
}

func (l *inProcessLink) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-l.inbox:
		return message, nil
	case <-l.conn.life.Done():
		return nil, io.EOF
	}
}

func (l *inProcessLink) Write(_ context.Context, message jsonrpc.Message) error {
	m, err := wire.FromSDK(message)
	if err == nil {
		l.conn.receive(m, nil)
	}
	return err
}
