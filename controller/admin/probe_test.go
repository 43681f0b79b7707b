package admin_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

func newRegistry(t *testing.T) *admin.Registry {
	t.Helper()
	dir := t.TempDir()
	return &admin.Registry{Sources: load.Sources{StateDir: dir, Config: filepath.Join(dir, "openclaw.json")}}
}

func TestProbesRunSideBySideUpToTheLimit(t *testing.T) {
	var (
		reg     = newRegistry(t)
		server  = faulty.New(faulty.Options{NoStream: true})
		release = make(chan struct{})
		held    atomic.Int32
	)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		held.Add(1)
		<-release
		server.ServeHTTP(w, r)
	}))
	defer listener.Close()
	for i := range admin.MaxProbes + 1 {
		if _, err := reg.Add(t.Context(), fmt.Sprint("s", i), admin.Launch{URL: listener.URL + "/mcp"}, admin.Patch{}, false); err != nil {
			t.Fatal(err)
		}
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer close(release)
		if err := harness.Until(func() error {
			if n := held.Load(); n != admin.MaxProbes {
				return fmt.Errorf("%d servers are being probed", n)
			}
			return nil
		}); err != nil {
			t.Error(err)
		}
	})
	cfg := load.Load(reg.Sources)
	report, err := reg.Probe(t.Context(), cfg, admin.Enabled(cfg)...)
	watcher.Wait()
	if err != nil || len(report.Servers) != admin.MaxProbes+1 {
		t.Fatalf("%d servers connected: %v, %v", len(report.Servers), report.Diagnostics, err)
	}
}

func TestANameTakenDuringTheProbeIsNotOverwritten(t *testing.T) {
	reg, server := newRegistry(t), faulty.New(faulty.Options{NoStream: true})
	var once sync.Once
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		once.Do(func() {
			if _, err := reg.Set(context.WithoutCancel(r.Context()), "docs", []byte(`{"command":"first"}`)); err != nil {
				t.Error(err)
			}
		})
		server.ServeHTTP(w, r)
	}))
	defer listener.Close()
	_, err := reg.Add(t.Context(), "docs", admin.Launch{URL: listener.URL + "/mcp"}, admin.Patch{}, true)
	_, probeFailed := errors.AsType[*admin.ProbeError](err)
	if entry := load.Load(reg.Sources).Servers["docs"]; err == nil || probeFailed || entry.Launch.Command != "first" {
		t.Fatalf("got %v, and the entry %s", err, entry.Raw)
	}
}
