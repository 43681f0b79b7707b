package hub

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// pipes is a listener in memory, so that the tests can run on synctest's clock. A write waits for its reader.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

type fixture struct {
	*Hub
	t       *testing.T
	client  *http.Client
	publish func(jsontext.Value)
}

func withHub(t *testing.T, mode spec.AuthMode, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		gate, settings := auth.New("", logr.Discard(), nil), spec.Auth{Mode: mode, RateLimit: spec.DefaultRateLimit}
		if mode == spec.AuthToken {
			settings.Token.Text = "secret"
		}
		if err := gate.Apply(t.Context(), &spec.Config{Gateway: spec.Gateway{Auth: settings}}); err != nil {
			t.Fatal(err)
		}
		listener := make(pipes)
		f := &fixture{Hub: New(gate, logr.Discard(), "test"), t: t, client: &http.Client{Transport: &http.Transport{
			DisableKeepAlives: true,
			DialContext: func(context.Context, string, string) (net.Conn, error) {
				ours, theirs := net.Pipe()
				listener <- theirs
				return ours, nil
			},
		}}}
		f.publish = Declare[jsontext.Value](f.Hub, Topic{Event: "news"})
		Handle(f.Hub, "hang", auth.Read, func(ctx context.Context, _ Peer, _ struct{}) (struct{}, error) {
			<-ctx.Done()
			return struct{}{}, ctx.Err()
		})
		server := &http.Server{Handler: f.Hub}
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { _ = server.Serve(listener) })
		running.Go(func() { f.Start(ctx) })
		defer running.Wait()
		defer server.Close()
		defer stop()
		test(f)
	})
}

type peer struct {
	*websocket.Conn
	t *testing.T
}

func (f *fixture) open(header http.Header) (peer, error) {
	socket, _, err := websocket.Dial(f.t.Context(), "ws://in-memory.test", &websocket.DialOptions{HTTPClient: f.client, HTTPHeader: header})
	if err != nil {
		return peer{}, err
	}
	f.t.Cleanup(func() { _ = socket.CloseNow() })
	socket.SetReadLimit(-1)
	p := peer{socket, f.t}
	p.expect("connect.challenge")
	return p, nil
}

const connect = `{"type":"req","id":"1","method":"connect","params":{"minProtocol":3,"maxProtocol":4,` +
	`"client":{"id":"cli"},"scopes":["operator.read","operator.admin"],"auth":{"token":"secret"}}}`

func (f *fixture) greet(first string) peer {
	p, err := f.open(nil)
	if err != nil {
		f.t.Fatal(err)
	}
	go p.send(first)
	return p
}

func (p peer) send(text string) { _ = p.Write(p.t.Context(), websocket.MessageText, []byte(text)) }

// expect reads one frame, or the close as "close CODE".
func (p peer) expect(want string) {
	p.t.Helper()
	_, data, err := p.Read(p.t.Context())
	if err != nil {
		data = fmt.Appendf(nil, "close %d", websocket.CloseStatus(err))
	}
	if !strings.Contains(string(data), want) {
		p.t.Errorf("want %s in %.300s", want, data)
	}
}

func TestHandshakeRefusalsHaveOpenClawsCodes(t *testing.T) {
	for _, c := range [][4]string{
		{connect, "junk", "must be connect", "1008"},
		{`"connect"`, `"sessions.list"`, "must be connect", "1008"},
		{`{"id":"cli"}`, "7", "invalid connect params", "1008"},
		{`"maxProtocol":4`, `"maxProtocol":3`, "PROTOCOL_MISMATCH", "1002"},
		{`"auth"`, `"role":"node","auth"`, "operator role", "1008"},
		{`"token":"secret"`, "", "AUTH_TOKEN_MISSING", "1008"},
		{"secret", "wrong", "AUTH_TOKEN_MISMATCH", "1008"},
		{`"token":"secret"`, `"password":"wrong"`, "AUTH_PASSWORD_MISMATCH", "1008"},
		{`"auth"`, `"device":{"nonce":"stale"},"auth"`, "DEVICE_AUTH_NONCE_MISMATCH", "1008"},
	} {
		withHub(t, spec.AuthToken, func(f *fixture) {
			p := f.greet(strings.Replace(connect, c[0], c[1], 1))
			p.expect(c[2])
			p.expect("close " + c[3])
		})
	}
}

func TestGrantIsNoWiderThanTheIdentity(t *testing.T) {
	withHub(t, spec.AuthNone, func(f *fixture) {
		p, _ := f.open(http.Header{"X-Openclaw-Scopes": {"operator.write"}})
		p.send(connect)
		p.expect(`"scopes":["operator.read"]`)
	})
}

func TestFramesAreBoundedBeforeAndAfterTheHello(t *testing.T) {
	padded := func(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }
	withHub(t, spec.AuthToken, func(f *fixture) {
		f.greet(padded(connect, gatewayproto.MaxHandshakeBytes+1)).expect("close 1009")
		p := f.greet(padded(connect, gatewayproto.MaxHandshakeBytes))
		p.expect("hello-ok")
		p.send(padded("junk", gatewayproto.MaxFrameBytes))
		p.expect("a request needs")
		go p.send(padded("junk", gatewayproto.MaxFrameBytes+1))
		p.expect("close 1009")
	})
}

func TestSilentStrangersAreBoundedAndTimeOut(t *testing.T) {
	withHub(t, spec.AuthToken, func(f *fixture) {
		admitted := f.greet(connect)
		admitted.expect("hello-ok")
		synctest.Wait()
		for i := range MaxHandshakes + 1 {
			if _, err := f.open(nil); (err == nil) != (i < MaxHandshakes) {
				t.Fatalf("stranger %d: %v", i, err)
			}
		}
		time.Sleep(gatewayproto.HandshakeTimeout + time.Second)
		f.greet(connect).expect("hello-ok")
		admitted.expect(`"event":"tick"`)
	})
}

func TestClientsAreBounded(t *testing.T) {
	withHub(t, spec.AuthToken, func(f *fixture) {
		for range MaxClients {
			f.greet(connect).expect("hello-ok")
		}
		p := f.greet(connect)
		p.expect("too many clients")
		p.expect("close 1013")
	})
}

func TestRequestsInProgressAreBounded(t *testing.T) {
	withHub(t, spec.AuthToken, func(f *fixture) {
		p := f.greet(connect)
		p.expect("hello-ok")
		for i := range MaxRequests + 1 {
			p.send(fmt.Sprintf(`{"type":"req","id":"%d","method":"hang"}`, i))
		}
		p.expect(fmt.Sprintf(`"id":"%d","ok":false`, MaxRequests))
	})
}

func TestSlowClientIsDroppedAndDelaysNobody(t *testing.T) {
	withHub(t, spec.AuthToken, func(f *fixture) {
		slow, quick := f.greet(connect), f.greet(connect)
		slow.expect("hello-ok")
		quick.expect("hello-ok")
		const size = 1 << 20
		payload, began := []byte(`"`+strings.Repeat("x", size-frameOverhead-2)+`"`), time.Now()
		for seq := 1; seq <= MaxBufferedBytes/size+1; seq++ {
			if synctest.Wait(); f.Clients() != 2 {
				t.Fatalf("dropped before event %d", seq)
			}
			f.publish(payload)
			quick.expect(fmt.Sprintf(`"seq":%d}`, seq))
		}
		if synctest.Wait(); f.Clients() != 1 || time.Since(began) != 0 {
			t.Errorf("%d clients after %s", f.Clients(), time.Since(began))
		}
	})
}

func TestAClientsNameIsCutAtTheLimit(t *testing.T) {
	withHub(t, spec.AuthToken, func(f *fixture) {
		Handle(f.Hub, "whoami", auth.Read, func(_ context.Context, p Peer, _ struct{}) (string, error) { return p.Name, nil })
		full := strings.Repeat("é", maxName)
		for _, name := range []string{full, full + "x"} {
			p := f.greet(strings.Replace(connect, "cli\"}", name+`"}`, 1))
			p.expect("hello-ok")
			p.send(`{"type":"req","id":"2","method":"whoami"}`)
			p.expect(`"` + full + `"`)
		}
	})
}
