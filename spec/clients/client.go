// Package clients translates between our server entries and the config files of
// other MCP clients. What one side cannot express is reported, and a restriction is never lost.
package clients

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// Client is a program that keeps a list of MCP servers. The zero value is an unknown one.
type Client string

// The clients.
const (
	ClaudeDesktop Client = "claude-desktop"
	ClaudeCode    Client = "claude-code"
	Cursor        Client = "cursor"
	VSCode        Client = "vscode"
	Gemini        Client = "gemini"
	Codex         Client = "codex"
)

// bothClaudes names Claude Desktop and Claude Code together.
const bothClaudes = "claude"

// Names returns the names of the clients whose files can be imported.
func Names() []string {
	return []string{string(ClaudeDesktop), string(ClaudeCode), string(Cursor), string(VSCode), string(Gemini), string(Codex)}
}

// File is a client's config file. With no Client, its path and content say whose it is.
type File struct {
	Path   string
	Client Client
}

// Find returns the user's own files of the named client, or else the file at that path.
// A project's file is never looked for, since an entry runs a program.
func Find(source string) ([]File, error) {
	name := strings.ToLower(source)
	if name != bothClaudes && !slices.Contains(Names(), name) {
		return findPath(source)
	}
	named := []Client{Client(name)}
	if name == bothClaudes {
		named = []Client{ClaudeCode, ClaudeDesktop}
	}
	var found []File
	var tried []string
	for _, client := range named {
		for _, path := range client.userFiles() {
			if tried = append(tried, path); exists(path) {
				found = append(found, File{path, client})
			}
		}
	}
	if found == nil {
		return nil, fmt.Errorf("%s has no config at %s; to import a project's file or any other, give its path", name, strings.Join(tried, " or "))
	}
	return found, nil
}

func findPath(source string) ([]File, error) {
	if exists(source) {
		path, err := filepath.Abs(source)
		return []File{{Path: path}}, err
	}
	if near := spec.Nearest(source, Names()); near != "" {
		return nil, fmt.Errorf("%q is neither a client nor a file; did you mean %s?", source, near)
	}
	return nil, fmt.Errorf("%q is neither a client nor a file; give a path, or one of %s", source, strings.Join(Names(), ", "))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !os.IsNotExist(err)
}

// homeOr returns the folder that a variable names, or else one in the home folder.
func homeOr(variable, folder string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(os.Getenv("HOME"), folder))
}

func (c Client) userFiles() []string {
	applications, _ := os.UserConfigDir() // It fails only with no HOME, when no file is found.
	switch c {
	case ClaudeDesktop:
		return []string{filepath.Join(applications, "Claude", "claude_desktop_config.json")}
	case ClaudeCode:
		return []string{filepath.Join(homeOr("CLAUDE_CONFIG_DIR", ""), ".claude.json")}
	case Cursor:
		return []string{filepath.Join(os.Getenv("HOME"), ".cursor", "mcp.json")}
	case VSCode:
		return []string{filepath.Join(applications, "Code", "User", "mcp.json"), filepath.Join(applications, "Code", "User", "settings.json")}
	case Gemini:
		return []string{filepath.Join(homeOr("GEMINI_CLI_HOME", ""), ".gemini", "settings.json")}
	case Codex:
		return []string{filepath.Join(homeOr("CODEX_HOME", ".codex"), "config.toml")}
	}
	return nil
}

// clientOfPath returns the client that keeps a file of this name, or in this folder.
func clientOfPath(path string) Client {
	switch name, folder := strings.ToLower(filepath.Base(path)), filepath.Base(filepath.Dir(path)); {
	case filepath.Ext(name) == ".toml":
		return Codex
	case name == "claude_desktop_config.json":
		return ClaudeDesktop
	case name == ".claude.json", name == ".mcp.json":
		return ClaudeCode
	case folder == ".cursor":
		return Cursor
	case folder == ".vscode":
		return VSCode
	case folder == ".gemini":
		return Gemini
	}
	return ""
}

// clientOfContent returns the client that alone has some key of the file.
func clientOfContent(root *document.Node) Client {
	if root.Get("mcp_servers") != nil {
		return Codex
	}
	if root.Get("servers") != nil {
		return VSCode
	}
	geminis := func(entry *document.Node) bool {
		return cmp.Or(entry.Get("httpUrl"), entry.Get("trust"), entry.Get("includeTools"), entry.Get("excludeTools")) != nil
	}
	if cmp.Or(root.Get("mcp", "allowed"), root.Get("mcp", "excluded")) != nil || slices.ContainsFunc(children(root.Get("mcpServers")), geminis) {
		return Gemini
	}
	return ""
}

// projectOf returns the folder in which a client starts the servers of a project's file. It is empty for any other file.
func projectOf(path string) string {
	folder := filepath.Dir(path)
	if strings.EqualFold(filepath.Base(path), ".mcp.json") {
		return folder
	}
	if slices.Contains([]string{".cursor", ".vscode", ".gemini", ".codex"}, filepath.Base(folder)) && filepath.Dir(folder) != filepath.Clean(os.Getenv("HOME")) {
		return filepath.Dir(folder)
	}
	return ""
}
