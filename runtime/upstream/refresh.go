package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// optionalWait bounds the wait for what a server can serve tools without.
	optionalWait = 2 * time.Second
	// refreshGap spaces the lists of a server that announces changes all the time.
	refreshGap = 50 * time.Millisecond
)

// readings keeps a Conn's catalog current. Each list is read by a task of its own, so that one which hangs holds back no other.
type readings struct {
	// mu guards stale, and orders the changes to the catalog.
	mu sync.Mutex
	// stale has a key for each list that is being read, with true if it has changed since that began. It is nil before the first.
	stale map[Listing]bool
}

// listings returns what the server may have. Some servers list tools without declaring them.
func (c *Catalog) listings() []Listing {
	listings := []Listing{Tools}
	for _, listing := range []Listing{Prompts, Resources, Templates} {
		if c.Offers(listing.Capability) {
			listings = append(listings, listing)
		}
	}
	return listings
}

// listFirst fills the catalog. Only a server that declares tools and lists none of them fails.
// Any other list that is slow stands in Gaps until it comes.
func (c *Conn) listFirst(ctx context.Context) error {
	catalog := *c.Catalog()
	catalog.Lists, catalog.Gaps = map[string][]jsontext.Value{}, map[string]string{}
	listings, declared := catalog.listings(), catalog.Offers(Tools.Capability)
	c.readings.mu.Lock()
	c.readings.stale = map[Listing]bool{}
	for _, listing := range listings {
		if c.readings.stale[listing] = false; catalog.Offers(listing.Capability) {
			catalog.Gaps[listing.Method] = "no answer yet"
		}
	}
	c.catalog.Store(&catalog)
	c.readings.mu.Unlock()

	if declared {
		listings = listings[1:]
	}
	read := make(chan struct{}, len(listings))
	for _, listing := range listings {
		c.spawn(func() {
			c.relistInTime(listing)
			read <- struct{}{}
			c.keepCurrent(listing)
		})
	}
	if declared {
		if err := c.relist(ctx, Tools); err != nil && len(c.Catalog().Items(Tools)) == 0 {
			return fmt.Errorf("%s: %w", Tools.Method, err)
		}
		c.spawn(func() { c.keepCurrent(Tools) })
	}
	ctx, cancel := context.WithTimeout(ctx, optionalWait)
	defer cancel()
	for range listings {
		select {
		case <-read:
		case <-ctx.Done():
		}
	}
	return c.Err()
}

// Refresh lists everything again, in the background.
func (c *Conn) Refresh() { c.refresh(Tools, Prompts, Resources, Templates) }

// refresh lists again what has changed. Requests that come while it does are merged into one more pass.
func (c *Conn) refresh(changed ...Listing) {
	r := &c.readings
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, listing := range changed {
		if r.stale == nil || listing != Tools && !c.Catalog().Offers(listing.Capability) {
			continue
		}
		_, reading := r.stale[listing]
		if r.stale[listing] = true; !reading {
			c.spawn(func() { c.keepCurrent(listing) })
		}
	}
}

// keepCurrent reads a list for as long as it is stale.
func (c *Conn) keepCurrent(listing Listing) {
	for c.readings.takeStale(listing) {
		if c.relistInTime(listing); !c.pause(refreshGap) {
			return
		}
	}
}

// takeStale reports whether a list needs another pass. If not, its reading is over.
func (r *readings) takeStale(listing Listing) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	stale := r.stale[listing]
	if r.stale[listing] = false; !stale {
		delete(r.stale, listing)
	}
	return stale
}

func (c *Conn) relistInTime(listing Listing) {
	ctx, cancel := context.WithTimeoutCause(c.life, c.options.Timeout, fmt.Errorf("no answer within %s", c.options.Timeout))
	defer cancel()
	_ = c.relist(ctx, listing) // The catalog has it as a gap.
}

// relist reads one list into the catalog. A list that breaks off keeps whichever
// is longer, its old items or its new ones, and is noted in Gaps.
func (c *Conn) relist(ctx context.Context, listing Listing) error {
	items, err := c.List(ctx, listing)
	if c.Err() != nil {
		return err
	}
	c.readings.mu.Lock()
	defer c.readings.mu.Unlock()
	old := c.Catalog()
	if refused, ok := errors.AsType[*wire.Error](err); !old.Offers(listing.Capability) || ok && refused.Code == wire.CodeMethodNotFound {
		err = nil
	}
	catalog := *old
	catalog.Lists, catalog.Gaps = maps.Clone(old.Lists), maps.Clone(old.Gaps)
	if delete(catalog.Gaps, listing.Method); err != nil {
		catalog.Gaps[listing.Method] = err.Error()
	}
	if err == nil || len(items) > len(old.Items(listing)) {
		if delete(catalog.Lists, listing.Method); len(items) > 0 {
			catalog.Lists[listing.Method] = items
		}
	}
	if !reflect.DeepEqual(&catalog, old) {
		if c.catalog.Store(&catalog); c.established.Load() {
			c.options.Changed()
		}
	}
	return err
}
