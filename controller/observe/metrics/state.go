package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
)

// stateCollector reports the status as it is at the scrape, so that it cannot drift from "mcp status".
type stateCollector struct {
	Sources
	up, condition, restarts, tools, hidden, expiry, servers *prometheus.Desc
	configValid, configInfo, stateWritable, queue, clients  *prometheus.Desc
}

func newStateCollector(sources Sources) *stateCollector {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(prefix+name, help, labels, nil)
	}
	return &stateCollector{
		Sources:       sources,
		up:            describe("server_up", "1 while an enabled server is Ready.", "server"),
		condition:     describe("server_condition", "1 while a condition of an enabled server is true.", "server", "type"),
		restarts:      describe("server_restarts_total", "Connections that were lost, or restarted by hand.", "server"),
		tools:         describe("server_tools", "A server's tools in the pool.", "server"),
		hidden:        describe("server_hidden_tools", "A server's tools that are withheld.", "server"),
		expiry:        describe("oauth_token_expiry_timestamp_seconds", "When a server's access token expires.", "server"),
		servers:       describe("servers", "Entries in the config.", "enabled"),
		configValid:   describe("config_valid", "1 while every source, section and enabled entry is valid."),
		configInfo:    describe("config_info", "Always 1; its label is the hash of the sources as last read.", "hash"),
		stateWritable: describe("state_writable", "1 unless the last write to the state folder failed."),
		queue:         describe("reconcile_queue_depth", "Servers that wait for a reconcile."),
		clients:       describe("bridge_clients", "Connected agents and bridges.", "transport"),
	}
}

// Describe sends nothing, which makes the collector an unchecked one.
func (c *stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c *stateCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	report := c.Report()
	gauge(c.configValid, number(report.Conditions.True(conditions.ConfigValid)))
	gauge(c.stateWritable, number(report.Conditions.True(conditions.StateWritable)))
	gauge(c.configInfo, 1, report.ConfigHash)
	gauge(c.queue, float64(c.QueueDepth()))
	for transport, count := range c.Clients() {
		gauge(c.clients, float64(count), transport)
	}
	enabled := 0
	for _, server := range report.Servers {
		if server.Enabled {
			enabled++
			c.collectServer(out, gauge, server)
		}
	}
	gauge(c.servers, float64(enabled), "true")
	gauge(c.servers, float64(len(report.Servers)-enabled), "false")
}

func (c *stateCollector) collectServer(out chan<- prometheus.Metric, gauge func(*prometheus.Desc, float64, ...string), server status.Server) {
	name := label(server.Name)
	gauge(c.up, number(server.Conditions.True(conditions.Ready)), name)
	for _, condition := range server.Conditions {
		gauge(c.condition, number(server.Conditions.True(condition.Type)), name, string(condition.Type))
	}
	gauge(c.tools, float64(server.Tools), name)
	gauge(c.hidden, float64(len(server.HiddenTools)), name)
	out <- prometheus.MustNewConstMetric(c.restarts, prometheus.CounterValue, float64(server.Restarts), name)
	if server.AuthStatus != nil && server.AuthStatus.ExpiresAt != 0 {
		gauge(c.expiry, float64(server.AuthStatus.ExpiresAt)/1000, name)
	}
}

func number(ok bool) float64 {
	if ok {
		return 1
	}
	return 0
}

// label makes a name a valid label value.
func label(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }
