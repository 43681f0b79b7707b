package hooks

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

const (
	// maxRunning bounds the hook processes of all entries. Others wait, within their timeout.
	maxRunning = 64
	// maxOutput is how many bytes of stdout, and of stderr, are kept.
	maxOutput = 4096
	// drainGrace bounds the wait for pipes that a descendant took with it out of the process group.
	drainGrace = 500 * time.Millisecond
)

type runner struct {
	log        logr.Logger
	supervisor *process.Supervisor
	// slots holds one value for each hook that is running.
	slots chan struct{}
}

func newRunner(log logr.Logger, supervisor *process.Supervisor) *runner {
	return &runner{log: log, supervisor: supervisor, slots: make(chan struct{}, maxRunning)}
}

type output struct {
	stdout string
	stderr string
}

// run runs a command to its end or its timeout, and leaves nothing of its process group.
func (r *runner) run(ctx context.Context, hook *spec.Hook, e event) (output, error) {
	timeout := cmp.Or(hook.Timeout, spec.DefaultHookTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return output{}, fmt.Errorf("%d other hooks were still running after %s: %w", maxRunning, timeout, ctx.Err())
	}

	input, err := e.line()
	if err != nil {
		return output{}, fmt.Errorf("encode the call: %w", err)
	}
	env := process.Environment(nil, nil)
	child, err := r.supervisor.Start(process.Command{Name: hook.Command, Args: hook.Args, Env: env})
	if err != nil {
		return output{}, err
	}

	var (
		out   output
		pipes sync.WaitGroup
	)
	pipes.Go(func() {
		_, _ = child.Stdin.Write(input) // A hook need not read its input.
		_ = child.Stdin.Close()
	})
	pipes.Go(func() { out.stdout = readHead(child.Stdout, e.secrets) })
	pipes.Go(func() { out.stderr = readHead(child.Stderr, e.secrets) })
	select {
	case <-child.Exited():
		err = child.Wait()
	case <-ctx.Done():
		err = fmt.Errorf("not finished within %s: %w", timeout, ctx.Err())
	}
	child.Kill()
	for _, pipe := range []*os.File{child.Stdout, child.Stderr} {
		_ = pipe.SetReadDeadline(time.Now().Add(drainGrace)) // It fails if the reader is done.
	}
	pipes.Wait()
	return out, err
}

// readHead reads a pipe to its end, so that the writer never blocks.
// It returns the start as one line of plain text, with the secrets masked.
func readHead(pipe io.ReadCloser, secrets *redact.Scrubber) string {
	defer pipe.Close()
	raw, _ := io.ReadAll(io.LimitReader(pipe, 2*maxOutput))
	_, _ = io.Copy(io.Discard, pipe)
	// The text is cut only after it is masked, so that no half of a secret is left.
	mask := secrets.String
	if len(raw) == 2*maxOutput {
		mask = secrets.Truncated
	}
	head := mask(string(raw))
	head = strings.ToValidUTF8(head[:min(len(head), maxOutput)], "")
	isSeparator := func(r rune) bool { return r == ' ' || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(head, isSeparator), " ")
}
