//go:build linux

package main

import (
	"errors"
	"os/exec"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

func TestEachProcessMustKeepToItsOwnerAndItsProject(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	ann := owner{name: "ann", project: "/a"}
	bob := owner{name: "bob", project: "/a"}
	anns := process{pid: 7, started: 1}
	samePID := process{pid: 7, started: 2}
	failed := errors.New("failed")
	for name, c := range map[string]struct {
		call call
		want string
	}{
		"its own process again":      {call{owner: ann, process: anns, project: "/a"}, "answered"},
		"another caller's process":   {call{owner: bob, process: anns, project: "/a"}, "strayed"},
		"a pid that is used again":   {call{owner: bob, process: samePID, project: "/a"}, "answered"},
		"in another project":         {call{owner: bob, process: samePID, project: "/b"}, "misplaced"},
		"in no project":              {call{owner: bob, process: samePID}, "misplaced"},
		"a shared one in a project":  {call{process: samePID, project: "/a"}, "misplaced"},
		"its own process was killed": {call{owner: ann, err: failed}, "killed"},
		"another's was killed":       {call{owner: bob, err: failed}, "lost"},
	} {
		c.call.start = at(9)
		c.call.end = at(11)
		h := history{
			calls:  []call{c.call, {id: 1, owner: ann, process: anns, project: "/a", start: at(1), end: at(2)}},
			deaths: []death{{process: anns, at: at(10), gone: at(11)}},
		}
		o := h.classify(map[int64]int{0: 1, 1: 1})
		counts := map[string]int{
			"answered":  o.answered - 1,
			"strayed":   len(o.strayed),
			"misplaced": len(o.misplaced),
			"killed":    o.killed,
			"lost":      len(o.lost),
		}
		if counts[c.want] != 1 {
			t.Errorf("%s: got %v, want it %s", name, counts, c.want)
		}
	}
}

func TestAWriteIsSeenToBeLostWhenTwoLedgersOverlap(t *testing.T) {
	program, err := harness.Build("hack/bench", false)
	if err != nil {
		t.Fatal(err)
	}
	c := &chaos{dir: t.TempDir()}
	s := &slot{name: "notes", kind: kind{isLedger: true}}
	start := func() *harness.Session {
		session, err := harness.DialStdio(exec.Command(program, c.arguments(s)...))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = session.Close() })
		return session
	}
	write := func(session *harness.Session) {
		agent := &client{call: func(_, args string) ([]byte, error) { return session.Call("sleep", args) }}
		made := c.call(agent, owner{}, s, 0)
		if want := find(session.Process.PID()); made.err != nil || made.process != want {
			t.Fatalf("got %s, want a reply from %+v", made, want)
		}
		c.history.calls = append(c.history.calls, made)
	}

	first := start()
	write(first)
	second := start()
	write(first)
	write(second)
	lost, acknowledged := c.history.unsaved(s.name, c.numbers(s.ledgerFile()))
	if acknowledged != 3 || len(lost) != 1 || lost[0].id != 2 {
		t.Errorf("of %d writes, %v were lost; want only the second of 3", acknowledged, lost)
	}
}
