package wire

import (
	"bytes"
	"errors"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/budget"
)

// awaitEmptyBudget collects garbage until no frame holds a part of the memory budget.
func awaitEmptyBudget(t *testing.T) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); budget.Process.Used() > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d bytes are still claimed", budget.Process.Used())
		}
		runtime.GC()
	}
}

func TestAFrameThatIsNeverReleasedGivesItsClaimBack(t *testing.T) {
	awaitEmptyBudget(t)
	frame, err := ReadFrame(bytes.NewReader(make([]byte, 5<<20)), -1, MaxMessage)
	if used := budget.Process.Used(); err != nil || used < len(frame.Bytes) {
		t.Fatalf("%d bytes are claimed: %v", used, err)
	}
	runtime.KeepAlive(frame)
	awaitEmptyBudget(t)
}

func TestASmallLineAfterALargeOneHoldsASmallBuffer(t *testing.T) {
	sizes := []int{10 << 20, 20_000, 10 << 20, 100_000, 5, 3 << 20}
	var input strings.Builder
	for _, size := range sizes {
		input.WriteString(strings.Repeat("x", size) + "\n")
	}
	lines := NewLineReader(strings.NewReader(input.String()), MaxMessage)
	for _, size := range sizes {
		line, err := lines.Next()
		if err != nil || len(line.Bytes) != size {
			t.Fatalf("got %d bytes, want %d: %v", len(line.Bytes), size, err)
		}
		if line.pooled != nil && len(line.pooled.bytes) > 2*bufferSize(size) {
			t.Errorf("a line of %d bytes holds %d", size, len(line.pooled.bytes))
		}
		line.Release()
	}
}

func TestALineWithoutRoomIsSkippedAndReadingGoesOn(t *testing.T) {
	awaitEmptyBudget(t)
	budget.Process.SetLimit(budget.MinLimit)
	defer budget.Process.SetLimit(0)
	synctest.Test(t, func(t *testing.T) {
		others := budget.Process.NewClaim(budget.Result)
		others.Force(budget.MinLimit)
		defer others.Release()

		large := `{"jsonrpc":"2.0","result":"` + strings.Repeat("x", 5<<20) + `","id":7}`
		lines := NewLineReader(strings.NewReader(large+"\nnext\n"), MaxMessage)
		_, err := lines.Next()
		skipped, ok := errors.AsType[*TooLargeError](err)
		if !ok || skipped.NoRoom == nil || string(SalvageID(skipped.Head, skipped.Tail)) != "7" {
			t.Fatalf("got %v", err)
		}
		if line, err := lines.Next(); string(line.Bytes) != "next" {
			t.Errorf("got %.20q and %v", line.Bytes, err)
		}
	})
}

func TestAKeptMessageKeepsItsBytesButNotItsClaim(t *testing.T) {
	awaitEmptyBudget(t)
	read := func(letter string) *Message {
		text := `{"jsonrpc":"2.0","id":1,"result":"` + strings.Repeat(letter, 1<<20) + `"}`
		frame, _ := ReadFrame(strings.NewReader(text), -1, MaxMessage)
		m, err := Parse(frame)
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
	kept := read("a")
	kept.Keep()
	kept.Release()
	read("b").Release()
	if used := budget.Process.Used(); used != 0 || bytes.Count(kept.Result, []byte("a")) != 1<<20 {
		t.Errorf("%d bytes are claimed, and the result begins with %.10s", used, kept.Result)
	}
}
