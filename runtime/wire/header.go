package wire

import (
	"encoding/base64"
	"strings"
)

// The headers of streamable HTTP, in canonical form.
const (
	HeaderVersion     = "Mcp-Protocol-Version"
	HeaderSession     = "Mcp-Session-Id"
	HeaderMethod      = "Mcp-Method"
	HeaderName        = "Mcp-Name"
	HeaderParamPrefix = "Mcp-Param-"
)

// These markers surround a header value that is in base64.
const (
	base64Prefix = "=?base64?"
	base64Suffix = "?="
)

// NameOf returns what a request puts in the Mcp-Name header, and whether its method has that header.
func NameOf(m *Message) (string, bool) {
	switch m.Method {
	case "tools/call", "prompts/get":
		return m.Params.Text("name"), true
	case "resources/read":
		return m.Params.Text("uri"), true
	}
	return "", false
}

// EncodeHeader returns a value as MCP sends it in a header: as it is where that is safe, and otherwise in base64.
func EncodeHeader(value string) string {
	_, looksEncoded := cutBase64Markers(value)
	hasPadding := value != strings.TrimSpace(value)
	if looksEncoded || hasPadding || strings.ContainsFunc(value, notPrintableASCII) {
		return base64Prefix + base64.StdEncoding.EncodeToString([]byte(value)) + base64Suffix
	}
	return value
}

// DecodeHeader undoes EncodeHeader.
func DecodeHeader(value string) (string, error) {
	encoded, ok := cutBase64Markers(value)
	if !ok {
		return value, nil
	}
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	return string(decoded), err
}

// cutBase64Markers returns the text between the markers, and whether value has both.
func cutBase64Markers(value string) (string, bool) {
	rest, ok := strings.CutPrefix(value, base64Prefix)
	if !ok {
		return "", false
	}
	return strings.CutSuffix(rest, base64Suffix)
}

func notPrintableASCII(r rune) bool { return r < ' ' || r > '~' }
