package process

import (
	"bytes"
	"hash/fnv"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// executable names the running program even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

var epoch = sync.OnceValue(func() uint64 {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	sum := fnv.New64a()
	_, _ = sum.Write(append(boot, namespace...))
	return sum.Sum64()
})

// statOf returns the fields that follow a process's command name, which may hold anything. See proc_pid_stat(5).
func statOf(pid int) (fields []string, ok bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields = strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	return fields, err == nil && len(fields) >= 20
}

func identify(pid int) (identity, bool) {
	fields, ok := statOf(pid)
	if !ok {
		return identity{}, false
	}
	session, _ := strconv.Atoi(fields[3])
	started, _ := strconv.ParseUint(fields[19], 10, 64)
	return identity{pid: pid, session: session, started: started, epoch: epoch()}, true
}

func groupMembers(group int) []identity {
	var members []identity
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if pgid, _ := unix.Getpgid(pid); pgid == group {
			if member, ok := identify(pid); ok {
				members = append(members, member)
			}
		}
	}
	return members
}

// groupRuns reports whether a group that exists may have a member that is no zombie.
func groupRuns(group int) bool {
	runs := func(member identity) bool {
		fields, ok := statOf(member.pid)
		return ok && fields[0] != "Z"
	}
	if runs(identity{pid: group}) {
		return true
	}
	members := groupMembers(group)
	return len(members) == 0 || slices.ContainsFunc(members, runs) // With none, /proc is hidden.
}

// Widen enlarges a pipe that carries large messages, so that they take fewer turns to cross it.
// Pipe memory is rationed for each user, so this is not done for all, and may be refused.
func Widen(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
