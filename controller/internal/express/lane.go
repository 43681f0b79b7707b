// Package express serves small, plain HTTP/1.1 POSTs ahead of an http.Server, for about half its cost.
//
// For each request, net/http parses the headers anew, starts a goroutine to watch for a disconnect and
// moves three deadlines, which together cost more than a tool call. A client of ours sends the same
// headers every time and is answered in microseconds, so the lane parses them once for each connection,
// with net/http's parser, and watches only the requests that turn out to be slow.
//
// The lane refuses nothing. At the first request that is not of that kind, it hands the
// connection to the server for good, with every byte that it has read of that request.
package express

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

// acceptPause follows a failed accept, such as for lack of descriptors.
const acceptPause = 50 * time.Millisecond

// Lane is a net.Listener that yields only the connections which it does not serve itself.
type Lane struct {
	net.Listener
	server *http.Server
	takes  func(path string) bool

	handed  chan net.Conn
	closed  chan struct{}
	close   sync.Once
	serving sync.WaitGroup

	mu    sync.Mutex
	conns map[*conn]struct{}
	// ended means that the lane keeps no connection past its present request.
	ended bool
}

// Open starts a lane for the paths that takes accepts. It uses the server's handler, base context,
// error log, and its timeouts for headers and for idle connections, all of which must be set.
//
// The handler must neither change a request nor use it after returning, since the next may be the same value.
// A request's context ends with its connection, not with the handler. The listener must not speak TLS.
func Open(listener net.Listener, server *http.Server, takes func(path string) bool) *Lane {
	l := &Lane{Listener: listener, server: server, takes: takes, handed: make(chan net.Conn), closed: make(chan struct{}), conns: map[*conn]struct{}{}}
	l.serving.Go(l.accept)
	return l
}

func (l *Lane) accept() {
	base := l.server.BaseContext(l.Listener)
	for {
		accepted, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			_ = l.Close()
			return
		} else if err != nil {
			l.server.ErrorLog.Printf("accept: %v", err)
			time.Sleep(acceptPause)
			continue
		}
		l.serving.Go(func() { l.serve(base, accepted) })
	}
}

func (l *Lane) serve(base context.Context, accepted net.Conn) {
	tcp, ok := accepted.(*net.TCPConn)
	l.mu.Lock()
	if l.ended || !ok {
		l.mu.Unlock()
		l.handOver(accepted)
		return
	}
	c := newConn(base, l, tcp)
	l.conns[c] = struct{}{}
	l.mu.Unlock()

	unread := c.serve()
	l.mu.Lock()
	delete(l.conns, c)
	l.mu.Unlock()
	if unread == nil {
		_ = tcp.Close()
		return
	}
	_ = tcp.SetDeadline(time.Time{})
	l.handOver(&handedConn{tcp, unread})
}

func (l *Lane) handOver(conn net.Conn) {
	select {
	case l.handed <- conn:
	case <-l.closed:
		_ = conn.Close()
	}
}

// Accept returns the next connection that is the server's to serve.
func (l *Lane) Accept() (net.Conn, error) {
	select {
	case conn := <-l.handed:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close stops accepting.
func (l *Lane) Close() (err error) {
	l.close.Do(func() {
		close(l.closed)
		err = l.Listener.Close()
	})
	return err
}

// EndKeepAlives closes the idle connections, and each of the others after its reply. New ones go to the server.
func (l *Lane) EndKeepAlives() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	for c := range l.conns {
		c.end()
	}
}

// Shutdown closes the lane and waits for the requests in progress. When ctx ends, it cuts their connections.
func (l *Lane) Shutdown(ctx context.Context) {
	_ = l.Close()
	l.EndKeepAlives()
	defer context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for c := range l.conns {
			c.cancel()
			_ = c.tcp.Close()
		}
	})()
	l.serving.Wait()
}

// handedConn gives back what the lane has read before it reads on.
type handedConn struct {
	*net.TCPConn
	unread []byte
}

func (c *handedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.TCPConn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
