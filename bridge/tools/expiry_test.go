package tools

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func TestParkedCallsAreBoundedAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lot parkingLot
		park := func() (*parkedCall, *wire.Message) {
			p := new(parkedCall)
			p.life, p.cancel = context.WithCancel(t.Context())
			return p, lot.park(p)
		}
		taken, first := park()
		left, second := park()
		for range MaxParked - 2 {
			if _, response := park(); response.Error != nil {
				t.Fatal(response.Error)
			}
		}
		if p, response := park(); response.Error == nil || p.life.Err() == nil {
			t.Error("a call was parked past the limit")
		}
		time.Sleep(ParkedTTL - time.Second)
		if lot.take(first.Fields.Text("requestState"), parkedOwner{}) != taken {
			t.Error("a call expired early")
		}
		time.Sleep(2 * time.Second)
		if lot.take(second.Fields.Text("requestState"), parkedOwner{}) != nil || left.life.Err() == nil || taken.life.Err() != nil {
			t.Error("expiry must end the calls that still wait, and no other")
		}
	})
}

func TestOnlyIdleSessionsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(Options{Pool: pool.New(pool.Options{}), Overdue: context.Background()})
		go func() { _ = b.Start(t.Context()) }()
		idle, busy := b.sessions.open(b, Access{}), b.sessions.open(b, Access{})
		idle.release()
		if time.Sleep(SessionIdleTTL - time.Second); b.sessions.len() != 2 {
			t.Error("a session expired early")
		}
		time.Sleep(2 * sweepInterval)
		if b.sessions.use(idle.key, Access{}) != nil || b.sessions.use(busy.key, Access{}) == nil {
			t.Error("the idle session must end, and the one in use go on")
		}
	})
}

func TestAFullOutboxDropsItsOldest(t *testing.T) {
	for sent, oldest := range map[int]string{MaxOutbox: "0", MaxOutbox + 1: "1"} {
		o := newOutbox()
		for i := range sent {
			o.put(&wire.Message{Method: strconv.Itoa(i)})
		}
		if held, first := len(o), <-o; held != MaxOutbox || first.Method != oldest {
			t.Errorf("of %d it holds %d, from %s on", sent, held, first.Method)
		}
	}
}
