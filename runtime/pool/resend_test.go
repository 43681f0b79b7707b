package pool

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// forgetful returns a pool whose server "s" disowns the session of its first calls, and the count of calls that reach it.
func forgetful(t *testing.T, disowned int32) (*Pool, *atomic.Int32) {
	calls, server := new(atomic.Int32), faulty.New(faulty.Options{Sessions: true})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte("tools/call")) && calls.Add(1) <= disowned {
			http.NotFound(w, r)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(web.Close)
	target, err := upstream.Resolver(t.TempDir()).Resolve(t.Context(), &spec.Config{}, &spec.Server{Name: "s", Launch: spec.Launch{Transport: spec.StreamableHTTP, URL: web.URL}})
	if err != nil {
		t.Fatal(err)
	}
	p := New(Options{})
	t.Cleanup(p.Close)
	p.Set("s", Binding{Catalog: catalogOf(named("echo")), Timeout: harness.Patience, PerSession: &PerSession{
		Target: target,
		Dial: func(ctx context.Context, options upstream.Options) (*upstream.Conn, error) {
			options.Timeout = harness.Patience
			return new(upstream.Dialer).Dial(ctx, target, options)
		},
	}})
	return p, calls
}

func TestACallThatNeverRanIsResentUpToTheLimit(t *testing.T) {
	for disowned, succeeds := range map[int32]bool{maxResends: true, maxResends + 1: false} {
		p, calls := forgetful(t, disowned)
		_, failed := p.Do(t.Context(), ToolCall(policy.Caller{Owner: true}, "s__echo", []byte(`{"text":"hi"}`)))
		if (failed == nil) != succeeds || calls.Load() != maxResends+1 {
			t.Errorf("disowned %d times: sent %d times, and got %v", disowned, calls.Load(), failed)
		}
	}
}
