package upstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

const (
	notWritten = math.MaxInt64
	// MaxOutputLine bounds a line of a server's output in logs, and tailLines those quoted in an error.
	MaxOutputLine = 2048
	tailLines     = 8
	// lastWords is how long output is still read after the child's exit, since a descendant may hold the pipe open.
	lastWords = 250 * time.Millisecond
	// exitWait is how long a closed pipe waits for the exit status that explains it.
	exitWait = 20 * time.Millisecond
	// largeMessage is the size from which a server's pipes are widened.
	largeMessage = 128 << 10
)

// stdioLink speaks to a child process.
type stdioLink struct {
	conn              *Conn
	process           *process.Process
	writer            *wire.LineWriter
	readers           sync.WaitGroup
	widenIn, widenOut sync.Once

	mu   sync.Mutex
	tail []string
}

func (c *Conn) startProcess(supervisor *process.Supervisor) error {
	launch := c.target.Launch
	env, _ := process.Environment(c.target.env)
	child, err := supervisor.Start(process.Command{Name: launch.Command, Args: launch.Args, Env: env, Dir: launch.Cwd})
	if err != nil {
		return err
	}
	l := &stdioLink{conn: c, process: child}
	l.writer = wire.NewLineWriter(child.Stdin, func(error) { l.hangUp("the server closed its stdin") })
	c.link, c.pid = l, child.PID
	l.readers.Go(l.readStdout)
	l.readers.Go(l.readStderr)
	l.readers.Go(func() {
		<-child.Exited()
		l.hangUp("")
	})
	return nil
}

func (l *stdioLink) request(x *exchange, m *wire.Message) error {
	if m.Size() > largeMessage {
		l.widenIn.Do(func() { process.Widen(l.process.Stdin) })
	}
	// Until the offset is known, the request counts as sent.
	if x.offset.Store(-1); !l.conn.awaits(x) {
		return nil // It was ended as unsent, and must stay so.
	}
	offset, err := l.writer.Send(m)
	switch {
	case errors.Is(err, wire.ErrBacklog):
		l.conn.checkHealth()
		return &CallError{Backlogged, errors.New("the server is not reading its input")}
	case err != nil:
		l.hangUp("the server closed its stdin")
		return &CallError{Unsent, l.conn.Err()}
	}
	x.offset.Store(offset)
	return nil
}

func (l *stdioLink) post(_ context.Context, m *wire.Message) error {
	_, err := l.writer.Send(m)
	return err
}

// hangUp takes the connection down, and gives the readers a moment for replies that are still in the pipe.
func (l *stdioLink) hangUp(symptom string) {
	err := errors.New(symptom)
	select {
	case <-l.process.Exited():
		if err = l.process.Wait(); err == nil {
			err = errors.New("exited with status 0")
		}
		err = fmt.Errorf("the process %w", err)
		_ = l.process.Stderr.SetReadDeadline(time.Now().Add(lastWords))
	case <-time.After(exitWait):
	}
	l.conn.fail(err)
	_ = l.process.Stdout.SetReadDeadline(time.Now().Add(lastWords))
}

func (l *stdioLink) readStdout() {
	defer l.process.Stdout.Close()
	c, lines := l.conn, wire.NewLineReader(l.process.Stdout, wire.MaxMessage)
	for {
		line, err := lines.Next()
		if err == nil {
			l.handle(line)
		} else if !c.skipOversized(err) {
			break
		}
	}
	l.hangUp("the server closed its stdout")
	// Once the writer has come to rest, it knows which requests never left.
	_ = l.process.Stdin.SetWriteDeadline(time.Now())
	_ = l.writer.Flush(context.Background())
	c.abort(c.Err(), func(x *exchange) Fate {
		if l.writer.Reached(x.offset.Load()) {
			return Lost
		}
		return Unsent
	})
}

func (l *stdioLink) handle(line wire.Frame) {
	if len(line.Bytes) > largeMessage {
		l.widenOut.Do(func() { process.Widen(l.process.Stdout) })
	}
	if l.conn.deliver(line, nil) == nil || len(bytes.TrimSpace(line.Bytes)) == 0 {
		return
	}
	// Noise that lacks its newline runs into the next message.
	if start := bytes.Index(line.Bytes, []byte(`{"`)); start > 0 && l.conn.deliver(wire.Frame{Bytes: line.Bytes[start:]}, nil) == nil {
		line.Bytes = line.Bytes[:start]
	}
	l.output("stdout", line.Bytes)
}

func (l *stdioLink) readStderr() {
	defer l.process.Stderr.Close()
	lines := bufio.NewReaderSize(l.process.Stderr, 2*MaxOutputLine)
	for skipping := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		if !skipping && len(line) > 0 {
			l.output("stderr", line)
		}
		skipping = more
	}
}

func (l *stdioLink) output(stream string, raw []byte) {
	line := l.conn.printable(raw)
	l.mu.Lock()
	l.tail = append(l.tail[max(0, len(l.tail)-tailLines+1):], line)
	l.mu.Unlock()
	l.conn.options.Output(stream, line)
}

// withStderr adds the child's last lines to an error.
func (l *stdioLink) withStderr(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.tail) == 0 {
		return err
	}
	return fmt.Errorf("%w; its last output:\n%s", err, strings.Join(l.tail, "\n"))
}

func (l *stdioLink) close() {
	// Cancellations that are still queued go out ahead of the end of input.
	ctx, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	_ = l.writer.Flush(ctx)
	if !l.conn.established.Load() {
		l.process.Terminate()
	}
	l.process.Stop()
	select {
	case <-l.process.Exited():
		l.readers.Wait()
	case <-time.After(lastWords):
		// Not even SIGKILL ends a process that is stuck in the kernel, or that belongs to another user.
		l.conn.options.Output("openclaw", fmt.Sprintf("process %d could not be ended", l.process.PID))
	}
}

// printable makes a server's text safe for a log or a terminal: secrets masked, length bounded, no control characters.
func (c *Conn) printable(raw []byte) string {
	// Cutting after masking leaves no half of a secret.
	text := c.target.Scrubber.String(string(raw[:min(len(raw), 2*MaxOutputLine)]))
	if len(text) > MaxOutputLine {
		text = text[:MaxOutputLine] + "…"
	}
	return redact.Printable(text)
}
