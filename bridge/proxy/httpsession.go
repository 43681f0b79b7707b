package proxy

import (
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/backoff"
	"github.com/openclaw-go/openclaw-mcp/runtime/mcphttp"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// This file keeps a session's standalone stream open. The stream keeps the agent attached,
// carries the notifications that belong to no request, and shows when the controller goes away.

// lastingStream is how long a stream must stay open for its end not to count as one more failure in a row.
const lastingStream = time.Second

var reopenBackoff = backoff.Policy{Min: 100 * time.Millisecond, Max: 10 * time.Second}

// beginLegacySession adopts the session that the controller has named in its reply to initialize.
func (l *httpLink) beginLegacySession(sessionID, version string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	header := maps.Clone(l.header)
	header.Set(wire.HeaderSession, sessionID)
	header.Set(wire.HeaderVersion, version)
	l.header = header
	l.sessionSeen.Store(true)
	l.startStream(header)
}

// beginModernSession adopts the session that the proxy's id names, unless the link already has a session.
func (l *httpLink) beginModernSession() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopStream != nil {
		return
	}
	header := maps.Clone(l.header)
	header.Set(wire.HeaderVersion, wire.Modern)
	l.startStream(header)
}

// startStream records the headers that name the session, and holds its stream open. The caller holds l.mu.
func (l *httpLink) startStream(header http.Header) {
	if l.stopStream != nil {
		// An agent may try the modern era and then fall back. Two streams of one session would keep ending each other.
		l.stopStream()
	}
	l.session.Store(&header)
	ctx, stop := context.WithCancel(l.usable)
	l.stopStream = stop
	l.tasks.Go(func() {
		defer stop()
		l.holdStream(ctx, header)
	})
}

// holdStream opens the stream whenever it has ended, until ctx ends, the session is lost or no stream is on offer.
func (l *httpLink) holdStream(ctx context.Context, header http.Header) {
	for failures := 1; ; failures++ {
		began := time.Now()
		status := l.readStream(ctx, header)
		if ctx.Err() != nil {
			return
		}
		l.streamDown.Store(true)
		switch {
		case status == http.StatusMethodNotAllowed:
			l.attachment.relay.Log.Info("a GET was answered with HTTP 405, so this agent gets no notifications " +
				"between calls, and its servers end when idle; let GET requests through to the controller")
			return
		case status == http.StatusUnauthorized:
			l.markUnusable() // The next link reads the token again.
			return
		case status == http.StatusOK && time.Since(began) > lastingStream:
			failures = 1
		}
		select {
		case <-time.After(reopenBackoff.Delay(failures)):
		case <-ctx.Done():
			return
		}
		if !l.checkSession(ctx) {
			return
		}
	}
}

// readStream opens the stream and reads it to its end. It returns the HTTP status, or zero if no response came.
func (l *httpLink) readStream(ctx context.Context, header http.Header) (status int) {
	response, err := l.do(ctx, http.MethodGet, header, nil)
	if err != nil {
		return 0
	}
	defer mcphttp.Discard(response)
	if response.StatusCode == http.StatusOK && mcphttp.IsEventStream(response) {
		l.sessionSeen.Store(true)
		l.streamDown.Store(false)
		// However the stream ends, checkSession shows whether the session is still there.
		_, _ = l.readStreamedReply(response)
	}
	return response.StatusCode
}

// checkSession reports whether the link can go on.
// It marks the link unusable if the controller is away, or no longer has the session.
func (l *httpLink) checkSession(ctx context.Context) bool {
	pingCtx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	wasSeen := l.sessionSeen.Load()
	found, err := l.findSession(pingCtx, l.newHeader())
	switch {
	case ctx.Err() != nil:
		return false
	case found:
		l.sessionSeen.Store(true)
	case err != nil || wasSeen:
		l.markUnusable()
		return false
	}
	return true
}

// prepareModernRequest makes sure that the link has a session, and reports whether a modern request may be sent.
// Such a request would replace a lost session unseen, so the session is checked first unless its stream is open.
func (l *httpLink) prepareModernRequest(ctx context.Context) bool {
	l.beginModernSession()
	mayBeLost := l.sessionSeen.Load() && l.streamDown.Load()
	return !mayBeLost || l.checkSession(ctx)
}

// confirmSession looks for the session that a modern request has created, unless a stream has already shown it.
// Only a session that has been seen can later be missed.
func (l *httpLink) confirmSession(ctx context.Context) {
	if !l.sessionSeen.Load() {
		l.checkSession(ctx)
	}
}
