// Package clients translates between our server entries and the config files of
// other MCP clients. What one side cannot express is reported, and a restriction is never lost.
//
// Import reads the files of other clients into our config. Export and Manifests write our servers in other forms.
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

// Client is a program that keeps a list of MCP servers. The zero value is an unknown client.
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
	return []string{
		string(ClaudeDesktop),
		string(ClaudeCode),
		string(Cursor),
		string(VSCode),
		string(Gemini),
		string(Codex),
	}
}

// File is a client's config file.
type File struct {
	Path string
	// Client may be empty. It is then worked out from the file's path and content.
	Client Client
}

// Find takes the name of a client or a path. For a client it returns the user-level files that exist.
// It never searches for a project's file, because an imported entry runs a program.
func Find(source string) ([]File, error) {
	switch name := strings.ToLower(source); {
	case name == bothClaudes:
		return findUserFiles(name, ClaudeCode, ClaudeDesktop)
	case slices.Contains(Names(), name):
		return findUserFiles(name, Client(name))
	default:
		return findPath(source)
	}
}

func findUserFiles(name string, clients ...Client) ([]File, error) {
	var found []File
	var tried []string
	for _, client := range clients {
		for _, path := range client.userFiles() {
			tried = append(tried, path)
			if exists(path) {
				found = append(found, File{Path: path, Client: client})
			}
		}
	}
	if found == nil {
		return nil, fmt.Errorf("%s has no config at %s; to import a project's file or any other, give its path",
			name, strings.Join(tried, " or "))
	}
	return found, nil
}

func findPath(source string) ([]File, error) {
	if exists(source) {
		path, err := filepath.Abs(source)
		return []File{{Path: path}}, err
	}
	if nearest := spec.Nearest(source, Names()); nearest != "" {
		return nil, fmt.Errorf("%q is neither a client nor a file; did you mean %s?", source, nearest)
	}
	return nil, fmt.Errorf("%q is neither a client nor a file; give a path, or one of %s",
		source, strings.Join(Names(), ", "))
}

// exists is false only for a path that is known to be missing, so that reading it reports any other error.
func exists(path string) bool {
	_, err := os.Stat(path)
	return !os.IsNotExist(err)
}

// folderFromEnv returns the folder that an environment variable names, or else fallback within the home folder.
func folderFromEnv(variable, fallback string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(os.Getenv("HOME"), fallback))
}

// userFiles returns the paths at which the client keeps the user's servers. The main file comes first.
func (c Client) userFiles() []string {
	// This fails only when HOME is unset, and then no file is found anyway.
	configDir, _ := os.UserConfigDir()
	switch c {
	case ClaudeDesktop:
		return []string{filepath.Join(configDir, "Claude", "claude_desktop_config.json")}
	case ClaudeCode:
		return []string{filepath.Join(folderFromEnv("CLAUDE_CONFIG_DIR", ""), ".claude.json")}
	case Cursor:
		return []string{filepath.Join(os.Getenv("HOME"), ".cursor", "mcp.json")}
	case VSCode:
		return []string{
			filepath.Join(configDir, "Code", "User", "mcp.json"),
			filepath.Join(configDir, "Code", "User", "settings.json"),
		}
	case Gemini:
		return []string{filepath.Join(folderFromEnv("GEMINI_CLI_HOME", ""), ".gemini", "settings.json")}
	case Codex:
		return []string{filepath.Join(folderFromEnv("CODEX_HOME", ".codex"), "config.toml")}
	}
	return nil
}

// clientOfPath recognizes a client by the name of a file or of its folder.
func clientOfPath(path string) Client {
	name := strings.ToLower(filepath.Base(path))
	folder := filepath.Base(filepath.Dir(path))
	switch {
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

// clientOfContent recognizes a client by a key that no other client uses.
func clientOfContent(root *document.Node) Client {
	switch {
	case root.Get("mcp_servers") != nil:
		return Codex
	case root.Get("servers") != nil:
		return VSCode
	case firstMember(root.Get("mcp"), "allowed", "excluded") != nil:
		return Gemini
	case slices.ContainsFunc(children(root.Get("mcpServers")), hasGeminiKey):
		return Gemini
	}
	return ""
}

func hasGeminiKey(entry *document.Node) bool {
	return firstMember(entry, "httpUrl", "trust", "includeTools", "excludeTools") != nil
}

// projectFolderOf returns the folder in which a client starts the servers of a project's file.
// It is empty for any other file.
func projectFolderOf(path string) string {
	folder := filepath.Dir(path)
	if strings.EqualFold(filepath.Base(path), ".mcp.json") {
		return folder
	}
	parent := filepath.Dir(folder)
	inClientFolder := slices.Contains([]string{".cursor", ".vscode", ".gemini", ".codex"}, filepath.Base(folder))
	isUserLevel := parent == filepath.Clean(os.Getenv("HOME"))
	if inClientFolder && !isUserLevel {
		return parent
	}
	return ""
}
