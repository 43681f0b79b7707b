package upstream

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// Catalog is what a server offers, in the bytes that the server sent. It is immutable.
type Catalog struct {
	ProtocolVersion string         `json:"protocolVersion"`
	Info            jsontext.Value `json:"info,omitzero"`
	Instructions    string         `json:"instructions,omitempty"`
	Capabilities    jsontext.Value `json:"capabilities"`
	// Sessions says that a remote server issues session ids, and so may keep state for each client.
	Sessions bool `json:"sessions,omitzero"`
	// Lists holds the items of each Listing that the server has, by its Method.
	Lists map[string][]jsontext.Value `json:"lists"`
	// Gaps says, by method, why a list is incomplete or old.
	Gaps map[string]string `json:"gaps"`
}

// Listing is one of the lists that a server can have.
type Listing struct {
	// Method is the request that returns the list.
	Method string
	// Key is the member of the result that holds the items.
	Key string
	// Capability is what a server declares if it has the list.
	Capability string
}

// The lists that MCP defines.
var (
	Tools     = Listing{Method: "tools/list", Key: "tools", Capability: "tools"}
	Prompts   = Listing{Method: "prompts/list", Key: "prompts", Capability: "prompts"}
	Resources = Listing{Method: "resources/list", Key: "resources", Capability: "resources"}
	Templates = Listing{Method: "resources/templates/list", Key: "resourceTemplates", Capability: "resources"}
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
