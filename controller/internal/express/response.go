package express

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"time"
)

// maxHeldBack is the size up to which a reply is held back, to leave in one write with its length worked out.
const maxHeldBack = 16 << 10

// response is the http.ResponseWriter of a connection's requests, one after another.
type response struct {
	tcp *net.TCPConn
	// failed ends the request of a client that cannot be written to.
	failed func()
	header http.Header
	status int
	// held is the body so far, until the head is made. From then on, out is all that has yet to be sent.
	held, out bytes.Buffer
	// sink is where the body goes once the head is made.
	sink io.Writer
	// owed is what a declared length still lacks, and last means that the connection closes after the reply.
	owed int64
	last bool

	hasDeadline bool
	err         error
	// date is the second of the latest reply, and dateLine its header.
	date     time.Time
	dateLine []byte
}

func (r *response) Header() http.Header { return r.header }

func (r *response) WriteHeader(status int) {
	if r.status == 0 {
		r.status = status
	}
}

func (r *response) Write(data []byte) (int, error) {
	if r.sink == nil && r.held.Len()+len(data) <= maxHeldBack {
		return r.held.Write(data)
	}
	r.commit(false)
	r.owed -= int64(len(data))
	return r.sink.Write(data)
}

// FlushError is what http.ResponseController calls.
func (r *response) FlushError() error {
	r.commit(false)
	return r.send(nil)
}

// SetWriteDeadline holds until the end of the reply.
func (r *response) SetWriteDeadline(deadline time.Time) error {
	r.hasDeadline = true
	return r.tcp.SetWriteDeadline(deadline)
}

// commit makes the head, unless that is done. whole says that all of the body is held.
func (r *response) commit(whole bool) {
	if r.sink != nil {
		return
	}
	r.WriteHeader(http.StatusOK)
	if now := time.Now(); now.Unix() != r.date.Unix() {
		r.date, r.dateLine = now, append(now.UTC().AppendFormat(append(r.dateLine[:0], "Date: "...), http.TimeFormat), "\r\n"...)
	}
	head := strconv.AppendInt(append(r.out.AvailableBuffer(), "HTTP/1.1 "...), int64(r.status), 10)
	head = append(append(append(append(head, ' '), http.StatusText(r.status)...), "\r\n"...), r.dateLine...)
	r.sink = (*stream)(r)
	switch declared := r.header["Content-Length"]; {
	case len(declared) > 0:
		r.owed, _ = strconv.ParseInt(declared[0], 10, 64) // A wrong length closes the connection.
		r.owed -= int64(r.held.Len())
	case r.status == http.StatusNoContent:
	case whole:
		head = append(strconv.AppendInt(append(head, "Content-Length: "...), int64(r.held.Len()), 10), "\r\n"...)
	default:
		head, r.sink = append(head, "Transfer-Encoding: chunked\r\n"...), httputil.NewChunkedWriter(r.sink)
	}
	if r.last = r.last || len(r.header["Connection"]) > 0; r.last {
		r.header.Set("Connection", "close")
	}
	r.out.Write(head)
	_ = r.header.Write(&r.out) // It writes to memory.
	r.out.WriteString("\r\n")
	_, _ = r.sink.Write(r.held.Bytes()) // A failure is kept in r.err.
}

// stream gathers small writes, and sends a large one from where it lies.
type stream response

func (s *stream) Write(data []byte) (int, error) {
	if s.out.Len()+len(data) <= 2*maxHeldBack {
		s.out.Write(data)
		return len(data), s.err
	}
	return len(data), (*response)(s).send(data)
}

// send writes all that waits, and then more.
func (r *response) send(more []byte) error {
	switch {
	case r.err != nil:
	case len(more) > 0:
		_, r.err = (&net.Buffers{r.out.Bytes(), more}).WriteTo(r.tcp)
	case r.out.Len() > 0:
		_, r.err = r.tcp.Write(r.out.Bytes())
	}
	if r.out.Reset(); r.err != nil {
		r.failed()
	}
	return r.err
}

// finish completes the reply, readies the next, and reports whether there may be one.
func (r *response) finish(last bool) bool {
	r.last = r.last || last
	r.commit(true)
	if chunks, chunked := r.sink.(io.Closer); chunked {
		_ = chunks.Close() // A failure is kept in r.err.
		r.out.WriteString("\r\n")
		r.owed = 0
	}
	reusable := r.send(nil) == nil && r.owed == 0 && !r.last
	if r.hasDeadline {
		_ = r.tcp.SetWriteDeadline(time.Time{})
	}
	clear(r.header)
	r.held.Reset()
	r.status, r.sink, r.hasDeadline = 0, nil, false
	return reusable
}
