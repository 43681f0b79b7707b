package spec

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Defaults of a server entry.
const (
	DefaultRequestTimeout    = 60 * time.Second
	DefaultConnectionTimeout = 30 * time.Second
	DefaultHookTimeout       = 10 * time.Second
)

// Server is one entry of mcp.servers, whichever source and spelling it came in.
type Server struct {
	Name   string
	Origin Origin
	// Raw is the entry as written, as strict JSON: key order, unknown keys and ${VAR} references are kept.
	Raw jsontext.Value
	// Summary says what the entry launches, safe to print: references unexpanded, literal secrets redacted.
	Summary string

	Enabled  bool
	Launch   Launch
	Settings Settings
	Codex    *Codex

	// Secrets are the values that must not appear in output: those of expanded
	// references and the literal secrets of the entry.
	Secrets []string

	// Problems make the entry invalid. Launch and Settings then hold what could be read, unless LastGood is set.
	Problems []Problem
	Warnings []Problem
	// LastGood says that Launch and Settings are those of an earlier, valid form of this invalid entry.
	LastGood bool
	// Attempted holds, with LastGood, the restrictions that could be read from the invalid entry. They apply too.
	Attempted *Access
}

// Runnable reports whether the server should be running.
func (s *Server) Runnable() bool {
	return s != nil && s.Enabled && (len(s.Problems) == 0 || s.LastGood)
}

// Origin says where an entry is defined, for messages and edits.
type Origin struct {
	Position
	// Path leads from the root of the document to the entry, such as ["mcp", "servers", "docs"].
	Path []string
	// Document is the index of the YAML document within the file.
	Document int
	// Plugin is the id of the plugin that declares the entry, if any.
	Plugin string
	// Fixed says why the entry cannot be edited, as for inline JSON or a plugin's entry. It is empty if it can.
	Fixed string
}

// Launch is the part of an entry that takes a new connection to change. It is compared whole.
// Here and in Settings, a "key" tag gives the entry's key for a field that is named otherwise.
type Launch struct {
	Transport Transport `json:"transport,omitempty"`
	// TryStreamable marks a lone url: it is reported as SSE, but streamable HTTP is tried first.
	TryStreamable bool `json:"tryStreamable,omitzero" key:"transport"`

	Command string           `json:"command,omitempty"`
	Args    []string         `json:"args,omitempty"`
	Env     map[string]Value `json:"env,omitempty"`
	Cwd     string           `json:"cwd,omitempty"`

	URL     string           `json:"url,omitempty"`
	Headers map[string]Value `json:"headers,omitempty"`
	// SkipVerify is sslVerify: false.
	SkipVerify bool   `json:"sslVerify,omitzero"`
	ClientCert string `json:"clientCert,omitempty"`
	ClientKey  string `json:"clientKey,omitempty"`
	// OAuth is set exactly when the entry has auth: "oauth".
	OAuth *OAuth `json:"oauth,omitzero"`

	// ProtocolVersion pins the MCP revision. Empty means negotiated.
	ProtocolVersion string `json:"protocolVersion,omitempty"`
	// PerSession is sharing: "session": each agent gets its own process.
	PerSession bool `json:"sharing,omitzero"`
}

// Transport is how a server is reached. It is empty for an entry that names no way.
type Transport string

// The transports.
const (
	Stdio          Transport = "stdio"
	SSE            Transport = "sse"
	StreamableHTTP Transport = "streamable-http"
	// InProcess is a server that a Go program registered. No file can name it.
	InProcess Transport = "in-process"
)

// ProtocolVersions are the MCP revisions spoken on both sides, newest first.
var ProtocolVersions = []string{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// Settings is the part of an entry that changes with no new connection. It is compared whole.
type Settings struct {
	Access Access

	RequestTimeout    time.Duration `key:"requestTimeoutMs"`
	ConnectionTimeout time.Duration `key:"connectionTimeoutMs"`
	// Recreate is rollout: "recreate": the old process stops before the new one starts.
	Recreate bool `key:"rollout"`
	// Lazy is start: "lazy": the server runs only once it is called.
	Lazy bool `key:"start"`
	// IdleTimeout stops the server after this long without a call. Zero means never.
	IdleTimeout time.Duration `key:"idleTimeoutMs"`
	// MaxConcurrentCalls is zero for no limit.
	MaxConcurrentCalls int
	// SupportsParallelToolCalls is a hint for other clients. Nothing here acts on it.
	SupportsParallelToolCalls bool
}

// Access is what an entry restricts. All names are the server's own.
type Access struct {
	// Filter is nil when the entry has no toolFilter.
	Filter *ToolFilter `key:"toolFilter"`
	// Pins maps a tool to the digest of its accepted definition. Nil means that the entry is not pinned.
	Pins map[string]string
	// Before and After run around each call.
	Before, After *Hook `key:"hooks"`
	// RequireApproval holds globs of the tools whose calls wait for a person.
	RequireApproval []string
}

// ToolFilter chooses tools by glob. An empty Include admits all, and Exclude wins.
type ToolFilter struct {
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
}

// Hook is a command that receives a call as JSON on stdin. It runs with no shell.
type Hook struct {
	Command string
	Args    []string
	Timeout time.Duration
}

// Codex is the codex block, which only exports read.
type Codex struct {
	Agents                   []string `json:"agents,omitempty"`
	DefaultToolsApprovalMode string   `json:"defaultToolsApprovalMode,omitempty"`
}
