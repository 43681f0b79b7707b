package daemon

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/openclaw-go/openclaw-mcp/controller"
)

// shutdownDelay closes kept-alive connections while the controller serves on after /readyz has turned false.
// A balancer of connections, such as a Kubernetes Service, gives a client another replica only when it reconnects.
type shutdownDelay struct {
	duration time.Duration
	begun    atomic.Bool
	server   *controller.Server
}

// wrap makes every reply during the delay the last of its connection, whenever its request came.
func (d *shutdownDelay) wrap(next http.Handler) http.Handler {
	if d.duration == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(closeAfterReply{ResponseWriter: w, delay: d}, r)
	})
}

// wait lets the delay pass. It then closes the connections that were idle throughout, whose next call would be refused.
func (d *shutdownDelay) wait() {
	d.begun.Store(true)
	if d.duration > 0 {
		time.Sleep(d.duration)
		d.server.EndKeepAlives()
	}
}

// closeAfterReply adds "Connection: close" to a reply that is written during the delay.
type closeAfterReply struct {
	http.ResponseWriter
	delay *shutdownDelay
}

func (w closeAfterReply) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w closeAfterReply) WriteHeader(status int) {
	if status != http.StatusSwitchingProtocols {
		w.setHeader()
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w closeAfterReply) Write(data []byte) (int, error) {
	w.setHeader()
	return w.ResponseWriter.Write(data)
}

func (w closeAfterReply) setHeader() {
	if w.delay.begun.Load() {
		w.Header().Set("Connection", "close")
	}
}
