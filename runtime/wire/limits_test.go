package wire

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestAHeaderAnnotationIsBoundedInDepth(t *testing.T) {
	for depth, refused := range map[int]bool{maxParamDepth: false, maxParamDepth + 1: true} {
		headers, err := ParamHeaders([]byte(strings.Repeat(`{"properties":{"p":`, depth) + `{"type":"string","x-mcp-header":"P"}` + strings.Repeat("}}", depth)))
		if (err != nil) != refused || (len(headers) == 0) != refused {
			t.Errorf("at depth %d: got %v, %v", depth, headers, err)
		}
	}
}

func TestRepliesThatWaitForAPeerAreBounded(t *testing.T) {
	r, pipe := io.Pipe()
	defer r.Close()
	w := NewLineWriter(pipe, func(error) {})
	reply := &Message{ID: []byte("1"), Result: []byte("{}")}
	_, _ = w.Send(reply)
	if _, err := r.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	_, _ = w.Send(&Message{ID: []byte("2"), Result: Quote(strings.Repeat("x", MaxBacklog))})

	// A reply that may wait finds that its caller has gone.
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for excess, want := range []error{context.Canceled, ErrBacklog} {
		others := int64(MaxHeld - reply.Size() + excess)
		w.held.Store(others)
		if err := w.Reply(gone, reply); !errors.Is(err, want) || w.held.Load() != others {
			t.Errorf("%d bytes over: got %v, and %d bytes stay held", excess, err, w.held.Load()-others)
		}
	}
}
