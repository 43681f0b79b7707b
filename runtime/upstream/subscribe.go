package upstream

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// A stream that the server keeps ending is reopened after a delay that doubles between these bounds.
const (
	minReopenDelay = 100 * time.Millisecond
	maxReopenDelay = 30 * time.Second
)

// Watch starts or ends the updates of one resource, which arrive at Options.Notify.
func (c *Conn) Watch(ctx context.Context, uri string, on bool) error {
	c.mu.Lock()
	_, was := c.watched[uri]
	if delete(c.watched, uri); on {
		c.watched[uri] = struct{}{}
	}
	relisten := c.relisten
	c.mu.Unlock()
	if was == on {
		return nil
	}
	if c.modern() {
		if relisten != nil {
			relisten()
		}
		return nil
	}
	method := "resources/unsubscribe"
	if on {
		method = "resources/subscribe"
	}
	_, err := c.request(ctx, method, wire.Object{}.With("uri", wire.Quote(uri)))
	if err != nil {
		c.mu.Lock()
		delete(c.watched, uri)
		c.mu.Unlock()
	}
	return c.target.scrub(err)
}

// startListening keeps one subscriptions/listen open on a modern server. A new one
// begins only after the old has ended, since some servers end them all together.
func (c *Conn) startListening() {
	catalog := c.Catalog()
	filter := wire.ListenFilter{
		Tools: catalog.Supports("tools", "listChanged"), Prompts: catalog.Supports("prompts", "listChanged"),
		Resources: catalog.Supports("resources", "listChanged"),
	}
	lists := filter.Tools || filter.Prompts || filter.Resources
	if !lists && !catalog.Supports("resources", "subscribe") {
		return
	}
	c.spawn(func() {
		c.keepOpen(func() (again, atOnce bool) {
			ctx, cancel := context.WithCancel(c.life)
			defer cancel()
			c.mu.Lock()
			filter.URIs, c.relisten = slices.Sorted(maps.Keys(c.watched)), cancel
			c.mu.Unlock()
			if !lists && len(filter.URIs) == 0 {
				<-ctx.Done()
				return true, true
			}
			_, err := c.request(ctx, "subscriptions/listen", wire.Object{}.With("notifications", wire.Encode(filter)))
			_, declined := errors.AsType[*wire.Error](err)
			return !declined, ctx.Err() != nil
		})
	})
}

// keepOpen runs a long-lived stream again whenever it ends, for as long as the connection is up.
func (c *Conn) keepOpen(stream func() (again, atOnce bool)) {
	for delay := time.Duration(0); ; delay = min(max(2*delay, minReopenDelay), maxReopenDelay) {
		opened := time.Now()
		again, atOnce := stream()
		if atOnce || time.Since(opened) > maxReopenDelay {
			delay = 0
		}
		if !again || !c.pause(delay) {
			return
		}
	}
}
