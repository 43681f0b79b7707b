package servers_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
)

// throttle turns every request away with a Retry-After while it is on.
type throttle struct {
	next    http.Handler
	on      atomic.Bool
	refused atomic.Int64
}

func (h *throttle) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !h.on.Load() {
		h.next.ServeHTTP(w, r)
		return
	}
	h.refused.Add(1)
	w.Header().Set("Retry-After", "120")
	w.WriteHeader(http.StatusTooManyRequests)
}

func TestRetryAfterPutsOffTheNextStartAndReachesScripts(t *testing.T) {
	t.Parallel()
	server := &throttle{next: faulty.New(faulty.Options{NoStream: true})}
	server.on.Store(true)
	r := run(t, only(remote(t, "streamable-http", server)))
	r.await(conditions.Ready, conditions.StartFailed)
	refused := server.refused.Load()
	time.Sleep(4 * reconcile.MinBackoff)
	if more := server.refused.Load() - refused; more != 0 {
		t.Errorf("%d requests ignored Retry-After", more)
	}

	server.on.Store(false)
	r.reload()
	r.await(conditions.Ready, conditions.Serving)
	server.on.Store(true)
	body := strings.NewReader(`{"tool":"s__echo"}`)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.URL()+"/tools/invoke", body)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+r.Token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	if got := response.Header.Get("Retry-After"); got != "120" {
		t.Errorf("got %s with Retry-After %q", response.Status, got)
	}
}
