package gatewayproto

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func signed(device Device) ConnectParams {
	params := ConnectParams{
		Client: ClientInfo{ID: "cli", Mode: "cli", Platform: " Linux "}, Role: "operator",
		Scopes: []string{"b", "a"}, Auth: Credentials{Token: "T", Password: "P"},
	}
	device.Sign(&params, Challenge{Nonce: "N", TS: 5000})
	return params
}

func TestProofCoversTheTextThatOpenClawChecks(t *testing.T) {
	device := NewDevice()
	params, key := signed(device), ed25519.NewKeyFromSeed(device.Seed[:])
	common := fmt.Sprintf("%x|cli|cli|operator|b,a|5000|T|N", sha256.Sum256(key[32:]))
	sign := func(text string) string { return base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, []byte(text))) }
	if params.Device.Signature != sign("v3|"+common+"|linux|") {
		t.Error("the signature covers another text")
	}
	params.Device.Signature = sign("v2|" + common)
	if refusal := params.VerifyDevice("N", time.UnixMilli(5000)); refusal != nil {
		t.Errorf("the v2 form: %v", refusal)
	}
}

func TestProofIsRefusedUnlessFreshAndUnchanged(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*ConnectParams)
		age    time.Duration
		want   Code
	}{
		"at the skew":   {func(*ConnectParams) {}, MaxClockSkew, ""},
		"past the skew": {func(*ConnectParams) {}, MaxClockSkew + time.Millisecond, SignatureExpired},
		"other nonce":   {func(p *ConnectParams) { p.Device.Nonce = "M" }, 0, NonceMismatch},
		"more scopes":   {func(p *ConnectParams) { p.Scopes = append(p.Scopes, ScopeAdmin) }, 0, SignatureInvalid},
		"short key":     {func(p *ConnectParams) { p.Device.PublicKey = "AAAA" }, 0, SignatureInvalid},
	} {
		params := signed(NewDevice())
		c.change(&params)
		var got Code
		if refusal := params.VerifyDevice("N", time.UnixMilli(5000).Add(c.age)); refusal != nil {
			got = refusal.Details.Code
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestBridgesThatStartTogetherShareOnePrivateKey(t *testing.T) {
	dir := statedir.In(t.TempDir())
	var (
		devices [8]Device
		running sync.WaitGroup
	)
	for i := range devices {
		running.Go(func() { devices[i], _ = LoadDevice(dir) })
	}
	running.Wait()
	for _, device := range devices {
		if device != devices[0] || device == (Device{}) {
			t.Fatal("the keys differ")
		}
	}
	if info, err := os.Stat(dir.Path(deviceFile)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key's file: %v, %v", info, err)
	}
}

func TestRouteTakesTheFirstValueThatIsNotBlank(t *testing.T) {
	for text, want := range map[string]Route{
		`{"deliveryContext":{"channel":"Telegram","to":"a","threadId":9007199254740993},"lastTo":"b"}`:        {"telegram", "a", "", "9007199254740993"},
		`{"deliveryContext":{"to":" "},"lastChannel":"x","channel":"y","lastTo":"b","lastThreadId":"t"}`:      {"x", "b", "", "t"},
		`{"origin":{"provider":"z","accountId":"acc","threadId":null},"lastTo":"b","label":"half of \ud83d"}`: {"z", "b", "acc", ""},
		`{"channel":"y","deliveryContext":null,"updatedAt":null}`:                                             {Channel: "y"},
	} {
		row, err := Decode[Row]([]byte(text))
		if got, routed := row.Route(); err != nil || got != want || routed != (want.To != "") {
			t.Errorf("%s: got %v, %v, %v", text, got, routed, err)
		}
	}
}

func TestParseURLKeepsSecretsOffTheOpenInternet(t *testing.T) {
	for text, want := range map[string]bool{
		"ws://127.0.0.1:1": true, "ws://[::1]:1": true, "ws://LOCALHOST": true, "ws://192.168.1.2": true, "ws://100.64.0.1": true,
		"ws://box.tail.ts.net": true, "wss://gateway.example": true,
		"ws://gateway.example": false, "ws://203.0.113.1": false, "ws://localhost.example": false,
		"https://gateway.example": false, "host:1": false, "wss://u:hunter2@gateway.example": false, "ws://hunter2%": false,
	} {
		if _, err := ParseURL(text); (err == nil) != want || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

// scripted is a Gateway that admits anyone, and answers each request with the frames that reply gives.
func scripted(tickMs int, reply func(Frame) []string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = socket.CloseNow() }()
		socket.SetReadLimit(MaxFrameBytes)
		for frames := []string{`{"type":"event","event":"connect.challenge","payload":{"nonce":"N","ts":1}}`}; frames != nil; {
			for _, frame := range frames {
				_ = socket.Write(context.Background(), websocket.MessageText, []byte(frame))
			}
			request, err := ReadFrame(context.Background(), socket)
			switch {
			case err != nil:
				return
			case request.Method == MethodConnect:
				frames = []string{fmt.Sprintf(`{"type":"res","id":%q,"ok":true,"payload":{"policy":{"tickIntervalMs":%d}}}`, request.ID, tickMs)}
			default:
				frames = reply(request)
			}
		}
	})
}

func dial(t *testing.T, server *httptest.Server, fingerprint string) (*Client, error) {
	t.Cleanup(server.Close)
	address, _ := ParseURL("ws" + strings.TrimPrefix(server.URL, "http") + "/?key=hunter2")
	client, err := Dial(t.Context(), Endpoint{URL: address, Fingerprint: fingerprint}, DialOptions{OnEvent: func(string, jsontext.Value) {}})
	if err == nil {
		t.Cleanup(client.Close)
	} else if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error shows the URL's query: %v", err)
	}
	return client, err
}

func TestTLSNeedsATrustedOrPinnedCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(scripted(0, nil))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	pin := "SHA256:" + strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(server.Certificate().Raw)), " ", ":")
	for fingerprint, want := range map[string]bool{pin: true, "": false, strings.Repeat("0", 64): false} {
		if _, err := dial(t, server, fingerprint); (err == nil) != want {
			t.Errorf("fingerprint %q: %v", fingerprint, err)
		}
	}
}

func TestDialFollowsNoRedirect(t *testing.T) {
	other := httptest.NewServer(scripted(0, nil))
	defer other.Close()
	if _, err := dial(t, httptest.NewServer(http.RedirectHandler(other.URL, http.StatusFound)), ""); err == nil {
		t.Error("the secret went to the other server")
	}
}

func TestSilentGatewayEndsTheConnection(t *testing.T) {
	client, err := dial(t, httptest.NewServer(scripted(5, nil)), "")
	if err == nil {
		err = client.Wait()
	}
	if !strings.Contains(err.Error(), "silent for 10ms") {
		t.Errorf("got %v", err)
	}
}

func TestEveryCallEnds(t *testing.T) {
	client, err := dial(t, httptest.NewServer(scripted(0, func(request Frame) []string {
		return map[string][]string{
			"noisy":    {"junk", `{"type":"res","id":"other","ok":true}`, `{"type":"res","id":"` + request.ID + `","ok":true,"payload":7}`},
			"wordless": {`{"type":"res","id":"` + request.ID + `","ok":false,"error":null}`},
		}[request.Method]
	})), "")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Call[int](t.Context(), client, "noisy", strings.Repeat("x", MaxFrameBytes)); err == nil {
		t.Error("a request past the limit was sent")
	}
	if got, err := Call[int](t.Context(), client, "noisy", struct{}{}); got != 7 {
		t.Errorf("amid noise: %v, %v", got, err)
	}
	if _, err := Call[int](t.Context(), client, "wordless", struct{}{}); !errors.As(err, new(*Error)) {
		t.Errorf("a refusal with no reason: %v", err)
	}
	if _, err := Call[int](t.Context(), client, "hang up", struct{}{}); !errors.Is(err, ErrOutcomeUnknown) {
		t.Errorf("a lost answer: %v", err)
	}
}
