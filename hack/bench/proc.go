package main

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const mebibyte = 1 << 20

// stat returns the zero value for a process that is gone.
func stat(pid int) procfs.ProcStat {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}
	}
	s, _ := p.Stat()
	return s
}

// cpuTime leaves out the process's children.
func cpuTime(pid int) time.Duration { return time.Duration(stat(pid).CPUTime() * float64(time.Second)) }

func resident(pid int) figure {
	return cost("resident MiB", float64(stat(pid).ResidentMemory())/mebibyte)
}

// processStatus returns the zero value for a process that is gone.
func processStatus(pid int) procfs.ProcStatus {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStatus{}
	}
	status, _ := p.NewStatus()
	return status
}

func peakResident(pid int) figure {
	return cost("peak MiB", float64(processStatus(pid).VmHWM)/mebibyte)
}

// privateMemory returns the MiB that a process holds beyond the pages of its program, which all copies share.
func privateMemory(pid int) float64 { return float64(processStatus(pid).RssAnon) / mebibyte }

// isServer tells a server from a helper process of the gateway.
func (b *bench) isServer(pid int) bool {
	program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return program == b.faulty
}

// footprint adds up a gateway and its own helper processes. Shared pages count once.
func (b *bench) footprint(pid int) figure {
	var total uint64
	for _, member := range append(descendants(pid), find(pid)) {
		if p, err := procfs.NewProc(member.pid); err == nil && !b.isServer(member.pid) {
			memory, _ := p.ProcSMapsRollup()
			total += memory.Pss
		}
	}
	return cost("with its helpers (PSS), MiB", float64(total)/mebibyte)
}

// process names one process for good, though its pid may be used again.
type process struct {
	pid     int
	started uint64
}

func find(pid int) process { return process{pid, stat(pid).Starttime} }

// exists is true of a zombie too.
func (p process) exists() bool { return p.started != 0 && find(p.pid) == p }

func (p process) running() bool { return p.exists() && stat(p.pid).State != "Z" }

func (p process) kill() bool { return p.running() && syscall.Kill(p.pid, syscall.SIGKILL) == nil }

func descendants(pid int) []process {
	all, _ := procfs.AllProcs()
	children := map[int][]process{}
	for _, p := range all {
		if s, err := p.Stat(); err == nil {
			children[s.PPID] = append(children[s.PPID], process{s.PID, s.Starttime})
		}
	}
	tree := children[pid]
	for i := 0; i < len(tree); i++ {
		tree = append(tree, children[tree[i].pid]...)
	}
	return tree
}

// descendant returns the process with a pid that a server reported, provided that the gateway started it.
func (g *gateway) descendant(pid int) (process, bool) {
	found := find(pid)
	for ancestor := stat(pid).PPID; ancestor > 1; ancestor = stat(ancestor).PPID {
		if ancestor == g.PID() {
			return found, true
		}
	}
	return process{}, false
}
