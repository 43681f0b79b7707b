package process

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/go-logr/logr"
)

const (
	watchdogVariable = "OPENCLAW_MCP_WATCHDOG"
	// The owner's death has closed every child's stdin. They get orphanStdinGrace
	// to notice and orphanTermGrace after SIGTERM, so that all are gone within 2 s.
	orphanStdinGrace = 300 * time.Millisecond
	orphanTermGrace  = 900 * time.Millisecond
	watchdogRespawn  = 100 * time.Millisecond
)

// The watchdog is this same program, run again. Taking over in init spares
// programs that embed the controller a call at the top of their main.
func init() {
	if os.Getenv(watchdogVariable) == "1" {
		watch(os.Stdin)
		os.Exit(0)
	}
}

// watch follows the owner's groups, a line each: a positive id adds one and a negative id
// removes it. Input ends only when the owner does, however it does.
func watch(owner io.Reader) {
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	groups := map[int]struct{}{}
	for lines := bufio.NewScanner(owner); lines.Scan(); {
		if id, _ := strconv.Atoi(lines.Text()); id > 0 {
			groups[id] = struct{}{}
		} else {
			delete(groups, -id)
		}
	}
	endGroups(awaitGroups(slices.Collect(maps.Keys(groups)), orphanStdinGrace), orphanTermGrace)
}

// watchdog is the owner's side of the watchdog process.
type watchdog struct {
	log     logr.Logger
	waiting sync.WaitGroup

	mu     sync.Mutex
	groups map[int]struct{}
	pipe   io.WriteCloser
	closed bool
}

// ensure starts the watchdog unless it runs, and starts it again whenever it dies.
func (w *watchdog) ensure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pipe != nil || w.closed {
		return nil
	}
	self, err := executable()
	if err != nil {
		return err
	}
	cmd := &exec.Cmd{
		Path: self, Args: []string{"openclaw-watchdog"}, Dir: "/",
		Env:         []string{watchdogVariable + "=1", "GOMAXPROCS=1", "GORACE=atexit_sleep_ms=0"},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	pipe, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	w.pipe = pipe
	for id := range w.groups {
		w.tell(id)
	}
	w.waiting.Go(func() {
		if cmd.Wait() == nil {
			return
		}
		w.mu.Lock()
		w.pipe = nil
		w.mu.Unlock()
		time.Sleep(watchdogRespawn)
		if err := w.ensure(); err != nil {
			w.log.Error(err, "the watchdog died and cannot be started again")
		}
	})
	return nil
}

func (w *watchdog) add(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups[group] = struct{}{}
	w.tell(group)
}

func (w *watchdog) remove(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.groups, group)
	w.tell(-group)
}

// tell sends one line. If the watchdog is dead, its successor is told every group.
func (w *watchdog) tell(id int) {
	if w.pipe != nil {
		_, _ = fmt.Fprintln(w.pipe, id)
	}
}

func (w *watchdog) close() {
	w.mu.Lock()
	w.closed = true
	if w.pipe != nil {
		_ = w.pipe.Close()
	}
	w.mu.Unlock()
	w.waiting.Wait()
}
