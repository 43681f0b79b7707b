package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

// aftermath is how long a fault's effects are watched for.
const aftermath = 2 * time.Second

func reloads(s *subject) bool { return s.Reloads }

func faultWorkloads() []workload {
	return []workload{
		{"kill", "a killed server answers again", nil, killServer},
		{"edit", "an edit under 8 clients, of a server that takes 300 ms to start", reloads, editServer},
		{"bad-edit", "an edit that names a missing program, under 8 clients", reloads, breakServer},
		{"sigterm", "a server's own child after SIGTERM of the gateway", nil, orphans(syscall.SIGTERM)},
		{"sigkill", "a server's own child after SIGKILL of the gateway", nil, orphans(syscall.SIGKILL)},
		{"big-integer", "2^53+1 in arguments", nil, bigInteger},
	}
}

func (b *bench) waited(label string, start time.Time, err error) figure {
	f := millis(label, time.Since(start))
	if err != nil {
		f.verdict = fmt.Sprint("not in ", b.giveUp)
	}
	return f
}

// killServer keeps one session throughout, as an agent would.
func killServer(b *bench, s *subject) ([]figure, error) {
	return b.with(s, b.stdio(20), func(g *gateway) ([]figure, error) {
		c, err := g.legacy(mainServer)
		if err != nil {
			return nil, err
		}
		defer c.Close()
		victim, err := identify(c.call("whoami", "{}"))
		if err != nil {
			return nil, err
		}
		server, _ := g.descendant(victim.pid)
		start := time.Now()
		if !server.kill() {
			return nil, errors.New("the server is no descendant of the gateway")
		}
		err = harness.Within(b.giveUp, func() error {
			who, err := identify(c.call("whoami", "{}"))
			if err == nil && who.pid == victim.pid {
				return errors.New("still the old process")
			}
			return err
		})
		return []figure{b.waited("answers again", start, err)}, nil
	})
}

// underLoad keeps 8 clients calling from before a change until its aftermath is over, and counts their failures.
func (g *gateway) underLoad(change func() error) (failed int, err error) {
	l := echo(nil, 8, "")
	clients, closeAll, err := l.connect(g)
	defer closeAll()
	if err != nil {
		return 0, err
	}
	var over atomic.Bool
	result := make(chan *tally)
	go func() { result <- l.drive(clients, func(time.Time) bool { return over.Load() }) }()
	time.Sleep(aftermath / 10)
	err = change()
	time.Sleep(aftermath)
	over.Store(true)
	return (<-result).failed, err
}

// editServer measures both of our rollouts. A peer is not told of them, and does the same each time.
func editServer(b *bench, s *subject) ([]figure, error) {
	auto, err := b.editBy(s, "auto")
	if err != nil {
		return nil, err
	}
	overlap, err := b.editBy(s, "overlap")
	return append(auto, overlap...), err
}

func (b *bench) editBy(s *subject, rollout string) ([]figure, error) {
	slow := func(tag string) harness.Servers {
		entry := b.stdio(20, "--start-delay", "300ms", "--tag", tag)[mainServer]
		return harness.Servers{mainServer: entry.With(`{"rollout":"` + rollout + `"}`)}
	}
	label := "rollout " + rollout + ": "
	return b.with(s, slow("old"), func(g *gateway) ([]figure, error) {
		var took figure
		failed, err := g.underLoad(func() error {
			if err := g.write(slow("new")); err != nil {
				return err
			}
			start := time.Now()
			took = b.waited(label+"edit to serving", start, g.await(mainServer, "new", b.giveUp))
			return nil
		})
		calls := cost(label+"calls failed", float64(failed))
		if failed > 0 && ours(s) {
			calls.verdict = number(calls) // one bad round of ours must show
		}
		return []figure{took, calls}, err
	})
}

func breakServer(b *bench, s *subject) ([]figure, error) {
	return b.with(s, b.stdio(20), func(g *gateway) ([]figure, error) {
		missing := harness.Servers{mainServer: {Command: b.faulty + "-missing"}}
		failed, err := g.underLoad(func() error { return g.write(missing) })
		return []figure{verdict("the server", failed == 0, "old one serves", "outage")}, err
	})
}

func orphans(signal syscall.Signal) func(*bench, *subject) ([]figure, error) {
	return func(b *bench, s *subject) ([]figure, error) {
		return b.with(s, b.stdio(20, "--grandchild", os.DevNull), func(g *gateway) ([]figure, error) {
			c, err := g.legacy(mainServer) // some gateways run a server only during a session
			if err != nil {
				return nil, err
			}
			defer c.Close()
			who, err := identify(c.call("whoami", "{}"))
			if err != nil {
				return nil, err
			}
			tree, grandchildren := descendants(g.PID()), descendants(who.pid)
			if len(grandchildren) == 0 {
				return nil, errors.New("the server started no child")
			}
			if signal == syscall.SIGKILL {
				g.Kill()
			} else {
				_ = g.Stop()
			}
			time.Sleep(aftermath)
			left := slices.ContainsFunc(grandchildren, process.running)
			for _, p := range tree {
				p.kill()
			}
			return []figure{verdict("the grandchild", !left, "gone", "left")}, nil
		})
	}
}

func bigInteger(b *bench, s *subject) ([]figure, error) {
	const big = "9007199254740993"
	return b.with(s, b.stdio(20), func(g *gateway) ([]figure, error) {
		c, err := g.legacy(mainServer)
		if err != nil {
			return nil, err
		}
		defer c.Close()
		reply, err := c.call("mirror", `{"n":`+big+"}")
		if err != nil {
			return nil, err
		}
		text, err := harness.ResultText(reply)
		return []figure{verdict("the number", strings.Contains(text, big), "intact", "changed")}, err
	})
}
