package ui

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
)

const (
	// SessionTime is how long a sign-in lasts.
	SessionTime = 12 * time.Hour
	// MaxSessions bounds the browsers that are signed in. Past it, the oldest is signed out.
	MaxSessions = 64

	// csrfHeader carries the half of a session that only the page's own origin can read.
	csrfHeader = "X-Openclaw-Csrf"
)

// session is a browser that has given the secret. Its cookie also goes to every other port of the host, so
// the cookie alone opens nothing: each request needs the CSRF token too, which is told once, at sign-in.
type session struct {
	cookie, csrf string
	identity     auth.Identity
	ended        chan struct{}
	expiry       *time.Timer
}

type sessions struct {
	mu sync.Mutex
	// all is in order of age, oldest first.
	all []*session
}

func (ss *sessions) open(identity auth.Identity) *session {
	s := &session{cookie: rand.Text(), csrf: rand.Text(), identity: identity, ended: make(chan struct{})}
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s.expiry = time.AfterFunc(SessionTime, func() { ss.end(s) })
	if ss.all = append(ss.all, s); len(ss.all) > MaxSessions {
		ss.remove(0)
	}
	return s
}

func (ss *sessions) end(s *session) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if i := slices.Index(ss.all, s); i >= 0 {
		ss.remove(i)
	}
}

// remove ends a session. The caller holds ss.mu.
func (ss *sessions) remove(i int) {
	ss.all[i].expiry.Stop()
	close(ss.all[i].ended)
	ss.all = slices.Delete(ss.all, i, i+1)
}

// of returns the session that a request's cookie names, or nil.
func (ss *sessions) of(r *http.Request) *session {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	// Another port can add a cookie of our name, so the first need not be ours.
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		for _, s := range ss.all {
			if same(cookie.Value, s.cookie) && !closed(s.identity.Revoked) {
				return s
			}
		}
	}
	return nil
}

// proven is of for a request that also has the session's CSRF token.
func (ss *sessions) proven(r *http.Request) *session {
	if s := ss.of(r); s != nil && same(r.Header.Get(csrfHeader), s.csrf) {
		return s
	}
	return nil
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// cookieName holds the port, so that two controllers on one host do not sign each other's browsers out.
func cookieName(r *http.Request) string {
	return "openclaw_ui_" + cmp.Or((&url.URL{Host: r.Host}).Port(), "default")
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: Root, MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: strings.HasPrefix(originOf(r), "https:"),
	})
}

// authenticate admits whom the gateway admits, and failing that a browser that has signed in.
func (u *UI) authenticate(r *http.Request) (request, *httperr.Error) {
	identity, refusal := u.Gate.Authenticate(r)
	if refusal != nil {
		if s := u.sessions.proven(r); s != nil {
			return request{Request: r, identity: s.identity, signedOut: s.ended}, nil
		}
	}
	return request{Request: r, identity: identity}, refusal
}

func (u *UI) signIn(w http.ResponseWriter, r *http.Request) {
	form, refusal := decode[struct {
		Secret string `json:"secret"`
	}](r, maxSmallBody)
	var identity auth.Identity
	if refusal == nil {
		identity, refusal = u.Gate.AuthenticateSecret(r, form.Secret)
	}
	if refusal == nil {
		refusal = identity.Require(auth.Read)
	}
	if refusal != nil {
		refusal.Write(w)
		return
	}
	u.sessions.end(u.sessions.of(r))
	s := u.sessions.open(identity)
	setCookie(w, r, s.cookie, int(SessionTime/time.Second))
	// A browser that has gone needs no reply.
	_ = emit(w, struct {
		CSRF string `json:"csrf"`
	}{s.csrf})
}

func (u *UI) signOut(w http.ResponseWriter, r *http.Request) {
	u.sessions.end(u.sessions.proven(r))
	setCookie(w, r, "", -1)
	_ = emit(w, struct{}{}) // A browser that has gone needs no reply.
}
