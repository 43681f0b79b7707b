package main

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

func TestOnlyKillsAndRemovalsExcuseAFailedCall(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	failed := errors.New("failed")
	for name, c := range map[string]struct {
		call call
		runs int
		want string
	}{
		"answered":                       {call{server: "a", start: at(1), end: at(2)}, 1, "answered"},
		"run twice":                      {call{server: "a", start: at(1), end: at(2)}, 2, "repeated"},
		"answered by nobody":             {call{server: "a", start: at(1), end: at(2)}, 0, "invented"},
		"in flight at the kill":          {call{server: "a", start: at(9), end: at(11), err: failed}, 1, "killed"},
		"sent after the death":           {call{server: "a", start: at(12), end: at(13), err: failed}, 0, "lost"},
		"on another server":              {call{server: "b", start: at(9), end: at(11), err: failed}, 1, "lost"},
		"aimed at a removed tool":        {call{server: "a", start: at(21), end: at(22), err: failed}, 0, "removed"},
		"not drained on removal":         {call{server: "a", start: at(19), end: at(21), err: failed}, 1, "lost"},
		"refused after the tool is back": {call{server: "a", start: at(31), end: at(32), err: failed}, 0, "lost"},
	} {
		h := history{
			calls:    []call{c.call, {id: 1, server: "a", generation: 1, start: at(29), end: at(30)}},
			deaths:   []death{{server: "a", at: at(10), gone: at(11)}},
			removals: []removal{{server: "a", at: at(20)}},
		}
		o := h.classify(map[int64]int{0: c.runs, 1: 1})
		counts := map[string]int{
			"answered": o.answered - 1, "killed": o.killed, "removed": o.removed,
			"lost": len(o.lost), "repeated": len(o.repeated), "invented": len(o.invented),
		}
		if counts[c.want] != 1 {
			t.Errorf("%s: got %v, want it %s", name, counts, c.want)
		}
	}
}

func TestRowsGiveMediansAndTheRatioToTheBestPeer(t *testing.T) {
	got := rows([]column{
		{figures: []figure{
			rate("r", 900), rate("r", 100), rate("r", 300),
			cost("c", 2),
			verdict("v", true, "gone", "left"), verdict("v", false, "gone", "left"),
		}},
		{figures: []figure{rate("r", 150), cost("c", 8)}},
		{figures: []figure{rate("r", 100), cost("c", 1.5)}},
		{failed: true},
	})
	want := [][]string{
		{"r", "300", "150", "100", "failed", "2.00x"},
		{"c", "2", "8", "1.5", "failed", "0.75x"},
		{"v", "gone / left", "n/a", "n/a", "failed", ""},
	}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPeerTemplatesSeeTheSite(t *testing.T) {
	at := site{Port: 7, Servers: harness.Servers{"up": harness.Stdio("run", []string{`a"b`})}}
	got, err := at.expand(`{{.Port}} {{json .Servers}}`)
	if want := `7 {"up":{"command":"run","args":["a\"b"]}}`; err != nil || got[0] != want {
		t.Errorf("got %q, %v; want %s", got, err, want)
	}
}
