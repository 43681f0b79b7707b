package express

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// patience is how long the rest of a request may take. A slower one is the server's, which has the timeouts for it.
	patience = time.Second
	// A request that has run for one or two watchIntervals is watched for a disconnect.
	watchInterval = 10 * time.Millisecond
)

var longAgo = time.Unix(1, 0)

// conn is a connection in the lane.
type conn struct {
	lane   *Lane
	tcp    *net.TCPConn
	ctx    context.Context
	cancel context.CancelFunc

	// input holds what has been read and not yet served. It begins at the start of its array.
	input    []byte
	head     head
	body     body
	response response
	// idleSince is when the read deadline was last set for an idle connection. It is zero if another deadline is in force.
	idleSince time.Time

	mu          sync.Mutex
	busy, ended bool
	// requests counts those begun, and seen is that count when the timer last fired.
	requests, seen uint64
	timer          *time.Timer
	armed          bool
	// watching, if the request is being watched, yields the bytes that the watch has read once it ends.
	watching chan []byte
}

type body struct{ bytes.Reader }

func (*body) Close() error { return nil }

func newConn(base context.Context, lane *Lane, tcp *net.TCPConn) *conn {
	c := &conn{lane: lane, tcp: tcp, input: make([]byte, 0, MaxRequest), response: response{tcp: tcp, header: http.Header{}}}
	c.ctx, c.cancel = context.WithCancel(context.WithValue(base, http.LocalAddrContextKey, tcp.LocalAddr()))
	c.response.failed = c.cancel
	_ = tcp.SetReadDeadline(time.Now().Add(lane.server.ReadHeaderTimeout))
	return c
}

// serve answers requests for as long as it can. It returns the unread input if the connection is to be handed over, and nil if it is over.
func (c *conn) serve() (unread []byte) {
	defer c.cancel()
	defer func() {
		if fault := recover(); fault != nil {
			c.lane.server.ErrorLog.Printf("panic serving %v: %v\n%s", c.tcp.RemoteAddr(), fault, debug.Stack())
		}
	}()
	for {
		if len(c.input) == 0 && c.read() != nil {
			return nil
		}
		size, length, ok := c.next()
		if !ok {
			if c.skipLineEnds() {
				continue
			}
			return c.input
		}
		c.body.Reset(c.input[size : size+length])
		c.head.request.ContentLength = int64(length)

		c.begin()
		c.lane.server.Handler.ServeHTTP(&c.response, c.head.request)
		ahead, last := c.stopWatching()
		if !c.response.finish(last) || c.ctx.Err() != nil {
			return nil
		}
		c.input = append(append(c.input[:0], c.input[size+length:]...), ahead...)
		if !c.rest() {
			return nil
		}
	}
}

func (c *conn) read() error {
	n, err := c.tcp.Read(c.input[len(c.input):cap(c.input)])
	c.input = c.input[:len(c.input)+n]
	return err
}

// skipLineEnds drops those that some clients send after a body, and reports whether there were any.
// The server allows them only after a POST that it has served itself.
func (c *conn) skipLineEnds() bool {
	rest := bytes.TrimLeft(c.input, "\r\n")
	if c.head.request == nil || len(rest) == len(c.input) {
		return false
	}
	c.input = append(c.input[:0], rest...)
	return true
}

// next reads until the input begins with a whole request, and returns the sizes of its head and body. It reports false for one that is not the lane's.
func (c *conn) next() (size, length int, ok bool) {
	for waited := false; ; waited = true {
		if size, length = c.head.match(c.input); size == 0 {
			if !bytes.HasPrefix(post, c.input[:min(len(c.input), len(post))]) {
				return 0, 0, false
			}
			if end := bytes.Index(c.input, endOfHead); end >= 0 {
				if size, length = c.adopt(c.input[:end+len(endOfHead)]); size == 0 {
					return 0, 0, false
				}
			}
		}
		if size > 0 && size+length <= len(c.input) {
			return size, length, true
		}
		if !waited {
			c.idleSince = time.Time{}
			_ = c.tcp.SetReadDeadline(time.Now().Add(patience))
		}
		if size+length > MaxRequest || len(c.input) >= MaxRequest || c.read() != nil {
			return 0, 0, false
		}
	}
}

// adopt makes a head the connection's own, and returns what match does for it.
func (c *conn) adopt(text []byte) (size, length int) {
	parsed, ok := parseHead(text)
	if !ok || !c.lane.takes(parsed.request.URL.Path) {
		return 0, 0
	}
	parsed.request = parsed.request.WithContext(c.ctx)
	parsed.request.Body, parsed.request.RemoteAddr = &c.body, c.tcp.RemoteAddr().String()
	c.head = parsed
	return c.head.match(text)
}

// begin marks a request as in progress. The timer runs on across requests, so a quick one costs it nothing.
func (c *conn) begin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.busy = true
	c.requests++
	if c.timer == nil {
		c.timer = time.AfterFunc(watchInterval, c.tick)
	} else if !c.armed {
		c.timer.Reset(watchInterval)
	}
	c.armed = true
}

// tick watches for a disconnect if the request in progress was so already at the last tick.
func (c *conn) tick() {
	c.mu.Lock()
	if c.armed = c.seen != c.requests; c.armed {
		c.seen = c.requests
		c.timer.Reset(watchInterval)
	}
	if c.armed || !c.busy {
		c.mu.Unlock()
		return
	}
	watching := make(chan []byte, 1)
	c.watching = watching
	_ = c.tcp.SetReadDeadline(time.Time{})
	c.mu.Unlock()

	ahead := make([]byte, 1)
	n, err := c.tcp.Read(ahead)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.cancel()
	}
	watching <- ahead[:n]
}

// stopWatching follows the handler. It returns what the watch has read of the next request, and whether this reply is the last.
func (c *conn) stopWatching() (ahead []byte, last bool) {
	c.mu.Lock()
	watching, last := c.watching, c.ended
	c.busy, c.watching = false, nil
	c.mu.Unlock()
	if watching != nil {
		c.idleSince = time.Time{}
		_ = c.tcp.SetReadDeadline(longAgo)
		ahead = <-watching
	}
	return ahead, last
}

// rest makes the connection idle, and reports whether it may stay open. Its deadline is moved only now and then.
func (c *conn) rest() bool {
	if c.response.date.Sub(c.idleSince) >= patience {
		c.idleSince = time.Now() // A stream's date is that of its start.
		_ = c.tcp.SetReadDeadline(c.idleSince.Add(c.lane.server.IdleTimeout))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.ended
}

// end closes the connection if it is idle, and otherwise after its reply.
func (c *conn) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended = true; !c.busy {
		_ = c.tcp.SetReadDeadline(longAgo)
	}
}
