package faulty

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"sync"
	"time"
)

const (
	pipeBuffer = 64 << 10
	// noise is what real servers leak to stdout: text, JSON logs, blank lines and errors with no id.
	noise = "debug: about to answer\n" + `{"level":"info","msg":"a log line"}` + "\n\n" +
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"noise"}}` + "\n"
)

// pipes holds replies back while more requests are at hand, so that a burst costs one write.
type pipes struct {
	before string

	mu  sync.Mutex // guards out
	out *bufio.Writer
}

func (p *pipes) queue(parts ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, _ = p.out.WriteString(p.before)
	for _, part := range parts {
		_, _ = p.out.WriteString(part)
	}
	_ = p.out.WriteByte('\n')
}

func (p *pipes) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.out.Flush()
}

func (p *pipes) send(parts ...string) {
	p.queue(parts...)
	p.flush()
}

// Read sends what is queued before it waits for stdin.
func (p *pipes) Read(buffer []byte) (int, error) {
	p.flush()
	return os.Stdin.Read(buffer)
}

func (p *process) serveStdio(s *Server) error {
	if p.banner != "" {
		fmt.Println(p.banner)
	}
	conn := &pipes{out: bufio.NewWriterSize(os.Stdout, pipeBuffer)}
	if p.noise {
		conn.before = noise
	}
	in := bufio.NewReaderSize(conn, pipeBuffer)
	queue, drop := sink(conn.queue), func() { _ = os.Stdout.Close() }
	for first := true; !s.deaf.Load(); first = false {
		line, err := in.ReadBytes('\n')
		if err != nil && p.ignoreEOF {
			break
		} else if err != nil {
			return nil
		}
		m, err := s.receive(s.shared, bytes.TrimSuffix(line, []byte("\n")))
		switch {
		case err != nil:
			fmt.Fprintf(os.Stderr, "not a message: %v: %.200s\n", err, line)
		case first && p.strict && m.Method != "initialize":
			return fmt.Errorf("expected initialize, got %s", m.Method)
		case m.isRequest():
			conn.dispatch(&exchange{message: m, server: s, session: s.shared, send: queue, drop: drop})
			if p.deaf && m.Method == "tools/list" {
				s.deaf.Store(true)
			}
		case m.Method == "notifications/initialized":
			s.addListener(&listener{send: conn.send, session: s.shared})
		}
	}
	conn.flush()
	time.Sleep(lingerLimit)
	return nil
}

func (p *pipes) dispatch(x *exchange) {
	if !x.waits() {
		x.answer()
		return
	}
	p.flush()
	x.send = p.send
	answer := x.begin(context.Background())
	if x.server.options.Busy && x.Method == "tools/call" {
		answer()
	} else {
		go answer()
	}
}
