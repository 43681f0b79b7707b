package main

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheProxyLeavesItsStdinInTheModeItFound(t *testing.T) {
	for _, nonblocking := range []bool{false, true} {
		var ends [2]int
		if err := unix.Pipe(ends[:]); err != nil {
			t.Fatal(err)
		}
		_ = unix.SetNonblock(ends[0], nonblocking)
		in := os.NewFile(uintptr(ends[0]), "stdin")
		mode := func() bool {
			flags, _ := unix.FcntlInt(uintptr(ends[0]), unix.F_GETFL, 0)
			return flags&unix.O_NONBLOCK != 0
		}
		a := &app{stdin: in, stdout: os.Stdout}
		restore := a.pollStdin()
		during := mode()
		if restore(); !during || mode() != nonblocking {
			t.Errorf("non-blocking: %v before, %v during, %v after", nonblocking, during, mode())
		}
		_, _, _ = a.stdin.Close(), in.Close(), unix.Close(ends[1])
	}
}
