package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// optionalWait bounds the wait for anything that a server can serve its tools without.
	optionalWait = 2 * time.Second
	// minRefreshInterval spaces the reads of a list whose server announces changes all the time.
	minRefreshInterval = 50 * time.Millisecond
	// minTTL is the least time for which a list with a time to live is kept.
	minTTL = time.Second
	// pollInterval spaces the reads of a list that is never fresh, or whose last read failed.
	pollInterval = 30 * time.Second
)

// refreshes tracks the lists that are being read into a Conn's catalog.
// Each list is read by a task of its own, so that one which hangs does not hold back the others.
type refreshes struct {
	// mu guards the maps, and orders the changes to the catalog.
	mu sync.Mutex
	// stale has a key for each list that has a task. The value is true if the task must read the list once more.
	// The map is nil until the first lists are read.
	stale map[Listing]bool
	// expiries holds the timers that make lists stale when their time is up.
	expiries map[Listing]*time.Timer
}

// listings returns the lists that the server may have.
// Tools are always among them, since some servers list tools without declaring the capability.
func (c *Catalog) listings() []Listing {
	listings := []Listing{Tools}
	for _, listing := range []Listing{Prompts, Resources, Templates} {
		if c.Offers(listing.Capability) {
			listings = append(listings, listing)
		}
	}
	return listings
}

// firstListing returns a list that the server declares, or else Tools.
func (c *Catalog) firstListing() Listing {
	for _, listing := range c.listings() {
		if c.Offers(listing.Capability) {
			return listing
		}
	}
	return Tools
}

// loadCatalog reads every list for the first time. It fails if the server declares tools and an error keeps it from
// listing any. The other lists are optional: one that is slow is noted in Gaps until it comes.
func (c *Conn) loadCatalog(ctx context.Context) error {
	optional := c.beginFirstReads()
	toolsRequired := c.Catalog().Offers(Tools.Capability)
	if toolsRequired {
		optional = slices.DeleteFunc(optional, func(listing Listing) bool { return listing == Tools })
	}

	finished := make(chan struct{}, len(optional))
	for _, listing := range optional {
		c.spawn(func() {
			c.updateListWithTimeout(listing)
			finished <- struct{}{}
			c.updateWhileStale(listing)
		})
	}
	if toolsRequired {
		err := c.updateList(ctx, Tools)
		if err != nil && len(c.Catalog().Items(Tools)) == 0 {
			return fmt.Errorf("%s: %w", Tools.Method, err)
		}
		c.spawn(func() { c.updateWhileStale(Tools) })
	}

	ctx, cancel := context.WithTimeout(ctx, optionalWait)
	defer cancel()
	for range optional {
		select {
		case <-finished:
		case <-ctx.Done():
		}
	}
	return c.Err()
}

// beginFirstReads returns the lists that the server may have, and marks them as being read.
// Each list that the server declares is a gap in the catalog until then.
func (c *Conn) beginFirstReads() []Listing {
	catalog := *c.Catalog()
	catalog.Lists = map[string][]jsontext.Value{}
	catalog.Gaps = map[string]string{}
	listings := catalog.listings()

	c.refreshes.mu.Lock()
	defer c.refreshes.mu.Unlock()
	c.refreshes.stale = map[Listing]bool{}
	c.refreshes.expiries = map[Listing]*time.Timer{}
	for _, listing := range listings {
		c.refreshes.stale[listing] = false
		if catalog.Offers(listing.Capability) {
			catalog.Gaps[listing.Method] = "no answer yet"
		}
	}
	c.catalog.Store(&catalog)
	return listings
}

// Refresh reads every list again, in the background.
func (c *Conn) Refresh() { c.refresh(Tools, Prompts, Resources, Templates) }

// refresh reads the changed lists again, in the background.
// All the changes that are announced while a list is being read are merged into one more read.
func (c *Conn) refresh(changed ...Listing) {
	r := &c.refreshes
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stale == nil {
		return // The first reads are still to come, and will see the change.
	}
	for _, listing := range changed {
		if listing != Tools && !c.Catalog().Offers(listing.Capability) {
			continue
		}
		_, hasTask := r.stale[listing]
		r.stale[listing] = true
		if !hasTask {
			c.spawn(func() { c.updateWhileStale(listing) })
		}
	}
}

// updateWhileStale is the task of one list. It reads the list until no change was announced during the last read.
func (c *Conn) updateWhileStale(listing Listing) {
	for c.refreshes.takeStale(listing) {
		c.updateListWithTimeout(listing)
		if !c.pause(minRefreshInterval) {
			return
		}
	}
}

// takeStale reports whether a list must be read once more. If not, the list's task must end.
func (r *refreshes) takeStale(listing Listing) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stale[listing] {
		delete(r.stale, listing)
		return false
	}
	r.stale[listing] = false
	return true
}

func (c *Conn) updateListWithTimeout(listing Listing) {
	ctx, cancel := context.WithTimeoutCause(c.lifetime, c.options.Timeout, noAnswerError(c.options.Timeout))
	defer cancel()
	_ = c.updateList(ctx, listing) // A failure is recorded in the catalog's Gaps.
}

// updateList reads one list into the catalog, and reports a change to Options.Changed.
func (c *Conn) updateList(ctx context.Context, listing Listing) error {
	items, ttl, err := c.readList(ctx, listing)
	if c.Err() != nil {
		return err
	}
	c.refreshes.mu.Lock()
	defer c.refreshes.mu.Unlock()
	old := c.Catalog()
	// A list that the server does not declare or does not implement is no failure.
	if !old.Offers(listing.Capability) || isMethodNotFound(err) {
		err = nil
	}
	c.scheduleExpiry(listing, c.keepFor(listing, ttl, err))
	updated := old.withList(listing, items, err)
	if reflect.DeepEqual(updated, old) {
		return err
	}
	if listing == Tools {
		c.recordTaskTools(updated.Items(Tools))
	}
	c.catalog.Store(updated)
	if c.established.Load() {
		c.options.Changed()
	}
	return err
}

// keepFor returns how long a list that was just read is kept, given its time to live and the error of the read.
func (c *Conn) keepFor(listing Listing, ttl time.Duration, readErr error) time.Duration {
	switch {
	case isTransient(readErr), readErr != nil && c.established.Load():
		return cmp.Or(RetryAfter(readErr), pollInterval)
	case ttl > 0:
		return max(ttl, minTTL)
	case c.Catalog().Supports(listing.Capability, "listChanged"):
		// Zero is what SDKs send by default, and this server will say when the list changes.
		return noTTL
	default:
		return pollInterval
	}
}

// scheduleExpiry makes a list be read again after a time, which may be noTTL. The caller holds c.refreshes.mu.
func (c *Conn) scheduleExpiry(listing Listing, after time.Duration) {
	if timer := c.refreshes.expiries[listing]; timer != nil {
		timer.Stop()
	}
	if after != noTTL && c.lifetime.Err() == nil {
		c.refreshes.expiries[listing] = time.AfterFunc(max(after, c.holdOffLeft()), func() { c.refresh(listing) })
	}
}

// stopExpiries stops the timers of a closed connection, which would otherwise keep it in memory.
func (r *refreshes) stopExpiries() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, timer := range r.expiries {
		timer.Stop()
	}
}

func isMethodNotFound(err error) bool {
	failure, ok := errors.AsType[*wire.Error](err)
	return ok && failure.Code == wire.CodeMethodNotFound
}

// withList returns a copy of the catalog with one list replaced. If reading the list broke off with readErr,
// that is noted in Gaps, and the copy has whichever is longer: the old items or the new ones.
func (c *Catalog) withList(listing Listing, items []jsontext.Value, readErr error) *Catalog {
	updated := *c
	updated.Lists = maps.Clone(c.Lists)
	updated.Gaps = maps.Clone(c.Gaps)

	if readErr == nil {
		delete(updated.Gaps, listing.Method)
	} else {
		updated.Gaps[listing.Method] = readErr.Error()
		if old := c.Items(listing); len(old) >= len(items) {
			items = old
		}
	}
	if len(items) == 0 {
		delete(updated.Lists, listing.Method)
	} else {
		updated.Lists[listing.Method] = items
	}
	return &updated
}
