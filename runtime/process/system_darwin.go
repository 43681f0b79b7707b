package process

import (
	"os"

	"golang.org/x/sys/unix"
)

func executable() (string, error) { return os.Executable() }

// identify returns the identity of the process that has a pid now, if there is one.
func identify(pid int) (identity, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return identity{}, false
	}
	return identityOf(info), true
}

// identityOf leaves the epoch at zero. Start times are absolute on macOS, so they differ between boots.
func identityOf(info *unix.KinfoProc) identity {
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return identity{
		pid:     pid,
		session: session,
		started: uint64(info.Proc.P_starttime.Nano()),
	}
}

// groupMembers lists the processes of a group.
func groupMembers(group int) []identity {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", group)
	members := make([]identity, len(infos))
	for i := range infos {
		members[i] = identityOf(&infos[i])
	}
	return members
}

// hasLiveMember is always true. It is asked only about groups that accept signals, and macOS refuses a signal to a
// group that has only zombies in it.
func hasLiveMember(int) bool { return true }

// Widen does nothing: macOS sizes pipes by itself.
func Widen(*os.File) {}
