package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

// chaos is a run of random edits and kills under load. The seed fixes the choices; their timing
// against the controller is the machine's.
type chaos struct {
	bench
	seed                           uint64
	servers, clients, edits, kills int
	race, soak                     bool

	// dir holds the servers' journals and the race detector's reports.
	dir     string
	gateway *gateway
	oauth   *oauthServer
	slots   []*slot
	history history
	lastID  atomic.Int64
}

// oauthName is the last slot of a soak. It is neither edited nor killed.
const oauthName = "oauth"

// slot is one server name, through all its edits.
type slot struct {
	name string
	// exclusive servers hold a lock, and so roll out by recreate.
	exclusive bool
	// pid is that of the latest reply.
	pid atomic.Int64

	// Only the editor touches the rest.
	generation, timeoutMs int
	state                 slotState
}

type slotState int

const (
	healthy slotState = iota
	broken            // names a missing program
	invalid           // has a value of the wrong type
	removed           // this and the rest take the tool away
	disabled
	filtered
)

func runChaos(args []string) (err error) {
	c := new(chaos)
	flags := flag.NewFlagSet("bench chaos", flag.ContinueOnError)
	flags.Uint64Var(&c.seed, "seed", 1, "seed of the random choices")
	flags.DurationVar(&c.duration, "duration", 2*time.Minute, "time over which the edits and kills are spread")
	flags.IntVar(&c.servers, "servers", 20, "stdio servers")
	flags.IntVar(&c.clients, "clients", 32, "clients")
	flags.IntVar(&c.edits, "edits", 1000, "edits of the config")
	flags.IntVar(&c.kills, "kills", 200, "servers to kill")
	flags.BoolVar(&c.race, "race", false, "build openclaw with the race detector")
	flags.BoolVar(&c.soak, "soak", false, "add an OAuth server with short-lived tokens, stdio proxies and bridge clients")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if c.servers < 1 || c.clients < 1 || flags.NArg() > 0 {
		return errors.New("chaos takes only flags, and needs a server and a client")
	}
	if err := c.build(c.race); err != nil {
		return err
	}
	if c.dir, err = os.MkdirTemp("", "chaos"); err != nil {
		return err
	}
	if err := c.run(); err != nil {
		return fmt.Errorf("%w\nthe journals and the controller's log are in %s", err, c.dir)
	}
	return os.RemoveAll(c.dir)
}

func (c *chaos) file(name string) string { return filepath.Join(c.dir, name) }

func (c *chaos) run() (err error) {
	for i := range c.servers {
		c.slots = append(c.slots, &slot{name: fleetName(i), exclusive: i%5 == 4, timeoutMs: 60_000})
	}
	if c.soak {
		c.oauth = startOAuthServer(c.file("calls"))
		defer c.oauth.close()
		c.slots = append(c.slots, &slot{name: oauthName})
	}
	if c.gateway, err = c.startOurs(c.config(), defaultPolicy, "GORACE=atexit_sleep_ms=0 log_path="+c.file("race")); err != nil {
		return err
	}
	defer c.gateway.close()
	defer func() { _ = os.WriteFile(c.file("controller.log"), []byte(c.gateway.Output()), 0o600) }()
	if c.soak {
		if err := c.oauth.login(c.gateway, oauthName); err != nil {
			return err
		}
	}
	if err := c.gateway.awaitAll(c.config(), ""); err != nil {
		return err
	}
	// The starting level is taken after some calls, so that it includes what is made on first use.
	if err := c.underLoad(func() error { time.Sleep(aftermath); return nil }); err != nil {
		return err
	}
	time.Sleep(aftermath)
	before, err := c.level()
	if err != nil {
		return err
	}
	disturbed := c.underLoad(c.disturb)
	return errors.Join(disturbed, c.judge(before))
}

func (c *chaos) config() harness.Servers {
	servers := harness.Servers{}
	for _, s := range c.slots {
		if s.name == oauthName {
			servers[s.name] = c.oauth.entry()
		} else if s.state != removed {
			servers[s.name] = c.entry(s)
		}
	}
	return servers
}

func (c *chaos) entry(s *slot) harness.Entry {
	entry := harness.Stdio(c.faulty, serverFlags(20, "--tag", strconv.Itoa(s.generation),
		"--journal", c.file("calls"), "--starts", c.file("servers"), "--grandchild", c.file("grandchildren")))
	more := `"requestTimeoutMs":` + strconv.Itoa(s.timeoutMs)
	if s.exclusive {
		entry.Args = append(entry.Args, "--lock", c.file(s.name+".lock"))
		more += `,"rollout":"recreate"`
	}
	switch s.state {
	case broken:
		entry.Command += "-missing"
	case invalid:
		more += `,"connectionTimeoutMs":"soon"`
	case disabled:
		more += `,"enabled":false`
	case filtered:
		more += `,"toolFilter":{"exclude":["sleep"]}`
	case healthy, removed:
	}
	return entry.With("{" + more + "}")
}

// disturb makes the edits and kills, then mends every entry and waits until all are served.
func (c *chaos) disturb() error {
	var (
		wg               sync.WaitGroup
		editErr, killErr error
	)
	wg.Go(func() { editErr = c.spread(c.edits, 1, c.edit) })
	wg.Go(func() { killErr = c.spread(c.kills, 2, c.kill) })
	wg.Wait()
	for _, s := range c.slots[:c.servers] {
		c.change(s, healthy)
	}
	errs := []error{editErr, killErr, c.gateway.write(c.config())}
	for _, s := range c.slots[:c.servers] {
		errs = append(errs, c.gateway.await(s.name, strconv.Itoa(s.generation), harness.Patience))
	}
	return errors.Join(errs...)
}

// spread acts count times over the duration, each at a random moment of its share, so that some come in bursts.
func (c *chaos) spread(count int, stream uint64, act func(*rand.Rand) error) error {
	random, start := rand.New(rand.NewPCG(c.seed, stream)), time.Now()
	for i := range count {
		time.Sleep(time.Until(start.Add(time.Duration((float64(i) + random.Float64()) / float64(count) * float64(c.duration)))))
		if err := act(random); err != nil {
			return err
		}
	}
	return nil
}

func (c *chaos) edit(random *rand.Rand) error {
	s := c.slots[random.IntN(c.servers)]
	switch roll := random.IntN(10); {
	case s.state != healthy || roll < 4:
		c.change(s, healthy)
	case roll == 4 && !s.exclusive: // by recreate, a missing program is rightly an outage
		c.change(s, broken)
	case roll > 4 && roll < 9:
		c.change(s, invalid+slotState(roll-5))
	default:
		s.timeoutMs++
	}
	return c.gateway.write(c.config())
}

func (c *chaos) change(s *slot, to slotState) {
	if s.state = to; to == healthy {
		s.generation++
	} else if to >= removed {
		c.history.add(func(h *history) {
			h.removals = append(h.removals, removal{server: s.name, generation: s.generation, at: time.Now()})
		})
	}
}

// kill takes the chosen server, or the next that has a process.
func (c *chaos) kill(random *rand.Rand) error {
	next := random.IntN(c.servers)
	return harness.Until(func() error {
		s := c.slots[next%c.servers]
		next++
		server, _ := c.gateway.descendant(int(s.pid.Load()))
		at := time.Now()
		if !server.kill() {
			return errors.New("found no server to kill")
		}
		err := harness.Until(func() error {
			if server.exists() {
				return fmt.Errorf("the killed process %d was never reaped", server.pid)
			}
			return nil
		})
		gone := time.Now()
		c.history.add(func(h *history) { h.deaths = append(h.deaths, death{server: s.name, at: at, gone: gone}) })
		return err
	})
}

// underLoad keeps the clients calling while act runs.
func (c *chaos) underLoad(act func() error) error {
	dialers := []dialer{(*gateway).invoke, (*gateway).legacy, (*gateway).modern}
	if c.soak {
		dialers = append(dialers, (*gateway).proxy)
	}
	var (
		wg   sync.WaitGroup
		over atomic.Bool
		errs = make([]error, c.clients+bridgeClients+1)
	)
	for i := range c.clients {
		wg.Go(func() {
			errs[i] = c.keepCalling(dialers[i%len(dialers)], rand.New(rand.NewPCG(c.seed, uint64(3+i))), &over)
		})
	}
	for i := 0; c.soak && i < bridgeClients; i++ {
		wg.Go(func() { errs[c.clients+i] = c.keepBridging(&over) })
	}
	errs[len(errs)-1] = act()
	over.Store(true)
	wg.Wait()
	return errors.Join(errs...)
}

func (c *chaos) keepCalling(dial dialer, random *rand.Rand, over *atomic.Bool) error {
	agent, err := dial(c.gateway, "")
	if err != nil {
		return err
	}
	var calls []call
	for !over.Load() && !c.gateway.Exited() {
		s := c.slots[random.IntN(len(c.slots))]
		made := call{id: c.lastID.Add(1), server: s.name, start: time.Now()}
		who, err := identify(agent.call(s.name+"__sleep", fmt.Sprintf(`{"id":"%d","ms":%d}`, made.id, random.IntN(20))))
		if made.end, made.err = time.Now(), err; err == nil {
			made.generation, _ = strconv.Atoi(who.tag)
			s.pid.Store(int64(who.pid))
		}
		calls = append(calls, made)
	}
	c.history.add(func(h *history) { h.calls = append(h.calls, calls...) })
	return agent.Close()
}

const (
	bridgeClients = 2
	// bridgeCalls is how many calls a bridge makes before another takes its place.
	bridgeCalls = 100
)

func (c *chaos) keepBridging(over *atomic.Bool) error {
	for !over.Load() {
		session, err := c.gateway.bridge()
		if err != nil {
			return err
		}
		for i := 0; i < bridgeCalls && err == nil && !over.Load(); i++ {
			var reply []byte
			if reply, err = session.Call("conversations_list", "{}"); err == nil {
				_, err = harness.ResultText(reply)
			}
			time.Sleep(20 * time.Millisecond)
		}
		if err = errors.Join(err, session.Close()); err != nil {
			return fmt.Errorf("mcp serve: %w", err)
		}
	}
	return nil
}
