package upstream

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// clientName is the name by which servers know us.
	clientName = "openclaw-mcp"
	// AppsExtension is the name of the MCP Apps extension.
	AppsExtension = "io.modelcontextprotocol/ui"
	// AppsSettings is the value that declares support for it.
	AppsSettings = `{"mimeTypes":["text/html;profile=mcp-app"]}`
	// rootsWithheld is the answer to a server that asks for roots which it may not have.
	rootsWithheld = `roots are passed on only to a local agent's own instance, or with sharing: "session"`
)

// withProtocolMeta adds to a request's _meta what a modern request must say about its client.
// call is nil for a request of our own.
func (c *Conn) withProtocolMeta(meta wire.Object, call *Request) wire.Object {
	var agent Agent
	if call != nil {
		agent = call.Agent
	}
	meta = meta.
		With(wire.MetaVersion, wire.Quote(c.protocolVersion())).
		With(wire.MetaClientInfo, c.clientInfo()).
		With(wire.MetaCapabilities, c.advertisedCapabilities(agent.Capabilities))
	if agent.LogLevel != "" {
		meta = meta.With(wire.MetaLogLevel, wire.Quote(agent.LogLevel))
	}
	return meta
}

// clientInfo returns how we introduce ourselves to a server.
func (c *Conn) clientInfo() jsontext.Value {
	return wire.Object{}.
		With("name", wire.Quote(clientName)).
		With("version", wire.Quote(c.options.clientVersion)).
		JSON()
}

// advertisedCapabilities returns what the server is told: those of an agent's capabilities that work through us.
func (c *Conn) advertisedCapabilities(capabilities wire.Object) jsontext.Value {
	var advertised wire.Object
	for _, capability := range capabilities {
		switch string(capability.Name) {
		case "sampling", "elicitation", "experimental":
			advertised = append(advertised, capability)
		case "roots":
			if c.options.PassRoots {
				advertised = append(advertised, capability)
			}
		}
	}
	var extensions wire.Object
	if c.target.apps {
		extensions = extensions.With(AppsExtension, jsontext.Value(AppsSettings))
	}
	if c.offersTasks.Load() {
		extensions = extensions.With(tasksExtension, jsontext.Value("{}"))
	}
	if extensions != nil {
		advertised = advertised.With("extensions", extensions.JSON())
	}
	return advertised.JSON()
}
