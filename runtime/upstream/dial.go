package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Dialer makes connections.
type Dialer struct {
	Supervisor *process.Supervisor
	// Version is ours, as told to servers.
	Version string
	// HealthInterval and HealthTimeout are zero for the defaults.
	HealthInterval, HealthTimeout time.Duration
}

// Options are those of one connection. Its callbacks may be nil, and must not block.
type Options struct {
	// Timeout covers the start, the handshake and the first tool list.
	Timeout time.Duration
	// Owner is the agent that has the connection to itself, if any.
	Owner *Agent
	// Output receives each line of the server's stderr, stray stdout and logs, with secrets masked.
	Output func(stream, line string)
	// Changed is called when the catalog changes or the connection goes down.
	Changed func()
	// Notify receives the notifications that belong to no call: resource updates and logs.
	Notify func(m *wire.Message)

	version                       string
	healthInterval, healthTimeout time.Duration
	// patient gives the probe for the modern revision all of Timeout.
	patient bool
}

// Dial connects to a server and lists what it offers. ctx ends only the attempt, not the connection.
// After an error no process of the attempt is left.
func (d *Dialer) Dial(ctx context.Context, target *Target, options Options) (*Conn, error) {
	options = d.complete(options)
	remedy := "if the server is only slow, raise connectionTimeoutMs"
	if target.Launch.Transport == spec.Stdio {
		// Without these, npx retries its download in silence.
		remedy += "; if it needs HTTPS_PROXY, NODE_EXTRA_CA_CERTS or the like, put that in its env, since it does not inherit them"
	}
	ctx, cancel := context.WithTimeoutCause(ctx, options.Timeout, fmt.Errorf("no answer within %s; %s", options.Timeout, remedy))
	defer cancel()

	launch := target.Launch
	transport, version := launch.Transport, launch.ProtocolVersion
	if launch.TryStreamable {
		transport = spec.StreamableHTTP
	}
	// A probe for the modern revision ends some old stdio servers, and others lose features on it.
	if version == "" && transport != spec.StreamableHTTP {
		version = wire.LastLegacy
	}
	c, err := d.attempt(ctx, target, options, transport, cmp.Or(version, wire.Modern))
	decline, declined := errors.AsType[*handshakeDeclined](err)
	switch {
	case declined && decline.probeTimedOut:
		options.patient = true
		c, err = d.attempt(ctx, target, options, transport, wire.Modern)
	case declined && transport == spec.Stdio && launch.ProtocolVersion == "":
		if c, modernErr := d.attempt(ctx, target, options, transport, wire.Modern); modernErr == nil {
			return c, nil
		}
	case launch.TryStreamable && (declined || statusOf(err) != 0) && !Refused(err):
		first := err
		if c, err = d.attempt(ctx, target, options, spec.SSE, cmp.Or(version, wire.LastLegacy)); err != nil {
			err = fmt.Errorf("as streamable HTTP: %w; as SSE: %w", first, err)
		}
	}
	return c, target.scrub(err)
}

func (d *Dialer) complete(options Options) Options {
	options.Timeout = cmp.Or(options.Timeout, spec.DefaultConnectionTimeout)
	options.version = cmp.Or(d.Version, "dev")
	options.healthInterval = cmp.Or(d.HealthInterval, defaultHealthInterval)
	options.healthTimeout = cmp.Or(d.HealthTimeout, defaultHealthTimeout)
	if options.Output == nil {
		options.Output = func(_, _ string) {}
	}
	if options.Changed == nil {
		options.Changed = func() {}
	}
	if options.Notify == nil {
		options.Notify = func(*wire.Message) {}
	}
	return options
}

func (d *Dialer) attempt(ctx context.Context, target *Target, options Options, transport spec.Transport, version string) (*Conn, error) {
	c := newConn(target, options)
	var err error
	switch transport {
	case spec.Stdio:
		err = c.startProcess(d.Supervisor)
	case spec.StreamableHTTP:
		err = c.openStreamable()
	case spec.SSE:
		err = c.openSSE(ctx)
	case spec.InProcess:
		err = c.openInProcess()
	default:
		err = errors.New("the entry has neither a command nor a url")
	}
	if err == nil {
		err = c.initialize(ctx, version)
	}
	if err != nil {
		c.Close()
		if stdio, ok := c.link.(*stdioLink); ok {
			err = stdio.withStderr(err)
		}
		return nil, err
	}
	return c, nil
}

func (c *Conn) initialize(ctx context.Context, version string) error {
	catalog, err := c.handshake(ctx, version)
	if err != nil {
		return err
	}
	c.catalog.Store(catalog)
	if c.modern() {
		c.startListening()
	} else if streamable, ok := c.link.(*streamableLink); ok {
		streamable.listen(ctx)
	}
	if err := c.listFirst(ctx); err != nil {
		return err
	}
	c.awaitRoots()
	c.established.Store(true)
	c.scheduleHealth()
	return nil
}
