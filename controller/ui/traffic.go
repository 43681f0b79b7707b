package ui

import (
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
)

// A server's plot has plotBars bars of barTime each.
const (
	plotBars = 30
	barTime  = 20 * time.Second
)

// Traffic is a pool.Recorder that counts each server's recent calls. Its zero value is ready.
type Traffic struct {
	// servers holds a *series by name.
	servers sync.Map
}

// series is a ring of bars.
type series struct {
	mu   sync.Mutex
	bars [plotBars]bar
}

type bar struct {
	// period counts the barTimes since the Unix epoch.
	period        int64
	calls, errors uint32
}

// plot holds the counts of the last plotBars periods, oldest first. Calls includes Errors.
type plot struct {
	Calls  [plotBars]uint32 `json:"calls"`
	Errors [plotBars]uint32 `json:"errors"`
}

func currentPeriod() int64 { return time.Now().Unix() / int64(barTime/time.Second) }

// Record counts a call.
func (t *Traffic) Record(call pool.Invocation, done pool.Completion) {
	if call.Server == "" {
		return
	}
	found, ok := t.servers.Load(call.Server)
	if !ok {
		found, _ = t.servers.LoadOrStore(call.Server, new(series))
	}
	s, period := found.(*series), currentPeriod()
	s.mu.Lock()
	defer s.mu.Unlock()
	b := &s.bars[period%plotBars]
	if b.period != period {
		*b = bar{period: period}
	}
	if b.calls++; done.Outcome != pool.OK {
		b.errors++
	}
}

// Keep drops the counts of every server that wanted does not know.
func (t *Traffic) Keep(wanted func(server string) bool) {
	for name := range t.servers.Range {
		if !wanted(name.(string)) {
			t.servers.Delete(name)
		}
	}
}

// plot returns nil for a server without recent calls.
func (t *Traffic) plot(server string) *plot {
	found, ok := t.servers.Load(server)
	if !ok {
		return nil
	}
	s, first := found.(*series), currentPeriod()-plotBars+1
	s.mu.Lock()
	defer s.mu.Unlock()
	var p plot
	for _, b := range s.bars {
		if i := b.period - first; i >= 0 && i < plotBars {
			p.Calls[i], p.Errors[i] = b.calls, b.errors
		}
	}
	if p == (plot{}) {
		return nil
	}
	return &p
}
