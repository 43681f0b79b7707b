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
	// MaxListItems, MaxListPages and wire.MaxMessage bytes bound one list.
	MaxListItems = 50_000
	MaxListPages = 2_000
	// optionalWait bounds the wait for what a server can serve tools without.
	optionalWait = 2 * time.Second
	// refreshGap spaces the lists of a server that announces changes all the time.
	refreshGap = 50 * time.Millisecond
)

// Catalog is what a server offers, in its own bytes. It is immutable.
type Catalog struct {
	ProtocolVersion string         `json:"protocolVersion"`
	Info            jsontext.Value `json:"info,omitzero"`
	Instructions    string         `json:"instructions,omitempty"`
	Capabilities    jsontext.Value `json:"capabilities"`
	// Lists holds the items of each Listing that the server has, by its Method.
	Lists map[string][]jsontext.Value `json:"lists"`
	// Gaps says, by method, why a list is incomplete or old.
	Gaps map[string]string `json:"gaps"`
}

// Listing is one of the lists that a server can have.
type Listing struct {
	// Method lists it, Key is the member of the result that holds it, and Capability announces it.
	Method, Key, Capability string
}

// The listings.
var (
	Tools     = Listing{"tools/list", "tools", "tools"}
	Prompts   = Listing{"prompts/list", "prompts", "prompts"}
	Resources = Listing{"resources/list", "resources", "resources"}
	Templates = Listing{"resources/templates/list", "resourceTemplates", "resources"}
)

// lists is a set of listings, as bits in the order of allListings.
type lists uint8

const (
	toolList lists = 1 << iota
	promptList
	resourceList
	templateList
	everyList = toolList | promptList | resourceList | templateList
)

var allListings = [...]Listing{Tools, Prompts, Resources, Templates}

// Items returns one list.
func (c *Catalog) Items(listing Listing) []jsontext.Value { return c.Lists[listing.Method] }

// Offers reports whether the server declares a capability.
func (c *Catalog) Offers(capability string) bool {
	capabilities, _ := wire.ParseObject(c.Capabilities)
	return capabilities.Has(capability)
}

// Supports reports whether the server sets a flag of a capability, such as resources.subscribe.
func (c *Catalog) Supports(capability, flag string) bool {
	capabilities, _ := wire.ParseObject(c.Capabilities)
	return capabilities.Object(capability).True(flag)
}

// List pages through one list. With an error it returns the items that came before it.
func (c *Conn) List(ctx context.Context, listing Listing) ([]jsontext.Value, error) {
	var (
		items  []jsontext.Value
		params = wire.Object{}
		size   int
		seen   = map[string]bool{}
	)
	for page := 1; ; page++ {
		reply, err := c.request(ctx, listing.Method, params)
		if err != nil {
			return items, c.target.scrub(fmt.Errorf("page %d: %w", page, err))
		}
		found, err := wire.ParseArray(reply.Fields.Get(listing.Key).Clone())
		if err != nil && string(reply.Fields.Get(listing.Key)) != "null" {
			return items, fmt.Errorf("page %d has no %q array", page, listing.Key)
		}
		items, size = append(items, found...), size+len(reply.Result)
		cursor := reply.Fields.Text("nextCursor")
		reply.Release()
		switch {
		case len(items) > MaxListItems:
			return items[:MaxListItems], fmt.Errorf("it has more than %d items", MaxListItems)
		case cursor == "":
			return items, nil
		case seen[cursor]:
			return items, fmt.Errorf("page %d repeats an earlier cursor", page)
		case page == MaxListPages || size > wire.MaxMessage:
			return items, fmt.Errorf("it has more than %d pages or %d MiB", MaxListPages, wire.MaxMessage>>20)
		}
		seen[cursor], params = true, wire.Object{}.With("cursor", wire.Quote(cursor))
	}
}

// Refresh lists everything again, in the background.
func (c *Conn) Refresh() { c.refresh(everyList) }

// listFirst fills the catalog. Only a server that declares tools and lists none of them fails.
func (c *Conn) listFirst(ctx context.Context) error {
	catalog, err := c.relist(ctx, everyList)
	if err != nil && len(catalog.Items(Tools)) == 0 {
		return fmt.Errorf("%s: %w", Tools.Method, err)
	}
	if err := c.Err(); err != nil {
		return err
	}
	c.catalog.Store(catalog)
	c.mu.Lock()
	c.listing = false
	c.mu.Unlock()
	c.refresh(0)
	return nil
}

// refresh lists again what has changed. Requests that come while it does are merged into one more pass.
func (c *Conn) refresh(changed lists) {
	c.mu.Lock()
	c.stale |= changed
	start := !c.listing && c.stale != 0
	c.listing = c.listing || start
	c.mu.Unlock()
	if start {
		c.spawn(func() {
			for c.refreshOnce() && c.pause(refreshGap) {
			}
		})
	}
}

func (c *Conn) refreshOnce() bool {
	c.mu.Lock()
	which := c.stale
	c.stale, c.listing = 0, which != 0
	c.mu.Unlock()
	if which == 0 {
		return false
	}
	ctx, cancel := context.WithTimeoutCause(c.life, c.options.Timeout, fmt.Errorf("no answer within %s", c.options.Timeout))
	defer cancel()
	if catalog, _ := c.relist(ctx, which); c.Err() == nil && !reflect.DeepEqual(catalog, c.Catalog()) {
		c.catalog.Store(catalog)
		c.options.Changed()
	}
	return true
}

// relist returns the catalog with some lists read anew, and the error of the tool list. A list that breaks
// off keeps whichever is longer, its old items or its new ones, and is noted in Gaps.
func (c *Conn) relist(ctx context.Context, which lists) (*Catalog, error) {
	old := c.Catalog()
	optional, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var (
		items [len(allListings)][]jsontext.Value
		errs  [len(allListings)]error
		rest  sync.WaitGroup
	)
	read := func(ctx context.Context, i int) { items[i], errs[i] = c.List(ctx, allListings[i]) }
	for i, listing := range allListings {
		// Some servers list tools without declaring them.
		if declared := old.Offers(listing.Capability); which&(1<<i) != 0 && declared != (listing == Tools) {
			rest.Go(func() { read(optional, i) })
		}
	}
	if which&toolList != 0 && old.Offers(Tools.Capability) {
		read(ctx, 0)
	}
	if old.Lists == nil {
		defer time.AfterFunc(optionalWait, func() { giveUp(errors.New("no answer yet")) }).Stop()
	}
	rest.Wait()

	catalog := *old
	catalog.Lists, catalog.Gaps = map[string][]jsontext.Value{}, map[string]string{}
	maps.Copy(catalog.Lists, old.Lists)
	maps.Copy(catalog.Gaps, old.Gaps)
	for i, listing := range allListings {
		if which&(1<<i) == 0 {
			continue
		}
		if refused, ok := errors.AsType[*wire.Error](errs[i]); !old.Offers(listing.Capability) || ok && refused.Code == wire.CodeMethodNotFound {
			errs[i] = nil
		}
		if delete(catalog.Gaps, listing.Method); errs[i] != nil {
			catalog.Gaps[listing.Method] = errs[i].Error()
		}
		if errs[i] == nil || len(items[i]) > len(old.Items(listing)) {
			if delete(catalog.Lists, listing.Method); len(items[i]) > 0 {
				catalog.Lists[listing.Method] = items[i]
			}
		}
	}
	return &catalog, errs[0]
}
