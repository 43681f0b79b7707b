package upstream

import (
	"context"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// inProcessLink passes messages to an SDK server in this process, with no pipe or socket in between.
// Its exported methods make it that server's mcp.Transport and mcp.Connection.
type inProcessLink struct {
	conn *Conn
	// inbox carries our messages to the server.
	inbox   chan jsonrpc.Message
	session *mcp.ServerSession
}

func (c *Conn) openInProcess() error {
	l := &inProcessLink{conn: c, inbox: make(chan jsonrpc.Message)}
	c.link = l
	session, err := c.target.server.Connect(c.lifetime, l, nil)
	l.session = session
	return err
}

func (l *inProcessLink) request(_ context.Context, _ *exchange, m *wire.Message) error {
	// Arguments that are null are left out. The SDK panics when it fills a schema's defaults into null,
	// which would end this process.
	if !m.Params.Has("arguments") {
		m.Params = m.Params.Without("arguments")
	}
	if err := l.post(l.conn.lifetime, m); err != nil {
		return Unsent.because(err)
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
	case <-l.conn.lifetime.Done():
		return errClosed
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
	l.conn.markDown(errors.New("the server closed its session"))
	return nil
}

func (l *inProcessLink) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-l.inbox:
		return message, nil
	case <-l.conn.lifetime.Done():
		return nil, io.EOF
	}
}

func (l *inProcessLink) Write(_ context.Context, message jsonrpc.Message) error {
	m, err := wire.FromSDK(message)
	if err != nil {
		return err
	}
	l.conn.receive(m, nil)
	return nil
}
