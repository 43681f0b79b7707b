package daemon_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

// heldServer returns the entry of a server that answers nothing until release is called.
func heldServer(t *testing.T) (entry harness.Entry, release func()) {
	server, open := faulty.New(faulty.Options{}), make(chan struct{})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-open:
			server.ServeHTTP(w, r)
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(listener.Close)
	return harness.Entry{URL: listener.URL, Transport: "streamable-http"}, func() { close(open) }
}

// statusOf returns the status of a GET without a token, or zero if it got none.
func statusOf(origin, path string) int {
	conn := harness.NewConn(origin, "")
	defer conn.Close()
	_, err := conn.Do(http.MethodGet, path, "", "")
	if refused, ok := errors.AsType[*harness.StatusError](err); ok {
		return refused.Status
	} else if err != nil {
		return 0
	}
	return http.StatusOK
}

func TestReadinessAwaitsTheFirstStartsAndEndsBeforeCallsDo(t *testing.T) {
	slow, release := heldServer(t)
	c := harness.Start(t, harness.Options{
		Config: harness.Servers{"slow": slow, "broken": {Command: "/no/such/program"}}.Config(),
		Args:   []string{"--metrics-addr", "127.0.0.1:0", "--shutdown-delay", "1h"},
	})
	defer c.Kill()
	open := "http://" + regexp.MustCompile(`probes" address=(\S+)`).FindStringSubmatch(c.Output())[1]
	expect := func(origin, path string, want int) {
		t.Helper()
		if err := harness.Until(func() error {
			if got := statusOf(origin, path); got != want {
				return fmt.Errorf("%s%s answers %d, want %d", origin, path, got, want)
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	expect(open, "/readyz", http.StatusServiceUnavailable)
	expect(open, "/healthz", http.StatusOK)
	release()
	expect(open, "/readyz", http.StatusOK)
	expect(c.URL, "/readyz", http.StatusOK)

	expect(open, "/metrics", http.StatusOK)
	expect(c.URL, "/metrics", http.StatusUnauthorized)
	expect(open, "/tools/invoke", http.StatusNotFound)
	expect(open, "/mcp", http.StatusNotFound)

	c.Signal(syscall.SIGTERM)
	expect(open, "/readyz", http.StatusServiceUnavailable)
	expect(open, "/healthz", http.StatusOK)
	if _, err := c.Invoke("slow__whoami", "{}"); err != nil {
		t.Errorf("a call failed during the shutdown delay: %v", err)
	}
}

// rawClient is one connection, on which a test can see exactly what the controller does.
type rawClient struct {
	net.Conn
	t       *testing.T
	replies *bufio.Reader
}

func dialRaw(t *testing.T, c *harness.Controller) rawClient {
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(harness.Patience))
	return rawClient{conn, t, bufio.NewReader(conn)}
}

func (r rawClient) expect(status int, last bool) {
	r.t.Helper()
	response, err := http.ReadResponse(r.replies, nil)
	if err != nil || response.StatusCode != status || response.Close != last {
		r.t.Fatalf("got %+v, %v; want status %d, and Close %t", response, err, status, last)
	}
	_ = response.Body.Close()
}

// beginCall returns once a call is being served. finish sends its body.
func (r rawClient) beginCall(token string) (finish func()) {
	const body = `{"tool":"mcp_status"}`
	fmt.Fprintf(r, "POST /tools/invoke HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", token, len(body))
	r.expect(http.StatusContinue, false)
	return func() { fmt.Fprint(r, body) }
}

func TestAReplyDuringTheShutdownDelayEndsItsConnection(t *testing.T) {
	c := harness.Start(t, harness.Options{Config: "{}", Args: []string{"--shutdown-delay", "1h"}})
	defer c.Kill()
	client := dialRaw(t, c)
	finish := client.beginCall(c.Token)
	c.Signal(syscall.SIGTERM)
	if err := harness.Until(func() error {
		response, err := http.Head(c.URL + "/healthz")
		if err == nil && !response.Close {
			err = errors.New("new connections are still kept alive")
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	finish()
	client.expect(http.StatusOK, true)
}

func TestAnIdleConnectionIsClosedBeforeTheDrainCouldRefuseIt(t *testing.T) {
	c := harness.Start(t, harness.Options{Config: "{}", Args: []string{"--shutdown-delay", "10ms"}})
	idle, busy := dialRaw(t, c), dialRaw(t, c)
	idle.beginCall(c.Token)()
	idle.expect(http.StatusOK, false)
	finish := busy.beginCall(c.Token)
	c.Signal(syscall.SIGTERM)
	if _, err := idle.replies.ReadByte(); !errors.Is(err, io.EOF) {
		t.Fatalf("the idle connection gave %v", err)
	}
	finish()
	busy.expect(http.StatusOK, true)
	// A second SIGTERM, from the harness, would cut the shutdown short.
	if err := harness.Until(func() error {
		if !c.Exited() {
			return errors.New("the controller is still running")
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestSystemdHearsOfReadinessReloadsAndShutdownInOrder(t *testing.T) {
	dir, err := os.MkdirTemp("", "sd") // The name of a socket must be short.
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "notify")
	manager, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	expect := func(pattern string) {
		t.Helper()
		message := make([]byte, 256)
		_ = manager.SetDeadline(time.Now().Add(harness.Patience))
		n, _, err := manager.ReadFrom(message)
		if !regexp.MustCompile("^" + pattern + "$").Match(message[:n]) {
			t.Fatalf("got %q, %v; want %s", message[:n], err, pattern)
		}
	}
	c := harness.Start(t, harness.Options{Config: "{}", Env: []string{"NOTIFY_SOCKET=" + socket}})
	expect("READY=1")
	if got := statusOf(c.URL, "/readyz"); got != http.StatusOK {
		t.Errorf("/readyz answers %d after READY=1", got)
	}
	c.Signal(syscall.SIGHUP)
	expect(`RELOADING=1\nMONOTONIC_USEC=[1-9]\d*`)
	expect("READY=1")
	if err := c.Stop(); err != nil {
		t.Fatal(err)
	}
	expect("STOPPING=1")
}

func TestAMissingNotifySocketIsOnlyLogged(t *testing.T) {
	c := harness.Start(t, harness.Options{Config: "{}", Env: []string{"NOTIFY_SOCKET=" + filepath.Join(t.TempDir(), "absent")}})
	if err := harness.Until(func() error {
		if !strings.Contains(c.Output(), "check NOTIFY_SOCKET") || statusOf(c.URL, "/readyz") != http.StatusOK {
			return errors.New("not logged, or not ready")
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}
