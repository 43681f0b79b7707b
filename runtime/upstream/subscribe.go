package upstream

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/backoff"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// A stream that the server keeps ending is reopened after a delay that doubles between these bounds.
const (
	minReopenDelay = 100 * time.Millisecond
	maxReopenDelay = 30 * time.Second
)

var reopenBackoff = backoff.Policy{Min: minReopenDelay, Max: maxReopenDelay}

// reopenPolicy says what to do when a long-lived stream has ended.
type reopenPolicy int

const (
	reopenNever reopenPolicy = iota
	reopenAtOnce
	reopenAfterBackoff
)

// Watch starts or ends the updates of one resource, which arrive at Options.Notify.
func (c *Conn) Watch(ctx context.Context, uri string, on bool) error {
	if changed := c.setWatched(uri, on); !changed {
		return nil
	}
	if c.modern() {
		c.mu.Lock()
		restart := c.restartListen
		c.mu.Unlock()
		if restart != nil {
			restart()
		}
		return nil
	}

	method := "resources/unsubscribe"
	if on {
		method = "resources/subscribe"
	}
	_, err := c.request(ctx, method, wire.Object{}.With("uri", wire.Quote(uri)))
	if err != nil {
		c.setWatched(uri, false)
	}
	return c.target.scrub(err)
}

// setWatched records whether a resource is watched, and reports whether that is a change.
func (c *Conn) setWatched(uri string, on bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, wasOn := c.watched[uri]
	if on {
		c.watched[uri] = struct{}{}
	} else {
		delete(c.watched, uri)
	}
	return on != wasOn
}

// startListening keeps one subscriptions/listen open on a modern server that announces changes.
// A new one begins only after the old one has ended, since some servers end them all together.
func (c *Conn) startListening() {
	catalog := c.Catalog()
	filter := wire.ListenFilter{
		Tools:     catalog.Supports("tools", "listChanged"),
		Prompts:   catalog.Supports("prompts", "listChanged"),
		Resources: catalog.Supports("resources", "listChanged"),
	}
	if !followsLists(filter) && !catalog.Supports("resources", "subscribe") {
		return
	}
	c.spawn(func() {
		c.keepOpen(func() reopenPolicy { return c.listen(filter) })
	})
}

func followsLists(filter wire.ListenFilter) bool {
	return filter.Tools || filter.Prompts || filter.Resources
}

// listen runs one subscriptions/listen, for the lists in filter and the resources that are watched now.
// It returns when the server ends the request, or the watched resources change.
func (c *Conn) listen(filter wire.ListenFilter) reopenPolicy {
	ctx, cancel := context.WithCancel(c.lifetime)
	defer cancel()
	c.mu.Lock()
	filter.URIs = slices.Sorted(maps.Keys(c.watched))
	c.restartListen = cancel
	c.mu.Unlock()

	if !followsLists(filter) && len(filter.URIs) == 0 {
		// There is nothing to listen for until a resource is watched.
		<-ctx.Done()
		return reopenAtOnce
	}
	_, err := c.request(ctx, "subscriptions/listen", wire.Object{}.With("notifications", wire.Encode(filter)))
	switch {
	case isMethodNotFound(err):
		return reopenNever
	case ctx.Err() != nil:
		return reopenAtOnce
	default:
		return reopenAfterBackoff
	}
}

// handleCancellation acts on a server's notifications/cancelled. A legacy server names a request of its own.
// A modern one makes none, and names our subscriptions/listen, which it has ended.
func (c *Conn) handleCancellation(id jsontext.Value) {
	if !c.modern() {
		c.cancelQuestion(id)
		return
	}
	c.mu.Lock()
	x := c.pending[parseID(id)]
	c.mu.Unlock()
	if x != nil && x.call == nil {
		c.finish(x.id, outcome{err: Lost.because(errors.New("the server cancelled the request"))})
	}
}

// keepOpen runs a long-lived stream again whenever it ends, for as long as the connection is up.
// The first time there is no delay. A stream that has lasted longer than the longest delay resets the backoff.
func (c *Conn) keepOpen(runStream func() reopenPolicy) {
	for failures := 0; ; failures++ {
		opened := time.Now()
		policy := runStream()
		if policy == reopenNever {
			return
		}
		if policy == reopenAtOnce || time.Since(opened) > maxReopenDelay {
			failures = 0
		}
		if !c.pause(max(reopenBackoff.Delay(failures), c.holdOffLeft())) {
			return
		}
	}
}
