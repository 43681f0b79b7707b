package servers

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// verdict is the status, reason and message of one condition.
type verdict struct {
	ok      bool
	reason  conditions.Reason
	message string
}

// publish derives the conditions and the pool's binding from the record. Nothing else sets either.
func (s *server) publish(now time.Time) {
	before, bound := slices.Clone(s.conditions), s.bound
	if s.entry != nil {
		s.judge(now)
	}
	if !s.entry.Runnable() {
		s.bound = nil
		s.r.Pool.Remove(s.name)
	} else if binding := s.binding(); bound == nil || !sameBinding(*bound, binding) {
		s.bound = &binding
		s.r.Pool.Set(s.name, binding)
	}
	if s.bound != bound || !slices.Equal(before, s.conditions) {
		s.r.announce()
	}
}

func sameBinding(a, b pool.Binding) bool {
	return a.Conn == b.Conn && a.Catalog == b.Catalog && a.PerSession == b.PerSession && a.Secrets == b.Secrets && reflect.DeepEqual(a, b)
}

func (s *server) binding() pool.Binding {
	settings := s.entry.Settings
	b := pool.Binding{
		Restrictions: []spec.Access{settings.Access}, Plugin: s.entry.Origin.Plugin,
		Timeout: settings.RequestTimeout, MaxConcurrentCalls: settings.MaxConcurrentCalls,
	}
	if s.entry.Attempted != nil {
		b.Restrictions = append(b.Restrictions, *s.entry.Attempted)
	}
	if ready := s.conditions.Find(conditions.Ready); !s.conditions.True(conditions.Ready) {
		b.Why = Remedy(s.name, ready.Reason)
	}
	switch rev := s.serving; {
	case rev == nil:
		if b.Starting = s.failure() == nil; b.Starting && s.target != nil {
			b.Catalog, b.Secrets = s.target.catalog, s.target.Target.Scrubber
		}
	case rev.Target.Launch.PerSession:
		b.Catalog, b.Secrets, b.PerSession = rev.catalog, rev.Target.Scrubber, s.perSession(rev)
	default:
		b.Catalog, b.Secrets, b.Conn = rev.catalog, rev.Target.Scrubber, s.conn
	}
	// Until the entry has rolled out, a tool must pass its old form too.
	if rev := s.serving; rev != nil && rev != s.target && !reflect.DeepEqual(rev.Settings.Access, settings.Access) {
		b.Restrictions = append(b.Restrictions, rev.Settings.Access)
	}
	return b
}

func (s *server) perSession(rev *revision) *pool.PerSession {
	ttl := s.r.reading.Config.SessionIdleTTL
	if rev.perSession == nil || rev.perSession.IdleTTL != ttl {
		timeout := s.entry.Settings.ConnectionTimeout
		rev.perSession = &pool.PerSession{Target: rev.Target, IdleTTL: ttl, Dial: func(ctx context.Context, options upstream.Options) (*upstream.Conn, error) {
			options.Timeout = timeout
			conn, err := s.dial(ctx, rev.Target, options, false)
			if err != nil && ctx.Err() == nil {
				s.log.Error(err, "cannot connect for a session")
				s.logs.add("openclaw", "cannot connect for a session: "+err.Error())
			}
			return conn, err
		}}
	}
	return rev.perSession
}

// Remedy says what a reason means and what to run, without the detail that only the operator may see.
func Remedy(server string, reason conditions.Reason) string {
	switch reason { //nolint:exhaustive // The other reasons need no remedy.
	case conditions.Disabled:
		return "it is disabled; run " + spec.Command("configure", server) + " --enable"
	case conditions.Invalid, conditions.SecretUnresolved:
		return "its entry cannot be used; run " + spec.Command("doctor", server)
	case conditions.LoginRequired:
		return "it needs a login; run " + spec.Command("login", server)
	case conditions.Refused:
		return "its credential was refused; correct it, then run openclaw mcp reload"
	case conditions.StartFailed, conditions.Reconnecting, conditions.Paused:
		return "it is failing; run " + spec.Command("logs", server)
	case conditions.Starting, conditions.RollingOut:
		return "it is starting; run " + spec.Command("wait", server)
	}
	return ""
}

// failure returns what keeps the desired revision from serving, if that is known yet.
func (s *server) failure() error {
	if s.target != nil {
		return s.target.err
	}
	return s.resolveErr
}

func (s *server) judge(now time.Time) {
	set := func(t conditions.Type, v verdict) { s.conditions.Set(t, v.ok, v.reason, v.message, s.generation) }
	accepted, connected := s.accepted(), s.connection()
	set(conditions.Accepted, accepted)
	if authorized, needed := s.authorized(); needed {
		set(conditions.Authorized, authorized)
	} else {
		s.conditions.Remove(conditions.Authorized)
	}
	set(conditions.Connected, connected)
	set(conditions.UpToDate, s.upToDate(accepted, connected))

	ready := connected
	if paused := s.r.Pool.Usage(s.name).PausedUntil; connected.ok && paused.After(now) {
		ready = verdict{false, conditions.Paused, fmt.Sprintf("paused for %s after %d protocol failures in a row; see %s", pool.PauseFor, pool.PauseAfter, spec.Command("logs", s.name))}
	}
	ready.ok = ready.ok || connected.reason == conditions.Idle
	set(conditions.Ready, ready)
}

func (s *server) accepted() verdict {
	switch {
	case len(s.entry.Problems) > 0:
		return verdict{false, conditions.Invalid, spec.Describe(s.entry.Problems)}
	case s.resolveErr != nil && !upstream.NeedsLogin(s.resolveErr):
		return verdict{false, conditions.SecretUnresolved, s.resolveErr.Error()}
	}
	return verdict{ok: true, reason: conditions.Valid}
}

func (s *server) authorized() (v verdict, needed bool) {
	if err := s.failure(); upstream.Refused(err) {
		return s.explain(err), true
	}
	return verdict{ok: true, reason: conditions.Valid}, s.entry.Runnable() && s.entry.Launch.OAuth != nil && s.target != nil
}

func (s *server) connection() verdict {
	switch rev := s.serving; {
	case !s.entry.Enabled:
		return verdict{false, conditions.Disabled, Remedy(s.name, conditions.Disabled)}
	case !s.entry.Runnable() || rev == nil && s.resolveErr != nil && !upstream.NeedsLogin(s.resolveErr):
		return s.accepted()
	case rev == nil && s.failure() != nil:
		return s.explain(s.failure())
	case rev == nil:
		return verdict{false, conditions.Starting, "connecting"}
	case s.conn != nil:
		return verdict{ok: true, reason: conditions.Serving}
	case rev.Target.Launch.PerSession:
		return verdict{false, conditions.Idle, "each agent gets its own connection"}
	case rev.err != nil && (!s.entry.Settings.Lazy || rev.attempts.Failures > 1):
		return verdict{false, conditions.Reconnecting, s.explain(rev.err).message}
	case s.asleep || s.entry.Settings.Lazy:
		return verdict{false, conditions.Idle, "it starts when called"}
	}
	return verdict{false, conditions.RollingOut, "being replaced; calls wait"}
}

func (s *server) upToDate(accepted, connected verdict) verdict {
	switch {
	case s.entry.Enabled && !accepted.ok:
		return accepted
	case !s.entry.Enabled || s.serving == nil:
		return verdict{false, connected.reason, connected.message}
	case s.serving == s.target:
		return verdict{ok: true, reason: conditions.Current}
	case s.failure() == nil:
		return verdict{false, conditions.RollingOut, "the previous entry serves until the new one has listed its tools"}
	}
	message := "the previous entry still serves: " + s.explain(s.failure()).message
	if s.entry.Settings.Recreate {
		message += "\nto try again, run openclaw mcp reload"
	}
	return verdict{false, conditions.RolloutFailed, message}
}

// explain turns the failure of a connection into a reason and a message with its remedy.
func (s *server) explain(err error) verdict {
	switch _, status := errors.AsType[*upstream.StatusError](err); {
	case upstream.NeedsLogin(err):
		return verdict{false, conditions.LoginRequired, err.Error()}
	case status && upstream.Refused(err) && s.entry.Launch.OAuth == nil:
		return verdict{false, conditions.Refused, fmt.Sprintf("%v; correct the entry's headers and run openclaw mcp reload, or, if the server uses OAuth, run %s --auth oauth", err, spec.Command("configure", s.name))}
	case upstream.Refused(err):
		return verdict{false, conditions.LoginRequired, fmt.Sprintf("%v; run %s", err, spec.Command("login", s.name))}
	}
	return verdict{false, conditions.StartFailed, err.Error()}
}
