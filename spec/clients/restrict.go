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

// applyRestrictions carries over the restrictions on servers and tools that a client keeps outside its entries.
func (s *sourceFile) applyRestrictions() error {
	switch s.client {
	case Gemini:
		return s.applyGeminiRestrictions()
	case ClaudeCode:
		return s.applyClaudeRestrictions()
	case Cursor, VSCode, ClaudeDesktop:
		if len(s.candidates) > 0 {
			note := "servers and tools that were switched off in the window of " + string(s.client) +
				" are not marked in its file, and are on here; " +
				"to switch them off, use --disable or --exclude of openclaw mcp configure"
			s.notes = append(s.notes, note)
		}
		return nil
	default:
		return nil
	}
}

func (s *sourceFile) applyGeminiRestrictions() error {
	geminiFolder := filepath.Dir(Gemini.userFiles()[0])
	enablement, err := readOptionalObject(filepath.Join(geminiFolder, "mcp-server-enablement.json"))
	if err != nil {
		return err
	}
	// Gemini has two spellings for each of these settings.
	allowedServers := stringsOf(cmp.Or(s.root.Get("mcp", "allowed"), s.root.Get("allowMCPServers")))
	excludedServers := stringsOf(cmp.Or(s.root.Get("mcp", "excluded"), s.root.Get("excludeMCPServers")))
	excludedTools := stringsOf(cmp.Or(s.root.Get("tools", "exclude"), s.root.Get("excludeTools")))

	for _, c := range s.candidates {
		namesServer := func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), c.name) }
		switch {
		case slices.ContainsFunc(excludedServers, namesServer):
			c.disable("mcp.excluded names it")
		case len(allowedServers) > 0 && !slices.ContainsFunc(allowedServers, namesServer):
			c.disable("mcp.allowed does not name it")
		case isFalse(enablement.Get(strings.ToLower(c.name), "enabled")):
			c.disable("it is disabled in Gemini")
		}
		c.excludeGeminiTools(excludedTools)
	}
	if len(excludedTools) > 0 {
		const note = "of Gemini's own list of excluded tools, only the names that start with a server's are " +
			"carried over; to hide others, use --exclude of openclaw mcp configure"
		s.notes = append(s.notes, note)
	}
	return nil
}

// excludeGeminiTools excludes this server's tools among names, which have the form server__tool or mcp_server_tool.
func (c *candidate) excludeGeminiTools(names []string) {
	for _, name := range names {
		for _, prefix := range []string{c.name + "__", "mcp_" + c.name + "_"} {
			if tool, ok := strings.CutPrefix(name, prefix); ok {
				addToList(c.entry, tool, "toolFilter", "exclude")
			}
		}
	}
}

func (s *sourceFile) applyClaudeRestrictions() error {
	allSettings, err := s.readClaudeSettings()
	if err != nil {
		return err
	}
	for _, c := range s.candidates {
		for _, settings := range allSettings {
			c.applyClaudeSettings(settings)
		}
	}
	return nil
}

// readClaudeSettings returns each object of Claude Code's settings that applies to the file's project, or else to
// the working folder. Those that do not exist are nil.
func (s *sourceFile) readClaudeSettings() ([]*document.Node, error) {
	project := s.projectFolder
	userConfig := s.root
	if project == "" {
		// Without a working folder, only the user's settings count.
		project, _ = os.Getwd()
	} else {
		var err error
		userConfig, err = readOptionalObject(ClaudeCode.userFiles()[0])
		if err != nil {
			return nil, err
		}
	}

	allSettings := []*document.Node{userConfig.Get("projects", project)}
	paths := []string{
		filepath.Join(folderFromEnv("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"),
		filepath.Join(project, ".claude", "settings.json"),
		filepath.Join(project, ".claude", "settings.local.json"),
	}
	for _, path := range paths {
		settings, err := readOptionalObject(path)
		if err != nil {
			return nil, err
		}
		allSettings = append(allSettings, settings)
	}
	return allSettings, nil
}

func (c *candidate) applyClaudeSettings(settings *document.Node) {
	listedIn := func(key string) bool { return slices.Contains(stringsOf(settings.Get(key)), c.name) }
	fromProjectFile := c.source.projectFolder != ""
	if listedIn("disabledMcpServers") || (fromProjectFile && listedIn("disabledMcpjsonServers")) {
		c.disable("it is disabled in Claude Code")
	}
	for _, tool := range c.toolsInClaudeRules(settings.Get("permissions", "deny")) {
		if tool == "*" {
			c.disable("Claude Code's permissions deny it")
		} else {
			addToList(c.entry, tool, "toolFilter", "exclude")
		}
	}
	for _, tool := range c.toolsInClaudeRules(settings.Get("permissions", "ask")) {
		addToList(c.entry, tool, "requireApproval")
	}
}

// toolsInClaudeRules returns the tools of this server that a list of permission rules names.
// The rule mcp__server__tool names one tool, and mcp__server names them all, which is returned as "*".
func (c *candidate) toolsInClaudeRules(rules *document.Node) []string {
	var tools []string
	for _, rule := range stringsOf(rules) {
		rest, isMCPRule := strings.CutPrefix(rule, "mcp__")
		if !isMCPRule {
			continue
		}
		if server, tool, _ := strings.Cut(rest, "__"); spec.Match(server, c.name) {
			tools = append(tools, cmp.Or(tool, "*"))
		}
	}
	return tools
}
