package process

import (
	"sync"
	"syscall"
)

// claims records the children whose exit status a Supervisor will collect, so that they are not taken for orphans.
// Like the set of children itself, it belongs to the whole process.
var claims struct {
	// forking is held for reading from a fork until its child is in pids.
	forking sync.RWMutex
	pids    sync.Map
}

// forkClaimed starts a child that nothing else in this package will reap until releaseClaim.
func forkClaimed(path string, argv []string, attr *syscall.ProcAttr) (int, error) {
	claims.forking.RLock()
	defer claims.forking.RUnlock()
	pid, err := syscall.ForkExec(path, argv, attr)
	if err == nil {
		claims.pids.Store(pid, struct{}{})
	}
	return pid, err
}

func releaseClaim(pid int) { claims.pids.Delete(pid) }
