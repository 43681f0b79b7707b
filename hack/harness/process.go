package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// Patience bounds every wait. It is long, since the machine may be busy.
	Patience = time.Minute
	// keptOutput is how much of the end of a process's output is kept.
	keptOutput = 1 << 20
	pollEvery  = 2 * time.Millisecond
)

// Until polls check until it returns nil. After Patience it returns the last error.
func Until(check func() error) error { return Within(Patience, check) }

// Within is Until with a limit of its own. It polls less often as time passes, which adds at most 2% to the wait.
func Within(limit time.Duration, check func() error) error {
	for start := time.Now(); ; time.Sleep(max(pollEvery, time.Since(start)/50)) {
		if err := check(); err == nil || time.Since(start) > limit {
			return err
		}
	}
}

// Alive reports whether a process exists and is no zombie.
func Alive(pid int) bool {
	if pid <= 0 || syscall.Kill(pid, 0) != nil {
		return false
	}
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return len(state) > 0 && !strings.Contains(string(state), "Z")
}

// Process is a running program whose output is kept.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // set before exited closes
	output tail
}

// Launch starts a command, keeping whichever of its stdout and stderr is not yet set.
func Launch(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.output
	}
	cmd.WaitDelay = 100 * time.Millisecond // an orphan may hold the pipes
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		if p.err = cmd.Wait(); errors.Is(p.err, exec.ErrWaitDelay) {
			p.err = nil
		}
		close(p.exited)
	}()
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output returns the end of what the process has written.
func (p *Process) Output() string { return p.output.String() }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Stop sends SIGTERM and waits. It fails unless the exit status is 0, and kills a process that stays.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
		return p.err
	case <-time.After(Patience):
		p.Kill()
		return errors.New("the process ignored SIGTERM")
	}
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

var listening = regexp.MustCompile(`(?m)^Listening on (http\S+).*\n`)

// AwaitURL waits for the line "Listening on URL", which a controller and faulty --http both print.
func (p *Process) AwaitURL() (url string, err error) {
	_ = Until(func() error {
		ended := p.Exited()
		if match := listening.FindStringSubmatch(p.Output()); match != nil {
			url = match[1]
		} else if !ended {
			return errors.New("still starting")
		}
		return nil
	})
	if url == "" {
		p.Kill()
		return "", fmt.Errorf("%s did not listen (%s):\n%s", p.cmd.Path, p.cmd.ProcessState, p.Output())
	}
	return url, nil
}

type tail struct {
	mu   sync.Mutex // guards text
	text bytes.Buffer
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text.Next(max(0, t.text.Len()-keptOutput))
	return t.text.Write(data)
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
