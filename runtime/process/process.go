// Package process starts child processes and sees to it that none outlives its owner.
//
// Each child leads a process group, and stopping it ends the group. One watchdog
// process ends all groups when its owner dies, and a ledger on disk lets the next
// owner end what is left if the watchdog died too.
package process

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// stdinGrace is how long a child has to exit after its input ends, and termGrace after SIGTERM.
	stdinGrace = 2 * time.Second
	termGrace  = 2 * time.Second
	// killGrace bounds the wait for a killed group, whose orphans nobody may be reaping.
	killGrace = 100 * time.Millisecond
	groupPoll = 5 * time.Millisecond
)

// Command is a program to run.
type Command struct {
	// Name is looked up in the PATH of Env.
	Name string
	Args []string
	Env  []string
	Dir  string
}

// Process is a running child and its descendants.
type Process struct {
	PID int
	// Stdin is closed by Stop. Stdout and Stderr are their reader's to close.
	Stdin, Stdout, Stderr *os.File

	exited chan struct{}
	status syscall.WaitStatus
	stop   sync.Once
	forget func()
}

// ExitError is how a child ended, if not with status 0.
type ExitError struct{ Status syscall.WaitStatus }

func (e *ExitError) Error() string {
	if e.Status.Signaled() {
		return fmt.Sprintf("ended by signal %d (%s)", e.Status.Signal(), e.Status.Signal())
	}
	return fmt.Sprintf("exited with status %d", e.Status.ExitStatus())
}

// Exited is closed when the child itself has ended. Descendants may live on until Stop.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait waits for the child to end, and returns an *ExitError unless its status was 0.
func (p *Process) Wait() error {
	<-p.exited
	if p.status == 0 {
		return nil
	}
	return &ExitError{p.status}
}

// Stop ends the whole tree and returns when it is gone: it closes stdin, then sends SIGTERM, then SIGKILL.
// Every started Process must be stopped or killed, also after it has exited.
func (p *Process) Stop() { p.end(stdinGrace, termGrace) }

// Terminate is Stop for a child that never came to serve, and so may not be reading its input.
func (p *Process) Terminate() { p.end(stdinGrace/40, termGrace) }

// Kill is Stop with no time to wind down.
func (p *Process) Kill() { p.end(0, 0) }

func (p *Process) end(afterStdin, afterTerm time.Duration) {
	p.stop.Do(func() {
		_ = p.Stdin.Close()
		select {
		case <-p.exited:
		case <-time.After(afterStdin):
		}
		endGroups([]int{p.PID}, afterTerm)
		p.forget()
	})
}

// endGroups sends SIGTERM to process groups, and SIGKILL to those that outlast grace.
// A group that was once seen empty is not signalled again, since its id may be reused.
func endGroups(groups []int, grace time.Duration) {
	groups = signalGroups(signalGroups(groups, syscall.SIGTERM), syscall.SIGCONT)
	awaitGroups(signalGroups(awaitGroups(groups, grace), syscall.SIGKILL), killGrace)
}

// signalGroups returns the groups that still exist.
func signalGroups(groups []int, signal syscall.Signal) []int {
	var alive []int
	for _, group := range groups {
		if group > 1 && syscall.Kill(-group, signal) == nil {
			alive = append(alive, group)
		}
	}
	return alive
}

// awaitGroups waits until nothing runs in the groups, and returns those that still exist. Where orphans are reaped
// late or never, as in many containers, a group of zombies does. Telling so is costly, and is tried ever more seldom.
func awaitGroups(groups []int, limit time.Duration) []int {
	for deadline, poll := time.Now().Add(limit), 1; len(groups) > 0 && time.Now().Before(deadline); poll++ {
		time.Sleep(groupPoll)
		if groups = signalGroups(groups, 0); poll > 1 && bits.OnesCount(uint(poll)) == 1 && !slices.ContainsFunc(groups, groupRuns) {
			break
		}
	}
	return groups
}

// spawn starts path in a new process group, with pipes for its standard streams.
func spawn(path string, cmd Command) (*Process, error) {
	var ours, theirs [3]*os.File
	defer closeAll(theirs[:])
	for i := range ours {
		r, w, err := os.Pipe()
		if err != nil {
			closeAll(ours[:])
			return nil, err
		}
		if ours[i], theirs[i] = r, w; i == 0 {
			ours[i], theirs[i] = w, r
		}
	}
	pid, err := syscall.ForkExec(path, append([]string{cmd.Name}, cmd.Args...), &syscall.ProcAttr{
		Dir: cmd.Dir, Env: cmd.Env,
		Files: []uintptr{theirs[0].Fd(), theirs[1].Fd(), theirs[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		closeAll(ours[:])
		if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOEXEC) {
			return nil, fmt.Errorf("run %s: %w; check its #! line, and that it was built for this machine", path, err)
		}
		return nil, fmt.Errorf("run %s: %w", path, err)
	}
	return &Process{PID: pid, Stdin: ours[0], Stdout: ours[1], Stderr: ours[2], exited: make(chan struct{})}, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close() // A nil file only returns an error.
	}
}
