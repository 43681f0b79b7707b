package servers

import (
	"context"
	"time"

	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// start is a connection being made.
type start struct {
	of      *revision
	cancel  context.CancelFunc
	aborted bool
}

func (s *start) revision() *revision {
	if s == nil {
		return nil
	}
	return s.of
}

// take carries out one step of the plan.
func (s *server) take(action reconcile.Action, now time.Time) {
	s.log.V(1).Info("reconcile", "action", action)
	switch action {
	case reconcile.Start, reconcile.Replace:
		s.connect(s.target)
	case reconcile.Reconnect:
		s.connect(s.serving)
	case reconcile.Abort:
		s.start.aborted = true
		s.start.cancel()
	case reconcile.Adopt:
		s.serve(s.target)
		s.asleep = true
	case reconcile.Refilter:
		s.serve(s.serving)
	case reconcile.Vacate, reconcile.Sleep:
		s.disconnect()
		// A connection that we close ourselves has had a stable run.
		s.asleep, s.serving.attempts = action == reconcile.Sleep, reconcile.Attempts{}
	case reconcile.Stop:
		s.log.Info("stopping")
		s.serving = nil
		s.publish(now)
		s.disconnect()
	case reconcile.Refresh:
		s.refresh(s.serving)
	case reconcile.None:
	}
}

// serve makes a revision the serving one. Only the desired revision takes on the entry's settings.
func (s *server) serve(rev *revision) {
	if s.serving = rev; rev == s.target {
		rev.Settings, rev.plugin = s.entry.Settings, s.entry.Origin.Plugin
	}
}

func (s *server) connect(rev *revision) {
	ctx, cancel := context.WithCancel(s.r.life)
	attempt := &start{of: rev, cancel: cancel}
	s.start = attempt
	r, retrying := s.r, rev.attempts.Failures > 1
	options := upstream.Options{
		Timeout: s.entry.Settings.ConnectionTimeout,
		Changed: func() { r.Queue.Add(s.name) },
		Notify:  func(m *wire.Message) { r.Pool.Relay(s.name, m) },
	}
	r.task(s.name, func() func() {
		defer cancel()
		conn, err := s.dial(ctx, rev.Target, options, retrying)
		return func() {
			s.start = nil
			// An edit that came since the last reconcile supersedes the start as well.
			switch superseded := attempt.aborted || r.life.Err() != nil || !s.entry.Runnable() || rev != s.target && rev != s.serving; {
			case superseded && err == nil:
				s.retire(conn)
			case superseded:
			case err != nil:
				s.failed(rev, err)
			default:
				s.connected(rev, conn)
			}
		}
	})
}

// dial takes no lock, and uses only the fields of s that never change.
func (s *server) dial(ctx context.Context, target *upstream.Target, options upstream.Options, retrying bool) (*upstream.Conn, error) {
	release, err := s.r.slots.acquire(ctx, retrying)
	if err != nil {
		return nil, err
	}
	defer release()
	options.Output = func(stream, line string) {
		s.logs.add(stream, line)
		s.log.V(1).Info(line, "stream", stream)
	}
	return s.r.Dialer.Dial(ctx, target, options)
}

// connected is the swap: calls move to the new connection, and the old one drains.
func (s *server) connected(rev *revision, conn *upstream.Conn) {
	old := s.conn
	if rev != s.serving {
		rev.attempts, s.refreshes = reconcile.Attempts{}, reconcile.Attempts{}
	}
	s.conn, s.connectedAt, s.asleep, rev.err = conn, time.Now(), false, nil
	s.serve(rev)
	s.learn(rev, conn.Catalog())
	s.publish(s.connectedAt)
	if old != nil {
		s.retire(old)
	}
	if rev.Target.Launch.Transport != spec.InProcess {
		s.log.Info("connected", "tools", len(rev.catalog.Items(upstream.Tools)), "protocol", rev.catalog.ProtocolVersion)
	}
}

func (s *server) failed(rev *revision, err error) {
	if rev.err == nil || rev.err.Error() != err.Error() {
		s.log.Error(err, "cannot connect")
	}
	s.logs.add("openclaw", "cannot connect: "+err.Error())
	rev.err = err
	// A start that failed is not repeated at once, as a connection that was lost is.
	rev.attempts.Failures = max(rev.attempts.Failures, 1)
	rev.attempts.Failed(time.Now())
	// Each further try of a rollout that may not overlap would stop the working server again.
	rev.attempts.Parked = upstream.Refused(err) || s.entry.Settings.Recreate && s.serving != nil && rev != s.serving
}

func (s *server) learn(rev *revision, catalog *upstream.Catalog) {
	if rev.catalog = catalog; rev.Target.Launch.Transport != spec.InProcess {
		s.r.catalogs.save(&s.r.tasks, rev.Target, catalog)
	}
}

// disconnect retires the connection. Calls wait until the next publish gives them another.
func (s *server) disconnect() {
	if s.conn != nil {
		s.retire(s.conn)
		s.conn = nil
	}
}

func (s *server) retire(conn *upstream.Conn) {
	s.stopping++
	s.r.task(s.name, func() func() {
		conn.Drain(s.r.life)
		return func() { s.stopping-- }
	})
}

func (s *server) refresh(rev *revision) {
	s.refreshing = true
	s.r.task(s.name, func() func() {
		err := rev.Credential.Refresh(s.r.life)
		return func() {
			s.refreshing = false
			switch now := time.Now(); {
			case upstream.NeedsLogin(err):
				s.log.Error(err, "the login has ended")
				rev.err, rev.attempts.Parked = err, true
				rev.attempts.Failed(now)
			case err != nil:
				s.log.Error(err, "cannot refresh the token; keeping it and retrying")
				s.refreshes.Failures = max(s.refreshes.Failures, 1)
				s.refreshes.Failed(now)
			default:
				// An issuer that hands out tokens which are due already must not be asked in a loop.
				s.refreshes = reconcile.Attempts{RetryAt: now.Add(reconcile.MinBackoff)}
			}
		}
	})
}
