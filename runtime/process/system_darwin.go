package process

import (
	"os"

	"golang.org/x/sys/unix"
)

func executable() (string, error) { return os.Executable() }

func identify(pid int) (identity, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return identity{}, false
	}
	return identityOf(info), true
}

// identityOf needs no epoch, since start times are absolute.
func identityOf(info *unix.KinfoProc) identity {
	session, _ := unix.Getsid(int(info.Proc.P_pid))
	return identity{pid: int(info.Proc.P_pid), session: session, started: uint64(info.Proc.P_starttime.Nano())}
}

func groupMembers(group int) []identity {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", group)
	members := make([]identity, len(infos))
	for i := range infos {
		members[i] = identityOf(&infos[i])
	}
	return members
}

// groupRuns is true of any group that can be signalled: macOS refuses a signal to one of zombies.
func groupRuns(int) bool { return true }

// Widen does nothing: macOS sizes pipes by itself.
func Widen(*os.File) {}
