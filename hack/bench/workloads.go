package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

const (
	// mainServer is the name of the server where there is only one.
	mainServer = "up"
	baseTools  = "echo,rows,sleep,whoami,mirror"
	marker     = "marco-polo"
)

// serverFlags makes a server of this many tools, the last of which is lastTool.
func serverFlags(tools int, more ...string) []string {
	return append([]string{"--only", baseTools, "--tools", strconv.Itoa(tools - 5)}, more...)
}

func lastTool(tools int) string { return "filler_" + strconv.Itoa(tools-6) }

func (b *bench) stdio(tools int, flags ...string) harness.Servers {
	return harness.Servers{mainServer: harness.Stdio(b.faulty, serverFlags(tools, flags...))}
}

func (b *bench) fleet(servers int) harness.Servers {
	fleet := harness.Servers{}
	for i := range servers {
		fleet[fleetName(i)] = harness.Stdio(b.faulty, serverFlags(20))
	}
	return fleet
}

func fleetName(i int) string { return "s" + strconv.Itoa(i) }

func echo(dial dialer, clients int, text string) load {
	args := `{"text":"` + text + marker + `"}`
	return load{dial: dial, server: mainServer, clients: clients, tool: "echo", args: args, expect: marker}
}

func megabyteResults(dial dialer) load {
	return load{dial: dial, server: mainServer, clients: 4, tool: "rows", args: `{"rows":5000}`, expect: "last-row"}
}

// reading picks figures from a load that has run.
type reading func(*gateway, *tally) []figure

func throughput(_ *gateway, t *tally) []figure {
	return []figure{t.perSecond("a second"), t.cpuPerCall()}
}

func throughputAndPeak(g *gateway, t *tally) []figure {
	return []figure{t.perSecond("a second"), peakResident(g.PID())}
}

func latency(_ *gateway, t *tally) []figure {
	return []figure{micros("p50", t.percentile(50)), micros("p99", t.percentile(99))}
}

func (b *bench) loading(l load, read reading) experiment {
	return func(g *gateway) ([]figure, error) {
		t, err := b.measure(g, l)
		if err != nil {
			return nil, err
		}
		return read(g, t), nil
	}
}

// overStdio runs a load on one stdio server of 200 tools.
func overStdio(l load, read reading, flags ...string) func(*bench, *subject) ([]figure, error) {
	return func(b *bench, s *subject) ([]figure, error) {
		return b.with(s, b.stdio(200, flags...), b.loading(l, read))
	}
}

// overHTTP runs small calls on one remote server of 200 tools.
func overHTTP(transport string, flags ...string) func(*bench, *subject) ([]figure, error) {
	return func(b *bench, s *subject) ([]figure, error) {
		server, url, err := b.serveHTTP(serverFlags(200, flags...))
		if err != nil {
			return nil, err
		}
		defer server.Kill()
		servers := harness.Servers{mainServer: {URL: url + "/mcp", Transport: transport}}
		return b.with(s, servers, b.loading(echo(nil, 32, ""), throughput))
	}
}

func (b *bench) serveHTTP(flags []string) (*harness.Process, string, error) {
	server, err := harness.Launch(exec.Command(b.faulty, append(flags, "--http", "127.0.0.1:0")...))
	if err != nil {
		return nil, "", err
	}
	url, err := server.AwaitURL()
	return server, url, err
}

func takesHTTP(s *subject) bool { return s.HTTP }

func takesMany(s *subject) bool { return s.ManyServers }

// atRest reports how long the gateway took to serve, and its memory a second later.
func (b *bench) atRest(g *gateway) ([]figure, error) {
	ready := millis("launch to serving", time.Since(g.launched))
	time.Sleep(time.Second)
	return []figure{ready, resident(g.PID()), b.footprint(g.PID())}, nil
}

func startOneServer(b *bench, s *subject) ([]figure, error) { return b.with(s, b.stdio(200), b.atRest) }

func startFleet(count int) func(*bench, *subject) ([]figure, error) {
	return func(b *bench, s *subject) ([]figure, error) { return b.with(s, b.fleet(count), b.atRest) }
}

func coreWorkloads() []workload {
	lists := load{server: mainServer, clients: 4, expect: lastTool(200)}
	return []workload{
		{"small", "small calls, 32 clients", nil, overStdio(echo(nil, 32, ""), throughput)},
		{"latency", "small calls, one client", nil, overStdio(echo(nil, 1, ""), latency)},
		{"large", "1 MB results, 4 clients", nil, overStdio(megabyteResults(nil), throughputAndPeak)},
		{"list", "lists of 200 tools, 4 clients", nil, overStdio(lists, throughput)},
		{"http", "small calls to an HTTP upstream, 32 clients", takesHTTP, overHTTP("streamable-http")},
		{"idle", "start and memory with one server", nil, startOneServer},
		{"servers-200", "start and memory with 200 servers of 20 tools", takesMany, startFleet(200)},
	}
}

func interfaceWorkloads() []workload {
	invoke, modern, proxy, browser := (*gateway).invoke, (*gateway).modern, (*gateway).proxy, (*gateway).browser
	sessionLists := load{dial: invoke, clients: 8, tool: "sessions_list", args: "{}", expect: `"ok":true`}
	return []workload{
		{"invoke", "small calls at /tools/invoke, 32 clients", ours, overStdio(echo(invoke, 32, ""), throughput)},
		{"invoke-large", "1 MB results at /tools/invoke, 4 clients", ours,
			overStdio(megabyteResults(invoke), throughputAndPeak)},
		{"sessions-list", "sessions_list at /tools/invoke, 8 clients", ours,
			overStdio(sessionLists, throughput)},
		{"modern", "small calls, modern agents and a legacy server", ours, overStdio(echo(modern, 32, ""), throughput)},
		{"modern-both", "small calls, modern on both sides", ours,
			overStdio(echo(modern, 32, ""), throughput, "--era", "modern")},
		{"modern-large", "1 MB results for modern agents", ours, overStdio(megabyteResults(modern), throughputAndPeak)},
		{"proxy", "what mcp proxy adds to a small call", ours, proxyOverhead},
		{"proxy-large", "1 MB results through 4 of mcp proxy", ours,
			overStdio(megabyteResults(proxy), throughputAndPeak)},
		{"bridge", "conversations_list through mcp serve", ours, bridge},
		{"metrics", "scrapes of /metrics", ours,
			overStdio(load{dial: browser, clients: 1, tool: "/metrics", expect: "openclaw_mcp_server_up"}, latency)},
		{"ui", "loads of the Control UI's page", ours,
			overStdio(load{dial: browser, clients: 1, tool: "/settings/mcp", expect: "<title>"}, latency)},
		{"http-events", "small calls to an HTTP upstream with sessions and event streams", takesHTTP,
			overHTTP("streamable-http", "--sessions", "--sse-replies")},
		{"http-modern", "small calls to a modern HTTP upstream", ours, overHTTP("streamable-http", "--era", "modern")},
		{"sse", "small calls to a legacy SSE upstream", takesHTTP, overHTTP("sse", "--legacy-sse")},
		{"oauth", "small calls to an OAuth upstream whose tokens last 4 s", ours, overOAuth},
		{"policy", "small calls with no policy and with 200 rules", ours, policyCost},
	}
}

func inputWorkloads() []workload {
	image := load{server: mainServer, clients: 1, tool: "image", args: `{"bytes":22500000}`, expect: "image-end"}
	nonASCII := echo(nil, 32, strings.Repeat("สวัสดีชาวโลก chào thế giới 🙂 ", 70))
	megabyte := `{"text":"` + strings.Repeat(`a line of a file\n`, 1_000_000/18) + `"}`
	largeArgs := load{server: mainServer, clients: 4, tool: "whoami", args: megabyte, expect: "pid="}
	return []workload{
		{"non-ascii", "4 KB of Thai, Vietnamese and emoji each way, 32 clients", nil, overStdio(nonASCII, throughput)},
		{"large-args", "1 MB of arguments, 4 clients", nil, overStdio(largeArgs, throughputAndPeak)},
		{"image", "a 30 MB image result, one client", nil, overStdio(image, throughputAndPeak, "--only", "image")},
	}
}

func scaleWorkloads() []workload {
	return []workload{manyTools(1000), manyTools(10000), manyServers(100), manyServers(1000)}
}

func manyTools(tools int) workload {
	run := func(b *bench, s *subject) ([]figure, error) {
		return b.with(s, b.stdio(tools), func(g *gateway) ([]figure, error) {
			figures, _ := b.atRest(g)
			t, err := b.measure(g, load{server: mainServer, clients: 1, expect: lastTool(tools)})
			if err != nil {
				return nil, err
			}
			return append(figures, millis("a list", t.percentile(50))), nil
		})
	}
	return workload{fmt.Sprint("tools-", tools), fmt.Sprintf("one server of %d tools", tools), nil, run}
}

// idleWindow is how many durations idle CPU is watched for, so as to take in periodic work.
const idleWindow = 10

func (b *bench) idleCPU(g *gateway) figure {
	before := cpuTime(g.PID())
	window := idleWindow * b.duration
	time.Sleep(window)
	return cost("idle CPU, % of a core", 100*float64(cpuTime(g.PID())-before)/float64(window))
}

func manyServers(count int) workload {
	run := func(b *bench, s *subject) ([]figure, error) {
		fleet := b.fleet(count)
		return b.with(s, fleet, func(g *gateway) ([]figure, error) {
			figures, _ := b.atRest(g)
			idle := b.idleCPU(g)

			fleet[fleetName(0)] = harness.Stdio(b.faulty, serverFlags(20, "--tag", "new"))
			if err := g.write(fleet); err != nil {
				return nil, err
			}
			start := time.Now()
			err := g.await(fleetName(0), "new", b.giveUp)
			return append(figures, idle, millis("one edit to serving", time.Since(start))), err
		})
	}
	about := fmt.Sprintf("%d servers of 20 tools: memory, idle CPU and one edit", count)
	return workload{fmt.Sprint("servers-", count), about, ours, run}
}

func proxyOverhead(b *bench, s *subject) ([]figure, error) {
	direct := func(*gateway, string) (*client, error) {
		session, err := harness.DialStdio(exec.Command(b.faulty))
		return fromSession(session, "", err)
	}
	return b.with(s, b.stdio(200), func(g *gateway) ([]figure, error) {
		alone, err := b.measure(g, echo(direct, 1, ""))
		if err != nil {
			return nil, err
		}
		through, err := b.measure(g, echo((*gateway).proxy, 1, ""))
		if err != nil {
			return nil, err
		}
		added := through.percentile(50) - alone.percentile(50)
		return append(latency(g, through), micros("added to the server alone at p50", added)), nil
	})
}

func bridge(b *bench, s *subject) ([]figure, error) {
	return b.with(s, b.stdio(200), func(g *gateway) ([]figure, error) {
		start := time.Now()
		session, err := g.bridge()
		c, err := fromSession(session, "", err)
		if err != nil {
			return nil, err
		}
		defer c.Close()
		l := load{clients: 1, tool: "conversations_list", args: "{}", expect: "conversations: "}
		if err := l.send(c, []byte(l.expect)); err != nil {
			return nil, err
		}
		first := []figure{millis("launch to the first list", time.Since(start)), peakResident(session.Process.PID())}
		l.dial = func(*gateway, string) (*client, error) { return c, nil }
		steady, err := b.loading(l, latency)(g)
		return append(first, steady...), err
	})
}

func policyCost(b *bench, _ *subject) ([]figure, error) {
	var allow, deny []string
	for i := range 100 {
		allow, deny = append(allow, fmt.Sprintf(`"team%d__*"`, i)), append(deny, fmt.Sprintf(`"*__drop%d_*"`, i))
	}
	allow[len(allow)-1] = `"` + mainServer + `__*"`
	rules := fmt.Sprintf(`{"tools":{"allow":[%s],"deny":[%s]}}`, strings.Join(allow, ","), strings.Join(deny, ","))
	var figures []figure
	for _, policy := range [][2]string{
		{"a second, no policy", ""},
		{"a second, 200 rules", rules},
	} {
		read := func(_ *gateway, t *tally) []figure { return []figure{t.perSecond(policy[0])} }
		measured, err := b.withOurs(b.stdio(200), policy[1], b.loading(echo((*gateway).invoke, 32, ""), read))
		if err != nil {
			return nil, err
		}
		figures = append(figures, measured...)
	}
	return figures, nil
}
