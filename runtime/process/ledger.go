package process

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

const (
	ledgerFolder = "processes"
	ownerPrefix  = "v1-"
	entryFormat  = "%d-%d-%d-%d"
)

// ledger is one owner's folder, with an empty file named after each of its process
// groups. The owner holds a lock on the folder, so a lock that can be taken means a dead owner.
// A nil ledger records nothing.
type ledger struct {
	path string
	lock *os.File
}

// identity tells a process from a later one with the same id.
type identity struct {
	pid, session int
	// started is in the system's own unit, and epoch names the boot and the PID namespace that it counts in.
	started, epoch uint64
}

func openLedger(dir statedir.Dir) (*ledger, error) {
	// The folder gets its final name only once it is locked.
	name := rand.Text()
	draft := dir.Path(filepath.Join(ledgerFolder, "new-"+name))
	if err := os.MkdirAll(draft, 0o700); err != nil {
		return nil, err
	}
	lock, err := lockFolder(draft)
	if err != nil {
		return nil, err
	}
	l := &ledger{path: filepath.Join(filepath.Dir(draft), ownerPrefix+name), lock: lock}
	return l, os.Rename(draft, l.path)
}

func lockFolder(path string) (*os.File, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = folder.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return folder, nil
}

// record notes a group and returns the function that erases the note. The ledger
// is a second line of defence behind the watchdog, so a full disk does not stop a start.
func (l *ledger) record(pid int) (erase func()) {
	if l == nil {
		return func() {}
	}
	leader, ok := identify(pid)
	if !ok {
		return func() {}
	}
	path := filepath.Join(l.path, fmt.Sprintf(entryFormat, pid, leader.session, leader.started, leader.epoch))
	_ = os.WriteFile(path, nil, 0o600)
	return func() { _ = os.Remove(path) }
}

func (l *ledger) close() {
	if l != nil {
		_ = os.RemoveAll(l.path)
		_ = l.lock.Close()
	}
}

// Sweep ends the process groups that dead owners left in dir's ledgers, and returns their number.
func Sweep(dir statedir.Dir) int {
	owners, _ := os.ReadDir(dir.Path(ledgerFolder))
	var groups []int
	for _, owner := range owners {
		path := dir.Path(filepath.Join(ledgerFolder, owner.Name()))
		if ok, _ := filepath.Match(ownerPrefix+"*", owner.Name()); !ok {
			continue
		}
		lock, err := lockFolder(path)
		if err != nil {
			continue
		}
		defer (&ledger{path: path, lock: lock}).close()
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			var leader identity
			_, err := fmt.Sscanf(entry.Name(), entryFormat, &leader.pid, &leader.session, &leader.started, &leader.epoch)
			if err == nil && leader.leftGroup() {
				groups = append(groups, leader.pid)
			}
		}
	}
	endGroups(groups, orphanTermGrace)
	return len(groups)
}

// leftGroup reports whether the group with this leader's id is still the one that it led.
func (leader identity) leftGroup() bool {
	if now, ok := identify(leader.pid); ok {
		return now == leader
	}
	// The id of a group that has members is not given out again, so a group without its leader
	// is either ours or one begun after ours had ended. Only ours stays in the recorded session.
	return unix.Kill(-leader.pid, 0) == nil && slices.ContainsFunc(groupMembers(leader.pid), func(member identity) bool {
		return member.epoch == leader.epoch && member.session == leader.session && member.started >= leader.started
	})
}
