package tools

import (
	"net/http"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// checkHeaders compares a request's headers with its body.
// If they could differ, a proxy in between could be told one thing, and we another.
func (s *session) checkHeaders(header http.Header, version string, m *wire.Message) *wire.Error {
	meta := m.Params.Object("_meta")
	stated := meta.Text(wire.MetaVersion)
	switch {
	case stated != "" && stated != version:
		return headerMismatch(wire.HeaderVersion)
	case version != "" && !slices.Contains(spec.ProtocolVersions, version):
		return unsupportedVersion(version)
	case !wire.IsModern(version) || !m.IsRequest():
		return nil
	case stated == "":
		return errMissingMeta
	case firstValue(header, wire.HeaderMethod) != m.Method:
		return headerMismatch(wire.HeaderMethod)
	}
	name, isNamed := wire.NameOf(m)
	if isNamed && !mirrors(header[wire.HeaderName], name, true) {
		return headerMismatch(wire.HeaderName)
	}
	if m.Method != "tools/call" {
		return nil
	}

	origin := s.newOrigin()
	origin.Client = clientName(meta.Object(wire.MetaClientInfo))
	view, _, err := s.bridge.Pool.View(&origin)
	if err != nil {
		return nil // The call itself will be refused, with the reason.
	}
	for _, mirrored := range view.Headers(s.Scope, name) {
		value, present := mirrored.Value(m.Params)
		if !mirrors(header[mirrored.Name], value, present) {
			return headerMismatch(mirrored.Name)
		}
	}
	return nil
}

// mirrors reports whether the lines of a header hold exactly one value of the body, or are absent as that value is.
func mirrors(lines []string, value string, present bool) bool {
	if !present {
		return len(lines) == 0
	}
	if len(lines) != 1 {
		return false
	}
	isASCII := !strings.ContainsFunc(lines[0], func(r rune) bool { return r > '~' })
	decoded, err := wire.DecodeHeader(lines[0])
	return isASCII && err == nil && decoded == value
}

func headerMismatch(name string) *wire.Error {
	return wire.Errorf(wire.CodeHeaderMismatch, "the %s header is missing, malformed or at odds with the body", name)
}
