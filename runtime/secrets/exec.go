package secrets

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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

// run returns what the program of an exec reference prints. Its stderr is dropped, because it may quote the secret,
// which is not known yet and so could not be scrubbed.
func (r Resolver) run(ctx context.Context, ref spec.SecretRef, timeout time.Duration) (string, error) {
	timedOut := fmt.Errorf("the program did not finish in %s; "+
		"unlock or sign in to it first, since it gets no terminal", timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timedOut)
	defer cancel()

	out := &cappedBuffer{onOverflow: cancel}
	cmd := exec.CommandContext(ctx, ref.ID, ref.Args...)
	cmd.Stdout = out
	cmd.Env = r.environ()
	cmd.WaitDelay = pipeGrace
	// In its own session the program has no terminal, and leads a process group that can be killed as a whole.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	err := process.RunGuarded(cmd)
	switch {
	case out.overflowed():
		return "", errTooLarge
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return readValue(&out.data)
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case cmd.Process == nil:
		// The program could not be started.
		return "", fmt.Errorf("%w; install the program, or give its full path", err)
	}
	return "", fmt.Errorf("the program failed (%w); run it yourself to see why", err)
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

// cappedBuffer collects output. Once it holds more than MaxValueBytes, it calls onOverflow and fails the write.
type cappedBuffer struct {
	data       bytes.Buffer
	onOverflow func()
}

func (b *cappedBuffer) overflowed() bool { return b.data.Len() > MaxValueBytes }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	b.data.Write(p)
	if b.overflowed() {
		b.onOverflow()
		return len(p), errTooLarge
	}
	return len(p), nil
}
