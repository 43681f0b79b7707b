// Package metrics exposes the controller to Prometheus.
//
// Labels come only from the config and from servers' catalogs, never from a caller, and a removed server's series go.
package metrics

import (
	"maps"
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

const (
	prefix = "openclaw_mcp_"
	// MaxToolLabels bounds the tools of one server that are counted by name, since a catalog can change without end.
	MaxToolLabels = 500
	// otherTools is the label of the rest.
	otherTools = "(other)"
)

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

	// mu guards named, and orders the making and dropping of call series.
	mu sync.Mutex
	// named holds, by server, the tools that have their own label.
	named map[string]map[string]bool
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
		named:      map[string]map[string]bool{},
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
		cached = m.seriesFor(key)
	}
	series := cached.(*callSeries)
	if series.count.Inc(); series.duration != nil {
		series.duration.Observe(done.Duration.Seconds())
	}
}

func (m *Metrics) seriesFor(key callKey) *callSeries {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.named[key.server] == nil {
		m.named[key.server] = map[string]bool{}
	}
	if tools := m.named[key.server]; len(tools) < MaxToolLabels {
		tools[key.tool] = true
	} else if !tools[key.tool] {
		key.tool = otherTools
	}
	if cached, ok := m.series.Load(key); ok {
		return cached.(*callSeries)
	}
	series := &callSeries{count: m.calls.WithLabelValues(label(key.server), label(key.tool), string(key.outcome))}
	if key.server != "" {
		series.duration = m.callDuration.WithLabelValues(label(key.server))
	}
	m.series.Store(key, series)
	return series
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
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.named, server)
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

// sweeping makes each report also drop the series of servers that it lacks. A call that was
// waiting when its server was removed can end, and be counted, after Forget.
func (m *Metrics) sweeping(report func() status.Report) func() status.Report {
	return func() status.Report {
		m.mu.Lock()
		gone := maps.Clone(m.named)
		m.mu.Unlock()
		now := report()
		for _, server := range append(now.Names(), "", pool.Builtin) {
			delete(gone, server)
		}
		for server := range gone {
			m.Forget(server)
		}
		return now
	}
}

// Handler serves the metrics. It sets itself up at the first scrape.
func (m *Metrics) Handler(sources Sources) http.Handler {
	sources.Report = m.sweeping(sources.Report)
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
