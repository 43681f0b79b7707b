package tools

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxSessions bounds the HTTP sessions. A further one takes the place of the one that has been idle longest.
	MaxSessions = 4096
	// SessionIdleTTL ends an HTTP session that has had no request and no open stream for so long.
	SessionIdleTTL = 12 * time.Hour
)

// httpSession is a legacy agent on streamable HTTP.
type httpSession struct {
	*session
	key    string
	outbox outbox
	// users counts its requests in progress, and lastUsed is when the last one ended, in Unix seconds.
	users    atomic.Int32
	lastUsed atomic.Int64
	// endStream ends the standalone stream that is open, if any.
	endStream atomic.Pointer[context.CancelFunc]
}

type sessionTable struct {
	mu       sync.RWMutex
	sessions map[string]*httpSession
}

// open starts a session, which is in use until release. It returns nil if all MaxSessions are in use.
func (t *sessionTable) open(b *Bridge, access Access) *httpSession {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.sessions) >= MaxSessions {
		var idlest *httpSession
		for _, s := range t.sessions {
			if s.users.Load() == 0 && (idlest == nil || s.lastUsed.Load() < idlest.lastUsed.Load()) {
				idlest = s
			}
		}
		if idlest == nil {
			return nil
		}
		delete(t.sessions, idlest.key)
		idlest.end()
	}
	if t.sessions == nil {
		t.sessions = map[string]*httpSession{}
	}
	s := &httpSession{key: rand.Text(), outbox: newOutbox()}
	s.session = b.newSession(access, s.outbox)
	s.users.Add(1)
	t.sessions[s.key] = s
	context.AfterFunc(s.life, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.sessions, s.key)
	})
	return s
}

// use returns a session, which is in use until release. Only the caller that opened it finds it, at the same address.
func (t *sessionTable) use(key string, access Access) *httpSession {
	t.mu.RLock()
	defer t.mu.RUnlock()
	s := t.sessions[key]
	if s == nil || s.Access != access || s.life.Err() != nil {
		return nil
	}
	s.users.Add(1)
	return s
}

func (s *httpSession) release() {
	s.lastUsed.Store(time.Now().Unix())
	s.users.Add(-1)
}

func (t *sessionTable) expire(before time.Time) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, s := range t.sessions {
		if s.users.Load() == 0 && s.lastUsed.Load() < before.Unix() {
			s.end()
		}
	}
}

func (t *sessionTable) len() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.sessions)
}
