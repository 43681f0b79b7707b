// Package control is the client of a running controller's local socket, and the types that cross it.
package control

import (
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// Info describes a controller.
type Info struct {
	PID     int          `json:"pid"`
	Version string       `json:"version"`
	Sources load.Sources `json:"sources"`
	// URL is that of its port.
	URL string `json:"url,omitempty"`
}

// Reloaded is the outcome of a reload.
type Reloaded struct {
	ConfigHash string `json:"configHash"`
	// Changes are those since the previous reload or, failing that, since the start. The watcher may have begun them.
	Changes []reconcile.Change `json:"changes"`
	// Problems are the faults of the sources and of their entries.
	Problems []spec.Problem `json:"problems"`
}

// Tool is one tool of a server, hidden or not.
type Tool struct {
	Server string `json:"server"`
	// Name is the pooled name.
	Name    string `json:"name"`
	OwnName string `json:"ownName"`
	// Hidden says why the default agent is not shown the tool.
	Hidden  string `json:"hidden,omitempty"`
	Utility bool   `json:"utility,omitzero"`
	// Filtered and Unpinned mark tools that toolFilter or pins withhold.
	Filtered bool `json:"filtered,omitzero"`
	Unpinned bool `json:"unpinned,omitzero"`
}

// Invocation is the body of /tools/invoke.
type Invocation struct {
	Tool       string         `json:"tool"`
	Args       jsontext.Value `json:"args,omitzero"`
	SessionKey string         `json:"sessionKey,omitempty"`
	AgentID    string         `json:"agentId,omitempty"`
}

// Explanation says why a tool can or cannot be called.
type Explanation struct {
	Tool string `json:"tool"`
	// Caller has its agent and session key filled in.
	Caller policy.Caller `json:"caller"`
	// Local is the verdict on the socket, and HTTP on the port.
	Local policy.Decision `json:"local"`
	HTTP  policy.Decision `json:"http"`
}

// Attachment is what an agent asks for when it opens an MCP session.
type Attachment struct {
	// Server is empty for the pool.
	Server string
	Agent  string
	Search bool
}

// Query encodes the attachment for the socket.
func (a Attachment) Query() url.Values {
	return url.Values{"server": {a.Server}, "agent": {a.Agent}, "search": {strconv.FormatBool(a.Search)}}
}

// Error is a refusal by the controller, in the shape of every HTTP error.
type Error struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// UpgradeProtocol names MCP as lines, to which a connection to the socket can switch.
const UpgradeProtocol = "mcp-lines"
