package apps

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/controller"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Permissions is the Permissions-Policy of the sandbox and of any page that frames it.
const Permissions = "camera=(), microphone=(), geolocation=(), display-capture=(), payment=(), usb=()"

const ticketKey = "frame"

// ErrOff is the error for any view while mcp.apps.enabled is false.
var ErrOff = errors.New("MCP Apps are off; turn them on with: openclaw config set mcp.apps.enabled true --strict-json")

// Listen opens a port on the gateway's address, with its certificate if it has one.
type Listen func(ctx context.Context, port int) (net.Listener, error)

//go:embed proxy.html
var proxyHTML string

// sandbox is the state of the listener.
type sandbox struct {
	mu       sync.Mutex
	settings spec.Apps
	// port is zero while nothing listens.
	port    int
	stop    func()
	stopped bool
}

// Apply opens, moves or closes the sandbox's listener. Closing it ends every lease.
func (h *Host) Apply(ctx context.Context, settings spec.Apps) error {
	s := &h.sandbox
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.port != 0 && (!settings.Enabled || settings.SandboxPort != s.settings.SandboxPort) {
		s.stop()
		s.port = 0
		h.leases.end(func(*lease) bool { return true })
	}
	if s.settings = settings; s.port != 0 || !settings.Enabled || s.stopped {
		return nil
	}
	listener, err := h.Listen(ctx, settings.SandboxPort)
	if err != nil {
		return fmt.Errorf("open the sandbox of MCP Apps: %w", err)
	}
	h.Log.Info("serving the sandbox of MCP Apps", "address", listener.Addr().String())
	serving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var server sync.WaitGroup
	server.Go(func() {
		if err := controller.Serve(listener, http.HandlerFunc(h.serveFrame), h.Log).Start(serving); err != nil {
			h.Log.Error(err, "the sandbox of MCP Apps has stopped")
		}
	})
	s.port, s.stop = listener.Addr().(*net.TCPAddr).Port, func() { cancel(); server.Wait() }
	return nil
}

// Close turns the Host off for good.
func (h *Host) Close() {
	h.sandbox.mu.Lock()
	h.sandbox.stopped = true
	h.sandbox.mu.Unlock()
	_ = h.Apply(context.Background(), spec.Apps{}) // Only opening can fail.
}

// plainOrigin matches the origins that a Content-Security-Policy can name.
var plainOrigin = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^https?://[a-z0-9.-]+(:[0-9]+)?$`) })

// Origin returns where a browser that shows page, an origin, finds the sandbox.
func (h *Host) Origin(page string) (string, error) {
	h.sandbox.mu.Lock()
	settings, port := h.sandbox.settings, h.sandbox.port
	h.sandbox.mu.Unlock()
	u, err := url.Parse(page)
	switch {
	case !settings.Enabled:
		return "", ErrOff
	case port == 0:
		return "", errors.New("the sandbox's port could not be opened; choose another with mcp.apps.sandboxPort")
	case err != nil || !plainOrigin().MatchString(page):
		return "", errors.New("apps cannot be shown under this address; open the page by a host name or an IPv4 address")
	}
	origin := strings.ToLower(settings.SandboxOrigin)
	if origin == "" {
		origin = u.Scheme + "://" + u.Hostname() + ":" + strconv.Itoa(port)
	}
	if origin = withoutDefaultPort(origin); origin == withoutDefaultPort(page) {
		return "", errors.New("the sandbox has the origin of this page; give mcp.apps.sandboxOrigin an origin of its own")
	} else if !plainOrigin().MatchString(origin) {
		return "", errors.New("a browser cannot be held to this mcp.apps.sandboxOrigin; use a host name or an IPv4 address")
	}
	return origin, nil
}

func withoutDefaultPort(origin string) string {
	if strings.HasPrefix(origin, "https:") {
		return strings.TrimSuffix(origin, ":443")
	}
	return strings.TrimSuffix(origin, ":80")
}

// serveFrame is all that the sandbox serves. It reads no credential. Without a ticket, no page may embed the frame.
func (h *Host) serveFrame(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/" || r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.NotFound(w, r)
		return
	}
	ticket := r.URL.Query().Get(ticketKey)
	l := h.leases.find(func(l *lease) bool { return l.ticket == ticket })
	if l == nil {
		l = &lease{}
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", l.view.Domains.policy(l.page))
	header.Set("Permissions-Policy", Permissions)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-DNS-Prefetch-Control", "off")
	header.Set("Cache-Control", "no-store")
	page, _ := json.Marshal(l.page, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.AllowInvalidUTF8(true)) // A string always encodes.
	_, _ = io.WriteString(w, strings.Replace(proxyHTML, "{{page}}", string(page), 1))                                          // A failed write means that the browser has gone.
}
