package upstream

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxListItems bounds one list, as do wire.MaxMessage bytes.
	MaxListItems = 50_000
	// MaxListPages bounds its pages.
	MaxListPages = 2_000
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
