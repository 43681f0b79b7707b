package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/controller/internal/express"
)

const (
	// HeaderTimeout is how long a client has to send a request's headers.
	HeaderTimeout = 10 * time.Second
	// ReadTimeout is how long it has for the whole request.
	ReadTimeout = 30 * time.Second
	// MaxHeaderBytes bounds the headers.
	MaxHeaderBytes = 64 << 10

	idleTimeout = 2 * time.Minute
	// lastWrites is how long replies that are under way have to leave, once all calls have drained.
	lastWrites = 2 * time.Second
)

// ListenTCP opens a port. flag names the option that chooses another.
func ListenTCP(ctx context.Context, address, flag string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use, perhaps by OpenClaw's Gateway or another controller; stop that, or choose another port with %s", address, flag)
	}
	return listener, err
}

// Server is the controller that serves a listener. When it stops, so does the context of every request.
type Server struct {
	// Express, if set before Start, chooses the paths of the express lane, whose handlers must suit it. See package express.
	Express func(path string) bool

	listener net.Listener
	server   *http.Server
	lane     atomic.Pointer[express.Lane]
}

// Serve returns a Server.
func Serve(listener net.Listener, handler http.Handler, log logr.Logger) *Server {
	return &Server{listener: listener, server: &http.Server{
		Handler: handler, ReadHeaderTimeout: HeaderTimeout, ReadTimeout: ReadTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: MaxHeaderBytes,
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(log.V(1)), slog.LevelInfo),
	}}
}

// Start serves until ctx ends.
func (s *Server) Start(ctx context.Context) error {
	s.server.BaseContext = func(net.Listener) context.Context { return ctx }
	listener := s.listener
	if s.Express != nil {
		s.lane.Store(express.Open(listener, s.server, s.Express))
		listener = s.lane.Load()
	}
	served := make(chan error, 1)
	go func() { served <- s.server.Serve(listener) }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWrites)
	defer cancel()
	if lane := s.lane.Load(); lane != nil {
		defer lane.Shutdown(patience)
	}
	if s.server.Shutdown(patience) != nil {
		_ = s.server.Close() // Whoever is left was too slow.
	}
	<-served
	return nil
}

// EndKeepAlives closes the idle connections, and each of the others after its reply.
func (s *Server) EndKeepAlives() {
	s.server.SetKeepAlivesEnabled(false)
	if lane := s.lane.Load(); lane != nil {
		lane.EndKeepAlives()
	}
}
