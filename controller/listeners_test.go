package controller

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
)

func TestARequestsHeadersAreBounded(t *testing.T) {
	listener := NewPipeListener()
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		_ = Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), logr.Discard()).Start(ctx)
	})

	const slack = 4096 // net/http allows one buffer more than it is told to.
	for size, want := range map[int]int{MaxHeaderBytes: http.StatusOK, MaxHeaderBytes + slack + 1: http.StatusRequestHeaderFieldsTooLarge} {
		conn, err := listener.Dial(ctx)
		if err != nil {
			t.Fatal(err)
		}
		const head, tail = "GET / HTTP/1.1\r\nHost: h\r\nPad: ", "\r\n\r\n"
		running.Go(func() { _, _ = io.WriteString(conn, head+strings.Repeat("x", size-len(head)-len(tail))+tail) })
		if response, err := http.ReadResponse(bufio.NewReader(conn), nil); err != nil || response.StatusCode != want {
			t.Errorf("%d bytes: got %v, %v", size, response, err)
		}
		_ = conn.Close()
	}
}
