package upstream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxListItems bounds the items of one list. Its size is also bounded, by wire.MaxMessage.
	MaxListItems = 50_000
	// MaxListPages bounds the pages of one list.
	MaxListPages = 2_000
)

const (
	// noTTL is the time to live of a list whose server gives none.
	noTTL time.Duration = 1<<63 - 1
	// maxTTL bounds the time to live that a server can give.
	maxTTL = 24 * time.Hour
)

// page is one reply to a list request.
type page struct {
	items []jsontext.Value
	size  int
	ttl   time.Duration
	// cursor leads to the next page if hasCursor is set. It may be empty even then.
	cursor    string
	hasCursor bool
}

// List reads every page of one list. With an error it also returns the items that came before the error.
func (c *Conn) List(ctx context.Context, listing Listing) ([]jsontext.Value, error) {
	items, _, err := c.readList(ctx, listing)
	return items, err
}

// readList is List, and also returns the shortest time to live of the pages.
//
// An empty cursor is as good as any other. But many servers use it to mean the end, and if it is sent back they
// refuse it or start over. The list ends there if they do.
func (c *Conn) readList(ctx context.Context, listing Listing) (items []jsontext.Value, ttl time.Duration, err error) {
	var (
		totalBytes       int
		params           = wire.Object{}
		seenCursors      = map[string]bool{}
		afterEmptyCursor bool
	)
	ttl = noTTL
	for number := 1; ; number++ {
		next, err := c.readPage(ctx, listing, params)
		if afterEmptyCursor && !continuesList(items, next, err) {
			return items, ttl, nil
		}
		if err != nil {
			return items, ttl, c.target.scrub(fmt.Errorf("page %d: %w", number, err))
		}
		items = append(items, next.items...)
		totalBytes += next.size
		ttl = min(ttl, next.ttl)

		repeated := seenCursors[next.cursor]
		full := number == MaxListPages || totalBytes > wire.MaxMessage
		switch {
		case len(items) > MaxListItems:
			return items[:MaxListItems], ttl, fmt.Errorf("it has more than %d items", MaxListItems)
		case !next.hasCursor, next.cursor == "" && (repeated || full):
			return items, ttl, nil
		case repeated:
			return items, ttl, fmt.Errorf("page %d repeats an earlier cursor", number)
		case full:
			return items, ttl, fmt.Errorf("it has more than %d pages or %d MiB", MaxListPages, wire.MaxMessage>>20)
		}
		seenCursors[next.cursor] = true
		afterEmptyCursor = next.cursor == ""
		params = wire.Object{}.With("cursor", wire.Quote(next.cursor))
	}
}

func (c *Conn) readPage(ctx context.Context, listing Listing, params wire.Object) (page, error) {
	reply, err := c.request(ctx, listing.Method, params)
	if err != nil {
		return page{}, err
	}
	defer reply.Release()
	// The items are copied, since they outlive the reply.
	array := reply.Fields.Get(listing.Key).Clone()
	items, err := wire.ParseArray(array)
	if err != nil && string(array) != "null" {
		return page{}, fmt.Errorf("it has no %q array", listing.Key)
	}
	return page{
		items:     items,
		size:      len(reply.Result),
		ttl:       parseTTL(reply.Fields.Get("ttlMs")),
		cursor:    reply.Fields.Text("nextCursor"),
		hasCursor: reply.Fields.Get("nextCursor").Kind() == '"',
	}, nil
}

func parseTTL(value jsontext.Value) time.Duration {
	ms, err := strconv.ParseFloat(string(value), 64)
	if err != nil {
		return noTTL
	}
	ms = min(max(ms, 0), float64(maxTTL.Milliseconds()))
	return time.Duration(ms * float64(time.Millisecond))
}

// continuesList reports whether the outcome of asking with an empty cursor belongs to the list of earlier items.
// A failure does if it may have hidden a real page.
func continuesList(earlier []jsontext.Value, next page, err error) bool {
	if err != nil {
		return isThrottled(err) || FateOf(err) == Lost || FateOf(err) == Unsent
	}
	if len(next.items) == 0 {
		return true
	}
	first := itemKey(next.items[0])
	return !slices.ContainsFunc(earlier, func(item jsontext.Value) bool { return itemKey(item) == first })
}

// itemKey returns what tells an item from the others of its list.
func itemKey(item jsontext.Value) string {
	fields, _ := wire.ParseObject(item)
	return cmp.Or(fields.Text("uri"), fields.Text("uriTemplate"), fields.Text("name"))
}
