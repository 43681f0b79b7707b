// Package metrics exposes the controller to Prometheus.
//
// Labels come only from the config and from servers' catalogs, never from a caller, and a removed server's series go.
package metrics

import (
	"net/http"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
)

const prefix = "openclaw_mcp_"

// Sources are what a scrape reads.
type Sources struct {
	Version    string
	Report     func() status.Report
	QueueDepth func() int
	// Clients counts the connected agents and bridges, by transport.
	Clients func() map[string]int
}

// Metrics counts what happens, and reads the rest from its Sources at each scrape.
type Metrics struct {
	calls, refreshes, reconciles *prometheus.CounterVec
	callDuration                 *prometheus.HistogramVec
	reconcileDuration            prometheus.Histogram

	// series caches a *callSeries for each callKey, since looking labels up costs more than counting.
	series sync.Map
}

type callKey struct {
	server, tool string
	outcome      pool.Outcome
}

type callSeries struct {
	count    prometheus.Counter
	duration prometheus.Observer
}

// New returns metrics at zero.
func New() *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	return &Metrics{
		calls:      counter("tool_calls_total", "Tool calls by how they ended. Server and tool are empty for a name that is not in the pool.", "server", "tool", "outcome"),
		refreshes:  counter("oauth_refresh_total", "Requests for a token, logins aside: success, refused or error.", "server", "result"),
		reconciles: counter("reconcile_total", "Reconciles by the first action that they took, or none.", "action"),
		callDuration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "tool_call_duration_seconds", Help: "Time from a call's arrival to its end, waits included.",
			Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 30, 60},
		}, []string{"server"}),
		reconcileDuration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + "reconcile_duration_seconds", Help: "Time that a reconcile took. It never includes a server's start.",
			Buckets: []float64{.0001, .001, .01, .1, 1},
		}),
	}
}

// Record counts a call.
func (m *Metrics) Record(call pool.Invocation, done pool.Completion) {
	key := callKey{call.Server, call.OwnName, done.Outcome}
	cached, ok := m.series.Load(key)
	if !ok {
		series := &callSeries{count: m.calls.WithLabelValues(label(key.server), label(key.tool), string(key.outcome))}
		if key.server != "" {
			series.duration = m.callDuration.WithLabelValues(label(key.server))
		}
		cached, _ = m.series.LoadOrStore(key, series)
	}
	series := cached.(*callSeries)
	if series.count.Inc(); series.duration != nil {
		series.duration.Observe(done.Duration.Seconds())
	}
}

// Reconciled counts a reconcile.
func (m *Metrics) Reconciled(actions []reconcile.Action, took time.Duration) {
	action := "none"
	if len(actions) > 0 {
		action = string(actions[0])
	}
	m.reconciles.WithLabelValues(action).Inc()
	m.reconcileDuration.Observe(took.Seconds())
}

// Refreshed counts a token refresh.
func (m *Metrics) Refreshed(server string, err error) {
	result := "success"
	if upstream.NeedsLogin(err) {
		result = "refused"
	} else if err != nil {
		result = "error"
	}
	m.refreshes.WithLabelValues(label(server), result).Inc()
}

// Forget drops the series of a server that is gone.
func (m *Metrics) Forget(server string) {
	for key := range m.series.Range {
		if key.(callKey).server == server {
			m.series.Delete(key)
		}
	}
	labels := prometheus.Labels{"server": label(server)}
	m.calls.DeletePartialMatch(labels)
	m.refreshes.DeletePartialMatch(labels)
	m.callDuration.DeletePartialMatch(labels)
}

// Handler serves the metrics. It sets itself up at the first scrape.
func (m *Metrics) Handler(sources Sources) http.Handler {
	handler := sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(
			m.calls, m.refreshes, m.reconciles, m.callDuration, m.reconcileDuration, newStateCollector(sources),
			collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
			prometheus.NewGaugeFunc(prometheus.GaugeOpts{
				Name: prefix + "build_info", Help: "Always 1; its labels name the build.",
				ConstLabels: prometheus.Labels{"version": sources.Version, "goversion": runtime.Version()},
			}, func() float64 { return 1 }),
		)
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}
