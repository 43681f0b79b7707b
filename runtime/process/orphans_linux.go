package process

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// orphanDelay is how long a zombie is left alone. It limits how often /proc is scanned.
// On a kernel without pidfds, it is also the time that os/exec has to collect its child.
const orphanDelay = 500 * time.Millisecond

// The first process of a container inherits every orphan in it, and each stays a zombie until it is reaped.
// That duty lasts as long as the process does, whichever program this package is part of.
func init() {
	if os.Getpid() == 1 {
		go reapOrphans()
	}
}

// reapOrphans reaps, for ever, the children that have ended and that nobody here waits for.
// It never waits for just any child, since that would take the exit status from the child's owner.
func reapOrphans() {
	sigchld := make(chan os.Signal, 1)
	signal.Notify(sigchld, syscall.SIGCHLD)
	for {
		zombies, err := zombieChildren()
		if len(zombies) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
			<-sigchld
			continue
		}
		time.Sleep(orphanDelay)
		reapUnowned(zombies)
	}
}

// zombie is a child that has ended.
type zombie struct {
	pid int
	// procPID is its id in /proc, which may be that of an outer PID namespace.
	procPID string
}

// reapUnowned reaps the zombies that belong neither to a Supervisor nor to os/exec.
func reapUnowned(zombies []zombie) {
	held, err := pidfdTargets()
	if err != nil {
		// The owners are unknown, so the zombies wait for the next round.
		return
	}
	claims.forking.Lock()
	defer claims.forking.Unlock()
	for _, child := range zombies {
		if _, claimed := claims.pids.Load(child.pid); !claimed && !held[child.procPID] {
			_, _ = syscall.Wait4(child.pid, nil, syscall.WNOHANG, nil)
		}
	}
}

func zombieChildren() ([]zombie, error) {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, err
	}
	ownStatus, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return nil, err
	}
	depth := len(strings.Fields(procField(ownStatus, "NSpid")))
	entries, err := os.ReadDir("/proc")
	var zombies []zombie
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil {
			continue
		}
		status, _ := os.ReadFile("/proc/" + entry.Name() + "/status")
		if procField(status, "PPid") != self || !strings.HasPrefix(procField(status, "State"), "Z") {
			continue
		}
		zombies = append(zombies, zombie{pid: localPID(status, depth), procPID: entry.Name()})
	}
	return zombies, err
}

// localPID returns the id that a process has in our PID namespace, given its status file.
// NSpid lists its ids from the namespace of /proc inwards, and ours is number depth among those.
func localPID(status []byte, depth int) int {
	id := procField(status, "Pid")
	if ids := strings.Fields(procField(status, "NSpid")); depth > 0 && depth <= len(ids) {
		id = ids[depth-1]
	}
	pid, _ := strconv.Atoi(id)
	return pid
}

// pidfdTargets returns the ids in /proc of the processes for which this one holds a pidfd.
// The os package holds one for each of its children, from the fork until Wait or Release.
func pidfdTargets() (map[string]bool, error) {
	descriptors, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return nil, err
	}
	targets := map[string]bool{}
	for _, descriptor := range descriptors {
		if kind, _ := os.Readlink("/proc/self/fd/" + descriptor.Name()); !strings.Contains(kind, "pidfd") {
			continue
		}
		info, err := os.ReadFile("/proc/self/fdinfo/" + descriptor.Name())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		targets[procField(info, "Pid")] = true
	}
	return targets, nil
}

// procField returns the value in the "name: value" line of a file in /proc, or "" if there is none.
func procField(content []byte, name string) string {
	for line := range strings.Lines(string(content)) {
		if value, found := strings.CutPrefix(line, name+":"); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
