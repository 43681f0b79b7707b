package servers

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// execInterval is how often a secret that comes from a program is fetched again.
const execInterval = 5 * time.Minute

// server is all that the loop knows of one name. Reconciler.mu guards it.
type server struct {
	r    *Reconciler
	name string
	log  logr.Logger
	logs *logbook

	// entry is nil once the name has left the config.
	entry                          *spec.Server
	generation, observedGeneration int64
	inputs                         inputs
	// unseen is set until a reconcile has acted on the latest reading, secrets included.
	unseen bool
	// epoch counts the restarts that were asked for. It is part of each revision's identity.
	epoch int

	// target is the entry resolved. It is nil until then, and after resolveErr.
	target     *revision
	resolveErr error
	// resolveAt is when to resolve again, or zero for never.
	resolveAt       time.Time
	resolveAttempts reconcile.Attempts
	cancelResolve   context.CancelFunc
	// resolving lasts from a change that calls for a new target until the conditions tell of that target.
	resolving bool

	serving     *revision
	conn        *upstream.Conn
	connectedAt time.Time
	asleep      bool
	start       *start
	// stopping counts the connections that are still draining.
	stopping   int
	restarts   int
	refreshing bool
	refreshes  reconcile.Attempts

	conditions conditions.List
	bound      *pool.Binding
}

// revision is one resolved form of an entry, and how connecting to it has gone.
type revision struct {
	reconcile.Revision
	*upstream.Target
	plugin string
	// catalog is the latest known, which before the first connection may be a saved one.
	catalog    *upstream.Catalog
	perSession *pool.PerSession
	attempts   reconcile.Attempts
	// err is why the last connection failed or ended.
	err error
}

// inputs are what, besides the entry, its target is made from.
type inputs struct {
	stamps map[string]Stamp
	env    map[string]string
	apps   bool
}

// want takes in the server's part of a reading, and reports whether that calls for a reconcile.
func (s *server) want(entry *spec.Server, reading Desired) bool {
	old, next := s.entry, inputs{apps: reading.Config.Apps.Enabled}
	s.entry = entry
	if entry.Runnable() {
		next.stamps = map[string]Stamp{}
		for _, path := range s.r.Resolver.Files(reading.Config, entry) {
			next.stamps[path] = reading.Stamps[path]
		}
		if len(upstream.References(entry.Launch)) > 0 {
			next.env = reading.Config.Env
		}
	}
	edited := !sameEntry(old, entry)
	if edited {
		s.generation++
		s.warn()
	}
	if !old.Runnable() || !entry.Runnable() || !reflect.DeepEqual(old.Launch, entry.Launch) {
		s.target, s.resolveErr = nil, nil
	}
	moved := next.apps != s.inputs.apps || !maps.Equal(next.stamps, s.inputs.stamps) || !maps.Equal(next.env, s.inputs.env)
	s.inputs = next
	switch {
	case edited || reading.Reload:
		s.retry()
	case moved:
		s.resolveAgain()
	}
	if reading.Reload && s.conn != nil {
		s.conn.Refresh()
	}
	return edited || moved || reading.Reload || entry != nil && (len(entry.Problems) > 0 || entry.Launch.PerSession)
}

func sameEntry(a, b *spec.Server) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Enabled == b.Enabled && bytes.Equal(a.Raw, b.Raw) && len(a.Problems) == len(b.Problems) && a.Origin.Plugin == b.Origin.Plugin &&
		reflect.DeepEqual(a.Launch, b.Launch) && reflect.DeepEqual(a.Settings, b.Settings)
}

// warn logs what is wrong with a new form of the entry.
func (s *server) warn() {
	if s.entry == nil || !s.entry.Enabled {
		return
	}
	for _, problem := range s.entry.Problems {
		s.log.Error(problem, "invalid entry", "keepsLastGood", s.entry.LastGood)
	}
	if dropped := droppedEnv(s.entry); len(dropped) > 0 {
		s.log.Info("warning: env keys were dropped, since they change what code a program loads", "keys", dropped)
	}
}

func droppedEnv(entry *spec.Server) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(entry.Launch.Env)), func(key string) bool { return !process.Blocked(key) })
}

// retry clears every backoff, since a person has acted.
func (s *server) retry() {
	s.resolveAgain()
	for _, rev := range []*revision{s.target, s.serving} {
		if rev != nil && (rev != s.serving || s.conn == nil) {
			rev.attempts = reconcile.Attempts{}
		}
	}
}

func (s *server) resolveAgain() {
	if s.cancelResolve != nil {
		s.cancelResolve()
	}
	s.cancelResolve, s.resolveAt, s.resolveAttempts = nil, time.Unix(0, 0), reconcile.Attempts{}
	s.resolving = true
}

// notice brings the record up to date with the connection and the secrets.
func (s *server) notice(now time.Time) {
	if s.conn != nil {
		if catalog := s.conn.Catalog(); catalog != s.serving.catalog {
			s.learn(s.serving, catalog)
		}
		if err := s.conn.Err(); err != nil {
			s.log.Error(err, "connection lost")
			s.logs.add("openclaw", "connection lost: "+err.Error())
			s.serving.err = err
			s.serving.attempts.Lost(now, now.Sub(s.connectedAt), s.observed().Used)
			s.restarts++
			s.disconnect()
		}
	}
	if s.entry.Runnable() && s.cancelResolve == nil && !s.resolveAt.IsZero() {
		if s.resolveAt.After(now) {
			s.r.Queue.AddAfter(s.name, time.Until(s.resolveAt))
		} else {
			s.resolve()
		}
	}
}

func (s *server) resolve() {
	ctx, cancel := context.WithCancel(s.r.life)
	s.cancelResolve = cancel
	r, cfg, entry, first := s.r, s.r.reading.Config, s.entry, s.serving == nil
	r.task(s.name, func() func() {
		var (
			target *upstream.Target
			saved  *upstream.Catalog
			err    error
		)
		if server := r.InProcess[s.name]; server != nil {
			target = upstream.InProcess(s.name, server)
		} else if target, err = r.Resolver.Resolve(ctx, cfg, entry); err == nil {
			if target.OnRefresh = func(err error) { r.Observer.Refreshed(s.name, err) }; first {
				saved = r.catalogs.load(target)
			}
		}
		return func() {
			defer cancel()
			if ctx.Err() == nil {
				s.resolved(target, saved, err)
			}
		}
	})
}

func (s *server) resolved(target *upstream.Target, saved *upstream.Catalog, err error) {
	now, before := time.Now(), s.resolveErr
	s.cancelResolve, s.resolveErr, s.resolveAt = nil, err, time.Time{}
	if slices.ContainsFunc(upstream.References(s.entry.Launch), func(v spec.Value) bool { return v.Ref.Source == spec.FromExec }) {
		s.resolveAt = now.Add(execInterval)
	}
	if err != nil {
		if s.target = nil; before == nil || before.Error() != err.Error() {
			s.log.Error(err, "cannot use the entry")
		}
		if login, ok := errors.AsType[*oauth.LoginRequiredError](err); ok {
			s.resolveBy(login.RetryAt)
		} else {
			s.resolveAttempts.Failed(now)
			s.resolveAt = s.resolveAttempts.RetryAt
		}
		return
	}
	s.resolveAttempts = reconcile.Attempts{}
	// A token that cannot be refreshed needs a login when it expires, and status should say so before a call fails.
	if credential := target.Credential; credential != nil && credential.RefreshAt().IsZero() && credential.ExpiresAt().After(now) {
		s.resolveBy(credential.ExpiresAt())
	}
	launch := target.Digest + "#" + strconv.Itoa(s.epoch)
	for _, known := range []*revision{s.serving, s.target, s.start.revision()} {
		if known != nil && known.Revision.Launch == launch {
			if s.target = known; known.Credential != nil {
				// Another process may have refreshed the token, or mended what was refused.
				known.attempts.Parked = known.attempts.Parked && !upstream.NeedsLogin(known.err)
				s.r.task(s.name, func() func() { known.Credential.Sync(); return func() {} })
			}
			return
		}
	}
	s.target = &revision{Revision: reconcile.Revision{Launch: launch, PerSession: target.Launch.PerSession}, Target: target, catalog: saved}
}

// resolveBy brings the next resolve forward to a time, unless that is zero.
func (s *server) resolveBy(at time.Time) {
	if !at.IsZero() && (s.resolveAt.IsZero() || at.Before(s.resolveAt)) {
		s.resolveAt = at
	}
}

// loggedOut reports whether the entry awaits a login, and no earlier form of it has a credential to serve with.
func (s *server) loggedOut() bool {
	if !upstream.NeedsLogin(s.resolveErr) {
		return false
	}
	return s.serving == nil || s.serving.Credential != nil && s.serving.Target.Launch.URL == s.entry.Launch.URL
}

func (s *server) desired() reconcile.Desired {
	if !s.entry.Runnable() || s.loggedOut() {
		return reconcile.Desired{}
	}
	want := reconcile.Desired{Run: true}
	if s.target != nil {
		want.Revision = s.target.Revision
	}
	want.Settings = s.entry.Settings
	return want
}

func (s *server) observed() reconcile.Observed {
	usage := s.r.Pool.Usage(s.name)
	have := reconcile.Observed{
		Connected: s.conn != nil, Asleep: s.asleep, Stopping: s.stopping > 0,
		Busy: usage.Busy, Used: usage.LastUsed.After(s.connectedAt), IdleSince: s.connectedAt,
	}
	if have.Used {
		have.IdleSince = usage.LastUsed
	}
	if s.start != nil {
		have.Starting, have.Aborting = s.start.of.Revision.Launch, s.start.aborted
	}
	if s.target != nil {
		have.Next, have.Saved = s.target.attempts, s.target.catalog != nil
	}
	if s.serving != nil {
		have.Serving, have.Revival = &s.serving.Revision, s.serving.attempts
		if s.serving.Credential != nil && !s.refreshing {
			if have.RefreshAt = s.serving.Credential.RefreshAt(); !have.RefreshAt.IsZero() && have.RefreshAt.Before(s.refreshes.RetryAt) {
				have.RefreshAt = s.refreshes.RetryAt
			}
		}
	}
	return have
}

// forget drops a server that has left the config and has nothing running.
func (s *server) forget() {
	s.resolveAgain()
	s.logs.close()
	delete(s.r.servers, s.name)
	s.r.Observer.Forget(s.name)
	s.r.catalogs.remove(&s.r.tasks, s.name)
}
