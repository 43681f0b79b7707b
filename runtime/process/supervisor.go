package process

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

// Supervisor owns the children of this process. It does nothing until the first is started.
type Supervisor struct {
	log logr.Logger
	dir statedir.Dir

	begin    sync.Once
	ledger   *ledger
	watchdog watchdog
	exits    chan os.Signal
	done     chan struct{}
	reaper   sync.WaitGroup
	// starting is held for reading by each Start, so that Close misses no child.
	starting sync.RWMutex
	closed   bool

	mu sync.Mutex
	// running holds the children that are not yet reaped, and trees those not yet stopped.
	running, trees map[int]*Process
}

// NewSupervisor returns a Supervisor that keeps its ledger in dir, or none if dir is empty.
func NewSupervisor(dir statedir.Dir, log logr.Logger) *Supervisor {
	return &Supervisor{
		log: log, dir: dir, watchdog: watchdog{log: log, groups: map[int]struct{}{}},
		exits: make(chan os.Signal, 1), done: make(chan struct{}),
		running: map[int]*Process{}, trees: map[int]*Process{},
	}
}

// Start runs a command.
func (s *Supervisor) Start(cmd Command) (*Process, error) {
	if cmd.Dir != "" {
		if info, err := os.Stat(cmd.Dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("cwd %q is not a folder; create it or correct the entry", cmd.Dir)
		}
	}
	path, err := LookPath(cmd.Name, cmd.Env, cmd.Dir)
	if err != nil {
		return nil, err
	}
	s.starting.RLock()
	defer s.starting.RUnlock()
	if s.closed {
		return nil, errors.New("shutting down")
	}
	s.begin.Do(s.open)
	if err := s.watchdog.ensure(); err != nil {
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	p, err := spawn(path, cmd)
	if err != nil {
		return nil, err
	}
	s.watchdog.add(p.PID)
	erase := s.ledger.record(p.PID)
	p.forget = func() {
		s.watchdog.remove(p.PID)
		erase()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.trees, p.PID)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[p.PID], s.trees[p.PID] = p, p
	s.reap(p) // Its SIGCHLD may have come and gone.
	return p, nil
}

// Close stops every tree that is left, and the watchdog.
func (s *Supervisor) Close() {
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.closed {
		return
	}
	s.closed = true
	s.mu.Lock()
	left := slices.Collect(maps.Values(s.trees))
	s.mu.Unlock()
	var stopping sync.WaitGroup
	for _, p := range left {
		stopping.Go(p.Stop)
	}
	stopping.Wait()

	signal.Stop(s.exits)
	close(s.done)
	s.reaper.Wait()
	s.watchdog.close()
	s.ledger.close()
}

func (s *Supervisor) open() {
	if s.dir != "" {
		var err error
		if s.ledger, err = openLedger(s.dir); err != nil {
			s.log.Error(err, "cannot record child processes; only the watchdog will end them after a crash")
		}
	}
	// Waiting on each child would hold a thread for each.
	signal.Notify(s.exits, syscall.SIGCHLD)
	s.reaper.Go(func() {
		for {
			select {
			case <-s.done:
				return
			case <-s.exits:
			}
			s.mu.Lock()
			for _, p := range s.running {
				s.reap(p)
			}
			s.mu.Unlock()
		}
	})
}

// reap collects a child that has ended. The caller holds s.mu.
func (s *Supervisor) reap(p *Process) {
	if pid, err := syscall.Wait4(p.PID, &p.status, syscall.WNOHANG, nil); pid == p.PID || errors.Is(err, syscall.ECHILD) {
		delete(s.running, p.PID)
		close(p.exited)
	}
}
