package clients

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// native is an entry as a client reads it: Claude Code and Gemini as JSON, Codex as TOML.
type native struct {
	Type    string            `json:"type,omitempty" toml:"-"`
	Command string            `json:"command,omitempty" toml:"command,omitempty"`
	Args    []string          `json:"args,omitempty" toml:"args,omitempty"`
	Cwd     string            `json:"cwd,omitempty" toml:"cwd,omitempty"`
	Env     map[string]string `json:"env,omitempty" toml:"env,omitempty"`
	URL     string            `json:"url,omitempty" toml:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty" toml:"http_headers,omitempty"`
	Include []string          `json:"includeTools,omitempty" toml:"enabled_tools,omitempty"`
	Exclude []string          `json:"excludeTools,omitempty" toml:"disabled_tools,omitempty"`

	TimeoutMs int64 `json:"timeout,omitzero" toml:"-"`
	Trust     bool  `json:"trust,omitzero" toml:"-"`

	EnvVars        []string             `json:"-" toml:"env_vars,omitempty"`
	EnvHeaders     map[string]string    `json:"-" toml:"env_http_headers,omitempty"`
	BearerVariable string               `json:"-" toml:"bearer_token_env_var,omitempty"`
	StartupSeconds float64              `json:"-" toml:"startup_timeout_sec,omitempty"`
	ToolSeconds    float64              `json:"-" toml:"tool_timeout_sec,omitempty"`
	Parallel       bool                 `json:"-" toml:"supports_parallel_tool_calls,omitempty"`
	ApprovalMode   string               `json:"-" toml:"default_tools_approval_mode,omitempty"`
	Tools          map[string]codexTool `json:"-" toml:"tools,omitempty"`
}

type codexTool struct {
	ApprovalMode string `toml:"approval_mode"`
}

func set[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func (n *native) setHeader(name, value string) { set(&n.Headers, name, value) }

// setTimeouts leaves our defaults out, so that the client's own apply.
func (n *native) setTimeouts(settings spec.Settings) {
	if settings.RequestTimeout != spec.DefaultRequestTimeout {
		n.TimeoutMs, n.ToolSeconds = max(1, settings.RequestTimeout.Milliseconds()), settings.RequestTimeout.Seconds()
	}
	if settings.ConnectionTimeout != spec.DefaultConnectionTimeout {
		n.StartupSeconds = settings.ConnectionTimeout.Seconds()
	}
}

func (e Export) encode(entries map[string]native) ([]byte, error) {
	file := struct {
		Servers map[string]native `json:"mcpServers" toml:"mcp_servers"`
	}{entries}
	if e.Client == Codex {
		content, err := toml.Marshal(file)
		// The client's file may open this table too, and TOML allows that once.
		return []byte(strings.TrimPrefix(string(content), "[mcp_servers]\n")), err
	}
	content, err := json.Marshal(file, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(content, '\n'), err
}

// proxy returns the entry that runs "mcp proxy" for only one server or, with nil, for all.
// It depends on neither the client's PATH nor its working folder.
func (e Export) proxy(only *spec.Server, served ...*spec.Server) native {
	entry := native{Command: e.Program, Args: []string{"mcp", "proxy"}, Env: map[string]string{
		"OPENCLAW_STATE_DIR": e.Sources.StateDir, "OPENCLAW_CONFIG_PATH": e.Sources.Config,
		// With no controller running, the proxy starts the servers itself.
		"PATH": os.Getenv("PATH"),
	}}
	flag := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				entry.Args = append(entry.Args, name, value)
			}
		}
	}
	flag("--mcp-config", e.Sources.MCPConfigs...)
	flag("--manifests", e.Sources.Manifests...)
	flag("--plugin-dir", e.Sources.PluginDirs...)
	flag("--agent", e.Agent)
	if only != nil {
		if strings.HasPrefix(only.Name, "-") {
			entry.Args = append(entry.Args, "--")
		}
		entry.Args = append(entry.Args, only.Name)
		if entry.Parallel = only.Settings.SupportsParallelToolCalls; only.Codex != nil {
			entry.ApprovalMode = only.Codex.DefaultToolsApprovalMode
		}
	}
	longest := spec.Settings{RequestTimeout: spec.DefaultRequestTimeout, ConnectionTimeout: spec.DefaultConnectionTimeout}
	for _, server := range served {
		longest.RequestTimeout = max(longest.RequestTimeout, server.Settings.RequestTimeout)
		longest.ConnectionTimeout = max(longest.ConnectionTimeout, server.Settings.ConnectionTimeout)
	}
	entry.setTimeouts(longest)
	entry.StartupSeconds = longest.ConnectionTimeout.Seconds()
	// Codex and Gemini withhold most of their environment from a server, unless its entry names the variables.
	entry.EnvVars = e.processVariables(served)
	for _, name := range entry.EnvVars {
		if e.Client == Gemini && os.Getenv(name) != "" {
			entry.Env[name] = "${" + name + "}"
		}
	}
	return entry
}

// processVariables returns the variables that servers need and that no file of ours sets.
func (e Export) processVariables(servers []*spec.Server) []string {
	names := map[string]bool{}
	for _, server := range servers {
		for _, ref := range spec.References(string(server.Raw)) {
			names[ref.Name] = names[ref.Name] || !ref.Escaped
		}
		entry, _ := document.ParseJSON5("", string(server.Raw)) // What cannot be parsed has no references.
		eachSecretRef(entry, func(source spec.SecretSource, id *document.Node) {
			names[id.Text] = names[id.Text] || source == spec.FromEnv
		})
	}
	maps.DeleteFunc(names, func(name string, used bool) bool {
		return !used || e.Config.Env[name] != "" || name == "HOME" || name == "PATH"
	})
	return slices.Sorted(maps.Keys(names))
}
