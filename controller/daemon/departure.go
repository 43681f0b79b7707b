package daemon

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/openclaw-go/openclaw-mcp/controller"
)

// departure sends kept-alive clients away during the shutdown delay. A balancer of connections,
// as a Kubernetes Service is, gives a client another replica only when it connects again.
type departure struct {
	delay  time.Duration
	begun  atomic.Bool
	server *controller.Server
}

// wrap makes every reply during the delay the last of its connection, whenever its request came.
func (d *departure) wrap(next http.Handler) http.Handler {
	if d.delay == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(partingWriter{w, d}, r)
	})
}

// wait sits out the delay, then closes the connections that were idle throughout, whose next call would be refused.
func (d *departure) wait() {
	d.begun.Store(true)
	time.Sleep(d.delay)
	if d.delay > 0 {
		d.server.EndKeepAlives()
	}
}

type partingWriter struct {
	http.ResponseWriter
	departure *departure
}

func (w partingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w partingWriter) WriteHeader(status int) {
	if status != http.StatusSwitchingProtocols {
		w.part()
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w partingWriter) Write(data []byte) (int, error) {
	w.part()
	return w.ResponseWriter.Write(data)
}

func (w partingWriter) part() {
	if w.departure.begun.Load() {
		w.Header().Set("Connection", "close")
	}
}
