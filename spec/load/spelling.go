package load

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// Respell returns an entry with the spellings of other clients turned into ours. Its meaning stays the same.
func Respell(entry *document.Node) *document.Node { return (&reader{root: entry}).respell(entry) }

// ForeignKeys returns the keys of other clients that an entry may have.
func ForeignKeys() []string {
	return []string{
		"type", "httpUrl", "serverUrl", "disabled", "http_headers", "ssl_verify", "client_cert", "client_key",
		"supports_parallel_tool_calls", "connect_timeout", "startup_timeout_sec", "tool_timeout_sec",
		"includeTools", "enabledTools", "enabled_tools", "allowedTools", "excludeTools", "disabledTools", "disabled_tools",
	}
}

// speller builds a copy of an object in our spelling.
type speller struct {
	*reader
	out *document.Node
}

// respell returns the entry in our spelling, with a warning for each change. What it cannot translate is a fault, and stays.
func (r *reader) respell(entry *document.Node) *document.Node {
	s := speller{r, entry.WithChildren(slices.Clone(entry.Children))}
	for _, member := range entry.Children {
		s.member(member)
	}
	return s.out
}

func (s speller) member(n *document.Node) {
	switch n.Key {
	case "ssl_verify":
		settleBool(n)
		s.rename(n, "sslVerify", n)
	case "supports_parallel_tool_calls":
		settleBool(n)
		s.rename(n, "supportsParallelToolCalls", n)
	case "client_cert":
		s.rename(n, "clientCert", n)
	case "client_key":
		s.rename(n, "clientKey", n)
	case "connect_timeout":
		s.rename(n, "connectTimeout", n)
	case "http_headers":
		s.rename(n, "headers", n)
	case "serverUrl":
		s.rename(n, "url", n)
	case "httpUrl":
		if s.out.Get("url") == nil && s.out.Get("transport") == nil {
			s.set("transport", scalarAt(n, document.String, string(spec.StreamableHTTP)))
		}
		s.rename(n, "url", n)
	case "startup_timeout_sec":
		s.seconds(n, "connectionTimeoutMs")
	case "tool_timeout_sec":
		s.seconds(n, "requestTimeoutMs")
	case "type", "transport":
		s.transport(n)
	case "disabled":
		s.disabled(n)
	case "includeTools", "enabledTools", "enabled_tools", "allowedTools", "tools":
		s.filter(n, "include")
	case "excludeTools", "disabledTools", "disabled_tools":
		s.filter(n, "exclude")
	case "codex":
		if mode := n.Get("default_tools_approval_mode"); mode != nil {
			codex := speller{s.reader, n.WithChildren(slices.Clone(n.Children))}
			codex.rename(mode, "defaultToolsApprovalMode", mode)
			s.set("codex", codex.out)
		}
	}
}

func scalarAt(place *document.Node, kind document.Kind, text string) *document.Node {
	return &document.Node{Position: place.Position, Kind: kind, Text: text}
}

func (s speller) set(key string, value *document.Node) {
	if index := s.out.Index(key); index >= 0 {
		s.out.Children[index] = value.WithKey(key)
	} else {
		s.out.Children = append(s.out.Children, value.WithKey(key))
	}
}

func (s speller) flag(foreign *document.Node, ours string) {
	s.add(&s.warnings, foreign, spec.ForeignSpelling, "this is another client's spelling of "+ours, "rewrite it with: openclaw doctor --fix")
}

func (s speller) drop(foreign *document.Node, ours string) {
	s.flag(foreign, ours)
	s.out.Children = slices.DeleteFunc(s.out.Children, func(member *document.Node) bool { return member == foreign })
}

// rename gives value under our key, unless the object already has that key, which wins.
func (s speller) rename(foreign *document.Node, key string, value *document.Node) {
	if s.out.Get(key) == nil {
		s.set(key, value)
	}
	s.drop(foreign, key)
}

func (s speller) seconds(n *document.Node, key string) {
	if seconds, ok := s.number(n); ok {
		s.rename(n, key, scalarAt(n, document.Number, strconv.FormatFloat(seconds*1000, 'g', 15, 64)))
	}
}

func (s speller) transport(n *document.Node) {
	transport := fold(n.Text)
	switch transport {
	case "http", "streamablehttp":
		transport = string(spec.StreamableHTTP)
	case "local":
		transport = string(spec.Stdio)
	case string(spec.Stdio), string(spec.SSE):
	default:
		if n.Key == "type" && s.out.Get("command") == nil && s.out.Get("transport") == nil {
			s.choice(n, "stdio", "http", "sse")
		}
		return
	}
	value := scalarAt(n, document.String, transport)
	if n.Key == "type" {
		s.rename(n, "transport", value)
	} else if n.Text != transport {
		s.flag(n, strconv.Quote(transport))
		s.set("transport", value)
	}
}

// disabled lets the restriction win where an entry has both keys.
func (s speller) disabled(n *document.Node) {
	if s.boolean(n, false) {
		s.set("enabled", scalarAt(n, document.Bool, "false"))
	}
	if n.Is(document.Bool) {
		s.drop(n, "enabled")
	}
}

func (s speller) filter(n *document.Node, side string) {
	filter := s.out.Get("toolFilter")
	if filter == nil {
		filter = scalarAt(n, document.Object, "")
	}
	existing := filter.Get(side)
	switch {
	case n.Kind != document.Array:
		s.fail(n, "expected a list, found "+n.Kind.String(), fmt.Sprintf(`write toolFilter: {%s: ["name"]}`, side))
		return
	case filter.Kind != document.Object, existing != nil && existing.Kind != document.Array:
		return
	case side == "include" && existing != nil && !document.Equal(existing, n):
		s.fail(n, "the entry has two lists of tools to include", "keep only toolFilter.include")
		return
	case side == "include" && existing == nil, side == "exclude" && len(n.Children) > 0:
		lists := speller{s.reader, filter.WithChildren(slices.Clone(filter.Children))}
		lists.set(side, merge(existing, n))
		s.set("toolFilter", lists.out)
	}
	s.drop(n, "toolFilter."+side)
}
