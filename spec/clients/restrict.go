package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// restrict carries over the switches and filters that a client keeps outside its entries.
func (s *source) restrict() error {
	switch s.Client {
	case Gemini:
		return s.restrictAsGemini()
	case ClaudeCode:
		return s.restrictAsClaude()
	case Cursor, VSCode, ClaudeDesktop:
		if len(s.entries) > 0 {
			s.notes = append(s.notes, "servers and tools that were switched off in the window of "+string(s.Client)+" are not marked in its file, and are on here; to switch them off, use --disable or --exclude of openclaw mcp configure")
		}
	default:
	}
	return nil
}

// readOptional is readObject for a JSON file that need not exist.
func readOptional(path string) (*document.Node, error) {
	if !exists(path) {
		return nil, nil
	}
	return readObject(path, false)
}

func (s *source) restrictAsGemini() error {
	switches, err := readOptional(filepath.Join(filepath.Dir(Gemini.userFiles()[0]), "mcp-server-enablement.json"))
	if err != nil {
		return err
	}
	allowed := texts(cmp.Or(s.root.Get("mcp", "allowed"), s.root.Get("allowMCPServers")))
	excluded := texts(cmp.Or(s.root.Get("mcp", "excluded"), s.root.Get("excludeMCPServers")))
	tools := texts(cmp.Or(s.root.Get("tools", "exclude"), s.root.Get("excludeTools")))
	for _, c := range s.entries {
		named := func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), c.name) }
		switch {
		case slices.ContainsFunc(excluded, named):
			c.disable("mcp.excluded names it")
		case len(allowed) > 0 && !slices.ContainsFunc(allowed, named):
			c.disable("mcp.allowed does not name it")
		case textOf(switches.Get(strings.ToLower(c.name), "enabled")) == "false":
			c.disable("it is disabled in Gemini")
		}
		for _, tool := range tools {
			for _, prefix := range []string{c.name + "__", "mcp_" + c.name + "_"} {
				if own, ok := strings.CutPrefix(tool, prefix); ok {
					extend(c.entry, own, "toolFilter", "exclude")
				}
			}
		}
	}
	if len(tools) > 0 {
		s.notes = append(s.notes, "of Gemini's own list of excluded tools, only the names that start with a server's are carried over; to hide others, use --exclude of openclaw mcp configure")
	}
	return nil
}

func (s *source) restrictAsClaude() error {
	here, _ := os.Getwd() // With none, only the user's settings count.
	project := cmp.Or(s.project, here)
	user := s.root
	if s.project != "" {
		var err error
		if user, err = readOptional(ClaudeCode.userFiles()[0]); err != nil {
			return err
		}
	}
	settings := []*document.Node{user.Get("projects", project)}
	for _, path := range []string{
		filepath.Join(homeOr("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"),
		filepath.Join(project, ".claude", "settings.json"), filepath.Join(project, ".claude", "settings.local.json"),
	} {
		root, err := readOptional(path)
		if err != nil {
			return err
		}
		settings = append(settings, root)
	}
	for _, c := range s.entries {
		for _, root := range settings {
			c.applyClaudeSettings(root)
		}
	}
	return nil
}

func (c *candidate) applyClaudeSettings(root *document.Node) {
	if slices.Contains(texts(root.Get("disabledMcpServers")), c.name) || c.project != "" && slices.Contains(texts(root.Get("disabledMcpjsonServers")), c.name) {
		c.disable("it is disabled in Claude Code")
	}
	for _, tool := range c.claudeRules(root.Get("permissions", "deny")) {
		if tool == "*" {
			c.disable("Claude Code's permissions deny it")
		} else {
			extend(c.entry, tool, "toolFilter", "exclude")
		}
	}
	for _, tool := range c.claudeRules(root.Get("permissions", "ask")) {
		extend(c.entry, tool, "requireApproval")
	}
}

// claudeRules returns the tools of this server that rules of the form mcp__server or mcp__server__tool name.
func (c *candidate) claudeRules(rules *document.Node) (tools []string) {
	for _, rule := range texts(rules) {
		if rest, ok := strings.CutPrefix(rule, "mcp__"); ok {
			if server, tool, _ := strings.Cut(rest, "__"); spec.Match(server, c.name) {
				tools = append(tools, cmp.Or(tool, "*"))
			}
		}
	}
	return tools
}
