package upstream

import (
	"context"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/mcphttp"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// standaloneWait is how long a start waits for the standalone stream, whose headers some servers withhold.
const standaloneWait = 100 * time.Millisecond

// standaloneStream is the event stream on which a legacy streamable HTTP server sends what belongs to no request.
type standaloneStream struct {
	link   *streamableLink
	events wire.EventReader
	// hasWorked is set once the stream has been open.
	hasWorked bool
	// interrupted is set once the stream has ended or has failed to open, so that changes may have been missed.
	interrupted bool
	// onAttempt is called when an attempt to open the stream has succeeded or failed.
	onAttempt func()
}

// startStandaloneStream keeps the server's standalone stream open in the background, if the server has one.
// It waits briefly for the first attempt.
func (l *streamableLink) startStandaloneStream(ctx context.Context) {
	attempted := make(chan struct{})
	stream := &standaloneStream{
		link:      l,
		onAttempt: sync.OnceFunc(func() { close(attempted) }),
	}
	l.conn.spawn(func() { l.conn.keepOpen(stream.run) })
	select {
	case <-attempted:
	case <-time.After(standaloneWait):
	case <-ctx.Done():
	}
}

// run opens the stream and reads it to its end.
func (s *standaloneStream) run() reopenPolicy {
	c := s.link.conn
	response, err := s.link.openStream(c.lifetime, s.events.LastID)
	s.onAttempt()
	missedChanges := s.interrupted && s.events.LastID == ""
	s.interrupted = true
	if err != nil {
		return s.handleOpenError(err)
	}
	defer mcphttp.Discard(response)

	if missedChanges {
		c.Refresh() // What changed while the stream was down will not be replayed.
	}
	s.hasWorked = true
	s.events.Attach(response.Body)
	_ = s.link.deliverEvents(&s.events, nil, nil) // However the stream ends, it is opened again.

	// The server may have said how long to wait.
	if !c.pause(min(s.events.Retry, maxReopenDelay)) {
		return reopenNever
	}
	return reopenAfterBackoff
}

func (s *standaloneStream) handleOpenError(err error) reopenPolicy {
	s.events.LastID = ""
	if s.hasWorked {
		s.link.conn.checkHealth()
		return reopenAfterBackoff
	}
	if statusOf(err) == 0 || isTransient(err) {
		return reopenAfterBackoff
	}
	return reopenNever // The server has no standalone stream.
}
