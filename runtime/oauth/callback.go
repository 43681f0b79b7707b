package oauth

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// LoginTimeout limits the wait for the browser. The login can still be finished with its code afterwards.
const LoginTimeout = 5 * time.Minute

const (
	loginPoll = 250 * time.Millisecond
	// pageGrace is how long the browser has to take its page once the login is over.
	pageGrace = time.Second
)

// Listen opens the port of the redirect URL. It fails unless that is a free port on this machine's loopback.
func (l *Login) Listen(ctx context.Context) (net.Listener, error) {
	u, err := url.Parse(l.RedirectURL)
	if err != nil || u.Scheme != "http" || !loopback(u) {
		return nil, errors.New("oauth.redirectUrl is not a plain HTTP address on this machine")
	}
	host := u.Hostname()
	if net.ParseIP(host) == nil {
		host = "127.0.0.1"
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port(u)))
}

// Wait returns when the login is over: by a redirect to listener, which may be
// nil; by a line of pasted; or by another process. A paste that fails goes to
// retry, and the wait goes on. Wait closes listener, and may leave a read of pasted outstanding.
func (l *Login) Wait(ctx context.Context, listener net.Listener, pasted io.Reader, retry func(error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, LoginTimeout,
		fmt.Errorf("no answer in %s; to finish later, run: %s", LoginTimeout, l.FinishCommand()))
	defer cancel()

	redirected := make(chan error, 1)
	if listener != nil {
		defer l.serve(ctx, listener, redirected)()
	}
	lines := readLines(ctx, pasted)
	poll := time.NewTicker(loginPoll)
	defer poll.Stop()
	for {
		select {
		case err := <-redirected:
			return err
		case line := <-lines:
			err := l.store.FinishLogin(ctx, l.server, line)
			if err == nil {
				return nil
			}
			retry(err)
		case <-poll.C:
			if over, err := l.outcome(); over {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// FinishCommand returns the command that finishes the login, with a placeholder for the answer.
func (l *Login) FinishCommand() string {
	const flag = "--code '<redirect URL or code>'"
	if strings.HasPrefix(l.server.Name, "-") {
		return spec.Command("login "+flag, l.server.Name)
	}
	return spec.Command("login", l.server.Name) + " " + flag
}

// outcome reports whether the store shows the login to be over.
func (l *Login) outcome() (bool, error) {
	rec, err := l.store.slot(l.server.Name, l.server.URL, l.server.Config).load()
	switch {
	case err != nil:
		return true, err
	case rec.Pending != nil && rec.Pending.State == l.state:
		return false, nil
	case rec.Login != "" && rec.Login != l.previous:
		return true, nil
	}
	return true, errors.New("another login or a logout has taken this one's place")
}

// serve answers the browser until stop is called. A request without the right state ends nothing.
func (l *Login) serve(ctx context.Context, listener net.Listener, result chan<- error) (stop func()) {
	server := &http.Server{ReadHeaderTimeout: RequestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if r.URL.Query().Get("state") != l.state {
			http.Error(w, "This is not the answer to the login that is waiting.", http.StatusBadRequest)
			return
		}
		err := l.store.FinishLogin(ctx, l.server, "?"+r.URL.RawQuery)
		if over, outcome := l.outcome(); over && outcome == nil {
			err = nil // A browser may send the redirect twice.
		}
		if err != nil {
			http.Error(w, "The login failed: "+err.Error(), http.StatusBadRequest)
		} else {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, _ = io.WriteString(w, "You are logged in, and can close this page.\n")
		}
		select {
		case result <- err:
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }()
	return func() {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), pageGrace)
		defer cancel()
		_ = server.Shutdown(grace)
		_ = server.Close()
	}
}

func readLines(ctx context.Context, from io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		for scanner := bufio.NewScanner(from); scanner.Scan(); {
			if line := strings.TrimSpace(scanner.Text()); line != "" {
				select {
				case lines <- line:
				case <-ctx.Done():
					return
				}
			}
		}
	}()
	return lines
}
