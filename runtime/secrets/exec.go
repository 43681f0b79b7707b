package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// ExecTimeout limits the program of an exec reference. It leaves time to answer a password manager's unlock dialog.
const ExecTimeout = 30 * time.Second

// pipeGrace is how long to keep reading after the program has exited. It may have left a background process running
// that holds its stdout open.
const pipeGrace = 250 * time.Millisecond

// program is a command that prints a secret.
type program struct {
	path  string
	args  []string
	env   []string
	dir   string
	stdin io.Reader

	timeout time.Duration
	// maxSilence limits the time without any output. Zero means no limit.
	maxSilence time.Duration
	maxBytes   int
}

// run returns what the program of an exec reference prints.
func (r Resolver) run(ctx context.Context, ref spec.SecretRef, timeout time.Duration) (string, error) {
	out, err := program{
		path:     ref.ID,
		args:     ref.Args,
		env:      r.environ(),
		timeout:  timeout,
		maxBytes: MaxValueBytes,
	}.output(ctx)
	if err != nil {
		return "", err
	}
	return readValue(bytes.NewReader(out))
}

// output runs the program and returns its stdout. Its stderr is dropped, because it may quote the secret,
// which is not known yet and so could not be scrubbed.
func (p program) output(ctx context.Context) ([]byte, error) {
	timedOut := fmt.Errorf("the program did not finish in %s; "+
		"unlock or sign in to it first, since it gets no terminal", p.timeout)
	ctx, stopTimeout := context.WithTimeoutCause(ctx, p.timeout, timedOut)
	defer stopTimeout()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	out := &cappedBuffer{limit: p.maxBytes, onOverflow: cancel}
	cmd := exec.CommandContext(ctx, p.path, p.args...)
	cmd.Stdin = p.stdin
	cmd.Stdout = out
	cmd.Env = p.env
	cmd.Dir = p.dir
	cmd.WaitDelay = pipeGrace
	// In its own session the program has no terminal, and leads a process group that can be killed as a whole.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if p.maxSilence > 0 {
		silent := fmt.Errorf("the program printed nothing for %s; raise noOutputTimeoutMs", p.maxSilence)
		silence := silenceTimer{
			timer: time.AfterFunc(p.maxSilence, func() { cancel(silent) }),
			limit: p.maxSilence,
		}
		defer silence.timer.Stop()
		cmd.Stdout = io.MultiWriter(silence, out)
		cmd.Stderr = silence
	}

	err := process.RunGuarded(cmd)
	switch {
	case out.overflowed():
		return nil, tooLarge(p.maxBytes)
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return out.data.Bytes(), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case cmd.Process == nil:
		// The program could not be started.
		return nil, fmt.Errorf("%w; install the program, or give its full path", err)
	}
	return nil, fmt.Errorf("the program failed (%w); run it yourself to see why", err)
}

// environ returns the program's environment. The last of two equal names wins, so the config's variables come first
// and those of this process override them.
func (r Resolver) environ() []string {
	var env []string
	for name, value := range r.Env {
		env = append(env, name+"="+value)
	}
	return append(env, os.Environ()...)
}

// silenceTimer is a writer that discards its input, and restarts a timer at each write.
type silenceTimer struct {
	timer *time.Timer
	limit time.Duration
}

func (s silenceTimer) Write(p []byte) (int, error) {
	s.timer.Reset(s.limit)
	return len(p), nil
}

// cappedBuffer collects output. Once it holds more than limit, it calls onOverflow and fails the write.
type cappedBuffer struct {
	data       bytes.Buffer
	limit      int
	onOverflow func(error)
}

func (b *cappedBuffer) overflowed() bool { return b.data.Len() > b.limit }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	b.data.Write(p)
	if b.overflowed() {
		err := tooLarge(b.limit)
		b.onOverflow(err)
		return len(p), err
	}
	return len(p), nil
}
