package broadcast_test

import (
	"testing"

	"github.com/openclaw-go/openclaw-mcp/runtime/broadcast"
)

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func TestNotifyWakesOnlyThoseWhoAlreadyWait(t *testing.T) {
	var signal broadcast.Signal
	signal.Notify()
	first, second := signal.Next(), signal.Next()
	if isClosed(first) {
		t.Fatal("an earlier notification woke a later waiter")
	}
	signal.Notify()
	if !isClosed(first) || !isClosed(second) {
		t.Error("a waiter was not woken")
	}
	if isClosed(signal.Next()) {
		t.Error("the channel of the next change is already closed")
	}
}
