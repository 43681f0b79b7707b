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

// pipeGrace is how long an agent that the program left running may hold its stdout open.
const pipeGrace = 250 * time.Millisecond

// run returns what a program prints. Its stderr is dropped: it may quote the
// secret, which is not yet known and so could not be scrubbed.
func (r Resolver) run(ctx context.Context, ref spec.SecretRef, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout,
		fmt.Errorf("the program did not finish in %s; unlock or sign in to it first, since it gets no terminal", timeout))
	defer cancel()

	out := &cappedBuffer{full: cancel}
	cmd := exec.CommandContext(ctx, ref.ID, ref.Args...)
	cmd.Stdout, cmd.Env, cmd.WaitDelay = out, r.environ(), pipeGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := process.RunGuarded(cmd)
	switch {
	case out.data.Len() > MaxValueBytes:
		return "", errTooLarge
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return readValue(&out.data)
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case cmd.Process == nil:
		return "", fmt.Errorf("%w; install the program, or give its full path", err)
	}
	return "", fmt.Errorf("the program failed (%w); run it yourself to see why", err)
}

// environ lists the config's variables first, since the last of two equal names wins.
func (r Resolver) environ() []string {
	var env []string
	for name, value := range r.Env {
		env = append(env, name+"="+value)
	}
	return append(env, os.Environ()...)
}

// cappedBuffer calls full, and takes no more, once it holds over MaxValueBytes.
type cappedBuffer struct {
	data bytes.Buffer
	full func()
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	b.data.Write(p)
	if b.data.Len() > MaxValueBytes {
		b.full()
		return len(p), errTooLarge
	}
	return len(p), nil
}
