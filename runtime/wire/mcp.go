package wire

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Modern is the first MCP revision with no handshake and no sessions, and LastLegacy the one before it.
const (
	Modern     = "2026-07-28"
	LastLegacy = "2025-11-25"
)

// IsModern reports whether a revision carries its version and capabilities in each request.
func IsModern(version string) bool { return version >= Modern }

// The _meta keys that belong to the protocol.
const (
	MetaProgressToken  = "progressToken"
	MetaVersion        = "io.modelcontextprotocol/protocolVersion"
	MetaClientInfo     = "io.modelcontextprotocol/clientInfo"
	MetaCapabilities   = "io.modelcontextprotocol/clientCapabilities"
	MetaLogLevel       = "io.modelcontextprotocol/logLevel"
	MetaServerInfo     = "io.modelcontextprotocol/serverInfo"
	MetaSubscriptionID = "io.modelcontextprotocol/subscriptionId"
)

// The headers of streamable HTTP, in canonical form.
const (
	HeaderVersion     = "Mcp-Protocol-Version"
	HeaderSession     = "Mcp-Session-Id"
	HeaderMethod      = "Mcp-Method"
	HeaderName        = "Mcp-Name"
	HeaderParamPrefix = "Mcp-Param-"
)

// ListenFilter is what a subscriptions/listen asks for, or is granted.
type ListenFilter struct {
	Tools     bool     `json:"toolsListChanged,omitzero"`
	Prompts   bool     `json:"promptsListChanged,omitzero"`
	Resources bool     `json:"resourcesListChanged,omitzero"`
	URIs      []string `json:"resourceSubscriptions,omitempty"`
}

// TextContent returns the content of a tool's result that is one block of text.
func TextContent[Text ~string | ~[]byte](text Text) jsontext.Value {
	return Array([]jsontext.Value{Object{}.With("type", Quote("text")).With("text", Quote(text)).JSON()})
}

// NameOf returns what a request puts in the Mcp-Name header, and whether its method has one.
func NameOf(m *Message) (string, bool) {
	switch m.Method {
	case "tools/call", "prompts/get":
		return m.Params.Text("name"), true
	case "resources/read":
		return m.Params.Text("uri"), true
	}
	return "", false
}

const encodedPrefix, encodedSuffix = "=?base64?", "?="

// EncodeHeader returns a value as MCP sends it in a header: as it is where that is safe, else in base64.
func EncodeHeader(value string) string {
	_, looksEncoded := encoded(value)
	if !looksEncoded && value == strings.TrimSpace(value) && !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		return value
	}
	return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(value)) + encodedSuffix
}

// DecodeHeader undoes EncodeHeader.
func DecodeHeader(value string) (string, error) {
	inner, ok := encoded(value)
	if !ok {
		return value, nil
	}
	decoded, err := base64.StdEncoding.DecodeString(inner)
	return string(decoded), err
}

func encoded(value string) (string, bool) {
	inner, ok := strings.CutPrefix(value, encodedPrefix)
	if !ok {
		return "", false
	}
	return strings.CutSuffix(inner, encodedSuffix)
}

// Severity ranks a log level from 1 (debug) to 8 (emergency). Anything else gives 0.
func Severity(level string) int {
	return 1 + slices.Index([]string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}, level)
}

// UnaskedLevel is the least severe level of the logs that reach a legacy agent which has set none.
const UnaskedLevel = "info"

// Wanted reports whether a log notification reaches an agent that asked for minimum. No minimum means no logs.
func Wanted(log *Message, minimum string) bool {
	return minimum != "" && Severity(log.Params.Text("level")) >= Severity(minimum)
}
