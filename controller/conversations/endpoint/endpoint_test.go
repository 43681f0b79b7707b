package endpoint

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

func write(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func sources(t *testing.T, config string) load.Sources {
	for _, name := range []string{"TOKEN", "PASSWORD", "PORT"} {
		t.Setenv("OPENCLAW_GATEWAY_"+name, "")
	}
	dir := t.TempDir()
	return load.Sources{StateDir: dir, Config: write(t, filepath.Join(dir, "openclaw.json"), config)}
}

// find describes the outcome as "URL token/password/fingerprint", or as the error.
func find(t *testing.T, f *Finder) string {
	to, err := f.Find(t.Context())
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s %s/%s/%s", to.URL, to.Credentials.Token, to.Credentials.Password, to.Fingerprint)
}

func newFinder(t *testing.T, src load.Sources, flags Flags) (*Finder, error) {
	return NewFinder(t.Context(), statedir.In(src.StateDir), func(context.Context) (load.Sources, *control.Client, error) { return src, nil, nil }, flags)
}

func finder(t *testing.T, src load.Sources, flags Flags) *Finder {
	f, err := newFinder(t, src, flags)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestAConfigsSecretGoesOnlyToItsOwnGateway(t *testing.T) {
	const (
		local = `{gateway: {port: 7, bind: "lan", auth: {token: "L"}}}`
		both  = `{gateway: {port: 7, auth: {token: "L"}, remote: {url: "wss://far.example", token: "R", tlsFingerprint: "ab"}}}`
	)
	for _, c := range []struct {
		config string
		flags  Flags
		want   string
	}{
		{local, Flags{}, "ws://127.0.0.1:7 L//"},
		{local, Flags{URL: "ws://localhost:7/"}, "ws://127.0.0.1:7 L//"},
		{local, Flags{URL: "ws://127.0.0.1:8"}, "ws://127.0.0.1:8 //"},
		{local, Flags{URL: "ws://127.0.0.1:7/other"}, "ws://127.0.0.1:7/other //"},
		{local, Flags{Password: "P"}, "ws://127.0.0.1:7 /P/"},
		{`{gateway: {port: 7, auth: {mode: "password", password: "P"}}}`, Flags{}, "ws://127.0.0.1:7 /P/"},
		{both, Flags{}, "wss://far.example R//ab"},
		{both, Flags{URL: "wss://FAR.example:443", Token: "T"}, "wss://far.example T//ab"},
		{both, Flags{URL: "ws://127.0.0.1:7"}, "ws://127.0.0.1:7 L//"},
		{both, Flags{URL: "wss://near.example"}, "wss://near.example //"},
		{`{gateway: {auth: {token: "L"}, remote: {url: "wss://far.example"}}}`, Flags{}, "wss://far.example //"},
		{`{gateway: {remote: {url: "ws://far.example", token: "R"}}}`, Flags{}, "unencrypted"},
		{`{gateway: {port: 7, auth: {token: "L"}}, mcp: {servers: {broken: {}}}, tools: 7}`, Flags{}, "ws://127.0.0.1:7 L//"},
		{`{gateway: {remote: {url: 7}}}`, Flags{}, "gateway.remote.url"},
		{`{gateway: `, Flags{}, "openclaw.json:1"},
		{`{gateway: `, Flags{URL: "wss://far.example", Token: "T"}, "wss://far.example T//"},
	} {
		if got := find(t, finder(t, sources(t, c.config), c.flags)); got != c.want && (strings.HasPrefix(c.want, "ws") || !strings.Contains(got, c.want)) {
			t.Errorf("%s with %+v: got %q, want %q", c.config, c.flags, got, c.want)
		}
	}
}

func TestTokenFileIsCheckedAtStartAndReadAtEachAttempt(t *testing.T) {
	src := sources(t, `{gateway: {port: 7}}`)
	t.Setenv("HOME", src.StateDir)
	flags, path := Flags{TokenFile: "~/token"}, filepath.Join(src.StateDir, "token")
	if _, err := newFinder(t, src, flags); err == nil || !strings.Contains(err.Error(), "--token-file") {
		t.Errorf("a missing file: %v", err)
	}
	write(t, path, "one\n")
	f := finder(t, src, flags)
	write(t, path, "two\n")
	if got := find(t, f); got != "ws://127.0.0.1:7 two//" {
		t.Error(got)
	}
}

func TestSecretProgramIsNotRunAtEveryRetry(t *testing.T) {
	f := finder(t, sources(t, `{gateway: {port: 7, auth: {token: {source: "exec", id: "/bin/sh", args: ["-c", "echo pid$$"]}}}}`), Flags{})
	if first, second := find(t, f), find(t, f); first != second || !strings.Contains(first, " pid") {
		t.Errorf("%s, then %s", first, second)
	}
}

func TestLocalTLSPinsTheServedCertificate(t *testing.T) {
	src := sources(t, `{gateway: {port: 7, auth: {token: "L"}, tls: {enabled: true}}}`)
	config, err := auth.ServerTLS(statedir.In(src.StateDir), load.Load(src).Gateway.TLS)
	if err != nil {
		t.Fatal(err)
	}
	served, _ := config.GetCertificate(&tls.ClientHelloInfo{})
	if got := find(t, finder(t, src, Flags{})); got != fmt.Sprintf("wss://127.0.0.1:7 L//%x", sha256.Sum256(served.Certificate[0])) {
		t.Error(got)
	}
}
