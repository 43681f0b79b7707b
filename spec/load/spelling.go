package load

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// foreignKeys are the keys of other clients that an entry may have.
var foreignKeys = []string{
	"type", "httpUrl", "serverUrl", "disabled", "http_headers", "ssl_verify", "client_cert", "client_key",
	"supports_parallel_tool_calls", "connect_timeout", "startup_timeout_sec", "tool_timeout_sec",
	"includeTools", "enabledTools", "enabled_tools", "allowedTools", "excludeTools", "disabledTools", "disabled_tools",
}

// ForeignKeys returns the keys of other clients that an entry may have.
func ForeignKeys() []string { return slices.Clone(foreignKeys) }

// Respell returns an entry with the spellings of other clients turned into ours. Its meaning stays the same.
func Respell(entry *document.Node) *document.Node {
	r := reader{root: entry, cfg: &spec.Config{}}
	return r.respell(entry)
}

// respell returns a copy of the entry in our spelling, with a warning for each change.
// A member that cannot be translated is a fault, and stays as it is.
func (r *reader) respell(entry *document.Node) *document.Node {
	s := newRespeller(r, entry)
	for _, member := range entry.Children {
		s.translate(member)
	}
	return s.result
}

// respeller edits a copy of an object into our spelling.
type respeller struct {
	*reader
	result *document.Node
}

func newRespeller(r *reader, object *document.Node) respeller {
	return respeller{
		reader: r,
		result: shallowCopy(object),
	}
}

// translate rewrites one member of an entry, if it has another client's spelling.
func (s respeller) translate(member *document.Node) {
	switch member.Key {
	case "ssl_verify":
		coerceYAMLBool(member)
		s.rename(member, "sslVerify")
	case "supports_parallel_tool_calls":
		coerceYAMLBool(member)
		s.rename(member, "supportsParallelToolCalls")
	case "client_cert":
		s.rename(member, "clientCert")
	case "client_key":
		s.rename(member, "clientKey")
	case "connect_timeout":
		s.rename(member, "connectTimeout")
	case "http_headers":
		s.rename(member, "headers")
	case "serverUrl":
		s.rename(member, "url")
	case "httpUrl":
		// This key also says that the transport is streamable HTTP.
		if !s.has("url") && !s.has("transport") {
			s.set("transport", nodeAt(member, document.String, string(spec.StreamableHTTP)))
		}
		s.rename(member, "url")
	case "startup_timeout_sec":
		s.translateSeconds(member, "connectionTimeoutMs")
	case "tool_timeout_sec":
		s.translateSeconds(member, "requestTimeoutMs")
	case "type":
		s.translateType(member)
	case "transport":
		s.translateTransport(member)
	case "disabled":
		s.translateDisabled(member)
	case "includeTools", "enabledTools", "enabled_tools", "allowedTools", "tools":
		s.translateToolList(member, "include")
	case "excludeTools", "disabledTools", "disabled_tools":
		s.translateToolList(member, "exclude")
	case "codex":
		s.translateCodex(member)
	}
}

// translateSeconds turns a number of seconds into milliseconds under key.
func (s respeller) translateSeconds(member *document.Node, key string) {
	seconds, ok := s.number(member)
	if !ok {
		return
	}
	// Fifteen digits hide the rounding error of the product, so 1.1 seconds become exactly 1100.
	milliseconds := strconv.FormatFloat(seconds*1000, 'g', 15, 64)
	s.replace(member, key, nodeAt(member, document.Number, milliseconds))
}

// translateType turns type into transport.
func (s respeller) translateType(member *document.Node) {
	if transport := transportNamed(member.Text); transport != "" {
		s.replace(member, "transport", nodeAt(member, document.String, string(transport)))
		return
	}
	// An unknown type is a fault only when nothing else decides the transport.
	if !s.has("command") && !s.has("transport") {
		s.choice(member, "stdio", "http", "sse")
	}
}

// translateTransport rewrites another client's name for a transport.
func (s respeller) translateTransport(member *document.Node) {
	transport := string(transportNamed(member.Text))
	if transport == "" || transport == member.Text {
		return
	}
	s.warnForeign(member, strconv.Quote(transport))
	s.set("transport", nodeAt(member, document.String, transport))
}

// transportNamed returns the transport that any client's name for one means, or "" for an unknown name.
func transportNamed(name string) spec.Transport {
	switch normalizeWord(name) {
	case "http", "streamablehttp":
		return spec.StreamableHTTP
	case "local", "stdio":
		return spec.Stdio
	case "sse":
		return spec.SSE
	}
	return ""
}

// translateDisabled turns disabled into enabled. If an entry has both keys, either one can disable it.
func (s respeller) translateDisabled(member *document.Node) {
	if s.boolean(member, false) {
		s.set("enabled", nodeAt(member, document.Bool, "false"))
	}
	if member.Is(document.Bool) {
		s.remove(member, "enabled")
	}
}

// translateToolList moves a list of tools into toolFilter, under filterKey, which is include or exclude.
// Lists to exclude are joined. Two lists to include that differ are a fault.
func (s respeller) translateToolList(member *document.Node, filterKey string) {
	if member.Kind != document.Array {
		s.fail(member, "expected a list, found "+member.Kind.String(),
			fmt.Sprintf(`write toolFilter: {%s: ["name"]}`, filterKey))
		return
	}
	filter := s.result.Get("toolFilter")
	if filter == nil {
		filter = nodeAt(member, document.Object, "")
	}
	existing := filter.Get(filterKey)
	if filter.Kind != document.Object || (existing != nil && existing.Kind != document.Array) {
		// The filter is malformed, which is reported when it is read.
		return
	}

	changesFilter := len(member.Children) > 0
	if filterKey == "include" {
		if existing != nil && !document.Equal(existing, member) {
			s.fail(member, "the entry has two lists of tools to include", "keep only toolFilter.include")
			return
		}
		changesFilter = existing == nil
	}
	if changesFilter {
		updated := newRespeller(s.reader, filter)
		updated.set(filterKey, merge(existing, member))
		s.set("toolFilter", updated.result)
	}
	s.remove(member, "toolFilter."+filterKey)
}

func (s respeller) translateCodex(member *document.Node) {
	mode := member.Get("default_tools_approval_mode")
	if mode == nil {
		return
	}
	codex := newRespeller(s.reader, member)
	codex.rename(mode, "defaultToolsApprovalMode")
	s.set("codex", codex.result)
}

func (s respeller) has(key string) bool { return s.result.Get(key) != nil }

// set adds or overwrites a member.
func (s respeller) set(key string, value *document.Node) {
	if index := s.result.Index(key); index >= 0 {
		s.result.Children[index] = value.WithKey(key)
	} else {
		s.result.Children = append(s.result.Children, value.WithKey(key))
	}
}

// rename moves a foreign member to our key. If the object already has that key, its value wins.
func (s respeller) rename(foreign *document.Node, key string) { s.replace(foreign, key, foreign) }

// replace is like rename, but gives the member a new value too.
func (s respeller) replace(foreign *document.Node, key string, value *document.Node) {
	if !s.has(key) {
		s.set(key, value)
	}
	s.remove(foreign, key)
}

// remove deletes a foreign member, with a warning that names our spelling.
func (s respeller) remove(foreign *document.Node, ourSpelling string) {
	s.warnForeign(foreign, ourSpelling)
	s.result.Children = slices.DeleteFunc(s.result.Children, func(member *document.Node) bool {
		return member == foreign
	})
}

func (s respeller) warnForeign(foreign *document.Node, ourSpelling string) {
	s.warnAs(spec.ForeignSpelling, foreign, "this is another client's spelling of "+ourSpelling,
		"rewrite it with: openclaw doctor --fix")
}

// nodeAt returns a new value with the position of written, so that its faults point at what the user wrote.
func nodeAt(written *document.Node, kind document.Kind, text string) *document.Node {
	return &document.Node{
		Position: written.Position,
		Kind:     kind,
		Text:     text,
	}
}
