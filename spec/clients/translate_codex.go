package clients

import (
	"cmp"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// translateCodexSettings reads the keys that only Codex has, and that load.Respell does not translate.
func (c *candidate) translateCodexSettings() {
	if c.entry.Get("url") != nil {
		put(c.entry, stringNode(string(spec.StreamableHTTP)), "transport")
	}
	legacyTimeout := take(c.entry, "startup_timeout_ms")
	if c.entry.Get("startup_timeout_sec") == nil {
		put(c.entry, legacyTimeout, "connectionTimeoutMs")
	}
	if token := take(c.entry, "bearer_token"); token != nil {
		put(c.entry, stringNode(bearerPrefix+token.Text), "http_headers", "Authorization")
	}
	c.translateCodexApprovalMode()
	c.translateCodexTools()
}

func (c *candidate) translateCodexApprovalMode() {
	mode := take(c.entry, "default_tools_approval_mode")
	if mode == nil {
		return
	}
	switch mode.Text {
	case "auto", "approve":
		put(c.entry, mode, "codex", "defaultToolsApprovalMode")
	case codexPrompt:
		put(c.entry, mode, "codex", "defaultToolsApprovalMode")
		c.notef("default_tools_approval_mode is kept for exports to Codex; " +
			`to have calls wait here too, set requireApproval to ["*"]`)
	default:
		c.notef("default_tools_approval_mode %q is left out; to have calls wait for a person, set requireApproval",
			mode.Text)
	}
}

// translateCodexTools reads Codex's settings for single tools. Only the approval prompt has a counterpart.
func (c *candidate) translateCodexTools() {
	if !c.entry.Get("tools").Is(document.Object) {
		return
	}
	tools := take(c.entry, "tools")
	for _, tool := range tools.Children {
		for _, setting := range tool.Children {
			if setting.Key == "approval_mode" && setting.Text == codexPrompt {
				addToList(c.entry, tool.Key, "requireApproval")
			} else {
				c.noteUnsupported("tools." + tool.Key + "." + setting.Key)
			}
		}
	}
}

// translateCodexVariables reads the keys through which Codex names variables, since it expands none in text.
func (c *candidate) translateCodexVariables() {
	variables := take(c.entry, "env_vars")
	for _, variable := range children(variables) {
		// An item is either a name or a table that has one.
		name := cmp.Or(variable.Text, textOf(variable.Get("name")))
		if c.entry.Get("env", name) == nil {
			put(c.entry, stringNode(c.referenceFor(name)), "env", name)
		}
	}
	headers := take(c.entry, "env_http_headers")
	for _, header := range children(headers) {
		put(c.entry, stringNode(c.referenceFor(header.Text)), "headers", header.Key)
	}
	if name := take(c.entry, "bearer_token_env_var"); name != nil {
		put(c.entry, stringNode(bearerPrefix+c.referenceFor(name.Text)), "headers", "Authorization")
	}
}
