package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/go-logr/logr"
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

// Serve returns the controller that serves a listener. When it stops, so does the context of every request.
func Serve(listener net.Listener, handler http.Handler, log logr.Logger) Controller {
	return Func(func(ctx context.Context) error {
		server := &http.Server{
			Handler: handler, ReadHeaderTimeout: HeaderTimeout, ReadTimeout: ReadTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: MaxHeaderBytes,
			ErrorLog:    slog.NewLogLogger(logr.ToSlogHandler(log.V(1)), slog.LevelInfo),
			BaseContext: func(net.Listener) context.Context { return ctx },
		}
		served := make(chan error, 1)
		go func() { served <- server.Serve(listener) }()
		select {
		case err := <-served:
			return err
		case <-ctx.Done():
		}
		patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWrites)
		defer cancel()
		if server.Shutdown(patience) != nil {
			_ = server.Close() // Whoever is left was too slow.
		}
		<-served
		return nil
	})
}
