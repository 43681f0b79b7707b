package load

import (
	"cmp"
	"math"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

var entryKeys = []string{
	"command", "args", "env", "cwd", "url", "transport", "headers", "enabled", "workingDirectory",
	"requestTimeoutMs", "connectionTimeoutMs", "timeout", "connectTimeout", "supportsParallelToolCalls",
	"sslVerify", "clientCert", "clientKey", "auth", "oauth", "toolFilter", "codex",
	"rollout", "start", "idleTimeoutMs", "sharing", "maxConcurrentCalls", "protocolVersion", "pins", "hooks", "requireApproval",
}

// EntryKeys returns the keys of an entry in our own spelling.
func EntryKeys() []string { return slices.Clone(entryKeys) }

// readServer validates one entry, and reads as much of it as it can.
func readServer(def definition, env map[string]string) *spec.Server {
	r := reader{root: def.node, prefix: serverPath(def.name), env: env, pluginRoot: def.pluginRoot}
	server := &spec.Server{Name: def.name, Origin: def.origin, Enabled: true}
	if strings.TrimSpace(def.name) == "" || strings.ContainsFunc(def.name, unicode.IsControl) {
		r.fail(def.node, "the name is blank or holds a control character", "rename the server")
	}
	var entry *document.Node
	if r.expect(def.node, document.Object, `write an entry such as {command: "npx", args: ["name"]}`) {
		entry = r.respell(def.node)
		r.unknownKeys(entry)
	}
	server.Enabled = r.boolean(entry.Get("enabled"), true)
	server.Launch = r.launch(entry)
	server.Settings = r.settings(entry)
	server.Codex = r.codex(entry.Get("codex"))
	server.Summary = summary(entry, server.Launch.Transport)
	server.Raw = def.node.JSON()

	slices.Sort(r.secrets)
	server.Secrets = slices.Compact(r.secrets)
	for _, problem := range r.problems {
		if problem.Kind == spec.UnsetVariable && !server.Enabled {
			r.warnings = append(r.warnings, problem)
		} else {
			server.Problems = append(server.Problems, problem)
		}
	}
	// A file in another client's format is right to use that client's spellings.
	server.Warnings = slices.DeleteFunc(r.warnings, func(p spec.Problem) bool { return def.foreign && p.Kind == spec.ForeignSpelling })
	return server
}

// unknownKeys lets a key of no meaning here pass, unless it may be a restriction that went wrong.
func (r *reader) unknownKeys(entry *document.Node) {
	for _, member := range entry.Children {
		if slices.Contains(entryKeys, member.Key) {
			continue
		}
		switch foreign := ForeignKeys(); member.Key {
		case "tools", "name", "title", "description", "comment", "note", "notes", "autoApprove", "alwaysAllow", "trust":
		case "include", "exclude", "allow", "deny", "filter", "toolFilters":
			r.fail(member, "this key filters nothing", `write toolFilter: {include: ["name"], exclude: ["name"]}`)
		default:
			if !slices.Contains(foreign, member.Key) && !r.misspelt(member, append(EntryKeys(), foreign...)) && strings.IndexAny(member.Key, "_$/#") != 0 {
				r.warn(member, "unknown key, which has no effect here", "remove it, unless another program reads it")
			}
		}
	}
}

func (r *reader) launch(entry *document.Node) spec.Launch {
	stdio, remote := r.stdio(entry), r.remote(entry)
	named := entry.Get("transport")
	transport := spec.Transport(r.choice(named, string(spec.Stdio), string(spec.SSE), string(spec.StreamableHTTP)))
	var launch spec.Launch
	switch {
	case entry.Get("command") != nil:
		launch = stdio
		if url := entry.Get("url"); url != nil {
			r.warn(url, "the url is ignored, because the entry has a command", "remove one of them")
		}
	case transport == spec.Stdio:
		r.fail(named, "the stdio transport needs a command", "add command, or choose sse or streamable-http")
	case entry.Get("url") != nil:
		launch = remote
		launch.Transport, launch.TryStreamable = cmp.Or(transport, spec.SSE), transport == ""
	case entry != nil:
		r.add(&r.problems, r.root, spec.NoTransport, "the entry has neither a command nor a url", "add one of them")
	}
	launch.ProtocolVersion = r.choice(entry.Get("protocolVersion"), spec.ProtocolVersions...)
	launch.PerSession = r.choice(entry.Get("sharing"), "shared", "session") == "session"
	return launch
}

func workingDirectory(entry *document.Node) *document.Node {
	return cmp.Or(entry.Get("cwd"), entry.Get("workingDirectory"))
}

func (r *reader) stdio(entry *document.Node) spec.Launch {
	launch := spec.Launch{
		Transport: spec.Stdio,
		Command:   expandHome(r.filled(entry.Get("command")), os.Getenv("HOME")),
		Args:      r.arguments(entry.Get("args")),
		Env:       r.values(entry.Get("env"), refuseVariable),
		Cwd:       r.pluginRoot,
	}
	if cwd := workingDirectory(entry); !cwd.Absent() {
		launch.Cwd = cmp.Or(r.resolve(cwd, r.text(cwd)), launch.Cwd)
	}
	r.secrets = append(r.secrets, redact.InArgs([]string{launch.Command})...)
	return launch
}

func (r *reader) remote(entry *document.Node) spec.Launch {
	launch := spec.Launch{
		URL:        r.httpURL(entry.Get("url")),
		Headers:    r.values(entry.Get("headers"), refuseHeader),
		SkipVerify: !r.boolean(entry.Get("sslVerify"), true),
		ClientCert: r.path(entry.Get("clientCert")),
		ClientKey:  r.path(entry.Get("clientKey")),
	}
	r.secrets = append(r.secrets, redact.InValue("url", launch.URL)...)
	if block := entry.Get("oauth"); r.choice(entry.Get("auth"), "oauth") != "" {
		launch.OAuth = r.oauth(block)
	} else if block != nil {
		r.oauth(block)
	}
	return launch
}

func (r *reader) settings(entry *document.Node) spec.Settings {
	timeout := func(milliseconds, seconds string, otherwise time.Duration) time.Duration {
		return r.duration(entry.Get(milliseconds), time.Millisecond, r.duration(entry.Get(seconds), time.Second, otherwise))
	}
	return spec.Settings{
		Access:                    r.access(entry),
		RequestTimeout:            timeout("requestTimeoutMs", "timeout", spec.DefaultRequestTimeout),
		ConnectionTimeout:         timeout("connectionTimeoutMs", "connectTimeout", spec.DefaultConnectionTimeout),
		Recreate:                  r.choice(entry.Get("rollout"), "overlap", "recreate") == "recreate",
		Lazy:                      r.choice(entry.Get("start"), "eager", "lazy") == "lazy",
		IdleTimeout:               r.idleTime(entry.Get("idleTimeoutMs"), 0),
		MaxConcurrentCalls:        r.integer(entry.Get("maxConcurrentCalls"), 1, math.MaxInt32, 0),
		SupportsParallelToolCalls: r.boolean(entry.Get("supportsParallelToolCalls"), false),
	}
}

func (r *reader) access(entry *document.Node) spec.Access {
	access := spec.Access{RequireApproval: r.restriction(entry.Get("requireApproval"))}
	if filter := entry.Get("toolFilter"); r.closed(filter, "include", "exclude") {
		include := filter.Get("include")
		access.Filter = &spec.ToolFilter{Include: r.restriction(include), Exclude: r.restriction(filter.Get("exclude"))}
		if include.Is(document.Array) && len(include.Children) == 0 {
			r.fail(include, "the list is empty, which could mean all tools or none", "name some tools, remove the key, or set enabled to false")
		}
	}
	if pins := entry.Get("pins"); r.object(pins) {
		access.Pins = make(map[string]string, len(pins.Children))
		for _, pin := range pins.Children {
			access.Pins[pin.Key] = r.filled(pin)
		}
	}
	if hooks := entry.Get("hooks"); r.closed(hooks, "before", "after") {
		access.Before, access.After = r.hook(hooks.Get("before")), r.hook(hooks.Get("after"))
	}
	return access
}

// restriction reads a list of globs. A lone string is a fault, but its meaning is plain enough to apply meanwhile.
func (r *reader) restriction(n *document.Node) []string {
	globs := r.names(n)
	if n.Is(document.String) {
		return strings.FieldsFunc(n.Text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	}
	return globs
}

func (r *reader) hook(n *document.Node) *spec.Hook {
	if !r.closed(n, "command", "args", "timeoutMs") {
		return nil
	}
	return &spec.Hook{
		Command: r.program(n, "command"),
		Args:    r.arguments(n.Get("args")),
		Timeout: r.duration(n.Get("timeoutMs"), time.Millisecond, spec.DefaultHookTimeout),
	}
}

func (r *reader) codex(n *document.Node) *spec.Codex {
	if !r.closed(n, "agents", "defaultToolsApprovalMode") {
		return nil
	}
	agents := n.Get("agents")
	codex := &spec.Codex{Agents: r.names(agents), DefaultToolsApprovalMode: r.choice(n.Get("defaultToolsApprovalMode"), "auto", "prompt", "approve")}
	if agents.Is(document.Array) && (len(agents.Children) == 0 || slices.ContainsFunc(codex.Agents, invalidAgentID)) {
		r.fail(agents, "expected at least one agent id, each of up to 64 letters, digits, _ and -", "name the agents, or remove the key to mean all of them")
	}
	return codex
}

func invalidAgentID(id string) bool {
	const longest = 64
	return len(id) > longest || id[0] == '_' || id[0] == '-' || strings.Trim(strings.ToLower(id), "abcdefghijklmnopqrstuvwxyz0123456789_-") != ""
}

// summary says what an entry launches, as written and without its secrets.
func summary(entry *document.Node, transport spec.Transport) string {
	if transport == "" {
		return ""
	}
	if transport != spec.Stdio {
		return string(transport) + " " + redact.URL(entry.Get("url").Text)
	}
	words := []string{entry.Get("command").Text}
	if args := entry.Get("args"); args.Is(document.Array) {
		for _, arg := range args.Children {
			words = append(words, arg.Text)
		}
	}
	line := strings.Join(redact.Args(words), " ")
	if cwd := workingDirectory(entry); cwd != nil && cwd.Text != "" {
		line += " (cwd=" + cwd.Text + ")"
	}
	return line
}
