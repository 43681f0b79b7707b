package clients

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// translate turns the entry into our form, and notes each difference in meaning.
func (c *candidate) translate() {
	if !c.entry.Is(document.Object) {
		return
	}
	c.entry.Children = slices.DeleteFunc(c.entry.Children, func(member *document.Node) bool {
		return member.Absent() || (member.Key == "env" || member.Key == "headers") && member.Is(document.Object) && len(member.Children) == 0
	})
	if c.entry.Get("httpUrl") != nil && take(c.entry, "url") != nil {
		c.note("url is left out, since httpUrl wins over it")
	}
	c.translateOAuth()
	if c.Client == Codex {
		c.translateCodexSettings()
	}
	c.entry = load.Respell(c.entry)
	c.translateVariables()
	if c.Client == Codex {
		c.translateCodexVariables()
	}
	c.translateTimeout()
	c.translateFilter()
	c.readEnvFile()
	c.translateFolder()
	c.dropUnsupported()
}

// translateOAuth reads the oauth block of any client, Cursor's auth block and Codex's scopes.
func (c *candidate) translateOAuth() {
	if textOf(c.entry.Get("auth")) == "oauth" && c.Client != Codex {
		return
	}
	auth, scopes := take(c.entry, "auth"), take(c.entry, "scopes")
	block := take(c.entry, "oauth")
	if auth.Is(document.Object) {
		block = auth
	} else if auth != nil && auth.Text != "oauth" {
		c.note("auth is left out: only OAuth is supported")
	}
	if block == nil && scopes == nil && textOf(auth) != "oauth" || textOf(take(block, "enabled")) == "false" || textOf(block) == "false" {
		return
	}
	put(c.entry, stringNode("oauth"), "auth")
	if scopes = cmp.Or(take(block, "scopes"), take(block, "scope"), scopes); len(texts(scopes)) > 0 {
		put(c.entry, stringNode(strings.Join(texts(scopes), " ")), "oauth", "scope")
	}
	for _, member := range children(block) {
		switch member.Key {
		case "clientId", "client_id", "CLIENT_ID":
			put(c.entry, member, "oauth", "clientId")
		case "clientSecret", "client_secret", "CLIENT_SECRET":
			put(c.entry, member, "oauth", "clientSecret")
		case "redirectUri", "redirectUrl":
			put(c.entry, member, "oauth", "redirectUrl")
		case "callbackPort":
			put(c.entry, stringNode("http://localhost:"+member.Text+"/callback"), "oauth", "redirectUrl")
		default:
			c.note("oauth.%s is left out: it has no counterpart here", member.Key)
		}
	}
}

func (c *candidate) translateCodexSettings() {
	if c.entry.Get("url") != nil {
		put(c.entry, stringNode(string(spec.StreamableHTTP)), "transport")
	}
	if legacy := take(c.entry, "startup_timeout_ms"); c.entry.Get("startup_timeout_sec") == nil {
		put(c.entry, legacy, "connectionTimeoutMs")
	}
	if token := take(c.entry, "bearer_token"); token != nil {
		put(c.entry, stringNode("Bearer "+token.Text), "http_headers", "Authorization")
	}
	if mode := take(c.entry, "default_tools_approval_mode"); slices.Contains([]string{"auto", "prompt", "approve"}, textOf(mode)) {
		put(c.entry, mode, "codex", "defaultToolsApprovalMode")
		if mode.Text == "prompt" {
			c.note(`default_tools_approval_mode is kept for exports to Codex; to have calls wait here too, set requireApproval to ["*"]`)
		}
	} else if mode != nil {
		c.note("default_tools_approval_mode %q is left out; to have calls wait for a person, set requireApproval", mode.Text)
	}
	if !c.entry.Get("tools").Is(document.Object) {
		return
	}
	for _, tool := range take(c.entry, "tools").Children {
		for _, setting := range tool.Children {
			if setting.Key == "approval_mode" && setting.Text == "prompt" {
				extend(c.entry, tool.Key, "requireApproval")
			} else {
				c.note("tools.%s.%s is left out: it has no counterpart here", tool.Key, setting.Key)
			}
		}
	}
}

// translateCodexVariables reads the keys through which Codex names variables, since it expands none in text.
func (c *candidate) translateCodexVariables() {
	for _, item := range children(take(c.entry, "env_vars")) {
		if name := cmp.Or(item.Text, textOf(item.Get("name"))); c.entry.Get("env", name) == nil {
			put(c.entry, stringNode(c.reference(name)), "env", name)
		}
	}
	for _, header := range children(take(c.entry, "env_http_headers")) {
		put(c.entry, stringNode(c.reference(header.Text)), "headers", header.Key)
	}
	if name := take(c.entry, "bearer_token_env_var"); name != nil {
		put(c.entry, stringNode("Bearer "+c.reference(name.Text)), "headers", "Authorization")
	}
}

// translateTimeout reads timeout, which is milliseconds for Gemini and Claude Code, and seconds for some others and for us.
func (c *candidate) translateTimeout() {
	const leastMilliseconds = 1000
	timeout := c.entry.Get("timeout")
	value, err := strconv.ParseFloat(textOf(timeout), 64)
	if err != nil || c.entry.Get("requestTimeoutMs") != nil {
		return
	}
	take(c.entry, "timeout")
	if value < leastMilliseconds && c.Client != Gemini {
		c.note("timeout %s is read as seconds", timeout.Text)
		value *= 1000
	} else if c.Client != Gemini && c.Client != ClaudeCode {
		c.note("timeout %s is read as milliseconds", timeout.Text)
	}
	put(c.entry, &document.Node{Kind: document.Number, Text: strconv.FormatFloat(value, 'f', -1, 64)}, "requestTimeoutMs")
}

func (c *candidate) translateFilter() {
	filter := c.entry.Get("toolFilter")
	include := filter.Get("include")
	if include.Is(document.Array) && len(include.Children) == 0 {
		if take(filter, "include"); len(filter.Children) == 0 {
			take(c.entry, "toolFilter")
		}
		c.disable("its list of tools to include is empty")
	}
	if c.Client == Gemini {
		// Gemini takes name(arguments) for the name.
		for _, tool := range children(include) {
			tool.Text, _, _ = strings.Cut(tool.Text, "(")
		}
	}
}

// translateFolder keeps relative paths meaning what they did, since our config stands in another folder.
func (c *candidate) translateFolder() {
	anchorPaths(c.entry, cmp.Or(c.folder, filepath.Dir(c.Path)), nil)
	command := c.entry.Get("command")
	if command == nil || textOf(cmp.Or(c.entry.Get("cwd"), c.entry.Get("workingDirectory"))) != "" {
		return
	}
	relative := func(word string) bool { return strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../") }
	if c.folder != "" {
		put(c.entry, stringNode(escape(c.folder)), "cwd")
	} else if relative(command.Text) || slices.ContainsFunc(texts(c.entry.Get("args")), relative) {
		c.note("it has a relative path and no cwd; add cwd to the entry")
	}
}

// dropUnsupported removes the keys of clients that mean nothing here. A server that was confined does not run unconfined.
func (c *candidate) dropUnsupported() {
	if textOf(take(c.entry, "sandboxEnabled")) == "true" {
		c.disable("it ran in a sandbox, and would have none here")
	}
	if place := take(c.entry, "environment_id"); place != nil && place.Text != "local" {
		c.disable("it ran in another environment, and would run on this machine")
	}
	for _, key := range []string{"headersHelper", "http_headers_helper"} {
		if take(c.entry, key) != nil {
			c.note(`%s is left out; give each header as {source: "exec", id: "program"}`, key)
		}
	}
	for _, key := range []string{"autoApprove", "alwaysAllow", "trust", "dev", "sandbox", "gallery", "version", "required", "oauth_resource"} {
		if member := take(c.entry, key); member != nil && member.Text != "false" && (member.Text != "" || len(member.Children) > 0) {
			c.note("%s is left out: it has no counterpart here", key)
		}
	}
}

// tidy drops the keys that validation let pass as unknown, and puts the rest in our order.
func (c *candidate) tidy() {
	keys := append(load.EntryKeys(), "description")
	c.entry.Children = slices.DeleteFunc(c.entry.Children, func(member *document.Node) bool {
		unknown := !slices.Contains(keys, member.Key)
		if unknown {
			c.note("%s is left out: it has no counterpart here", member.Key)
		}
		return unknown
	})
	if c.entry.Get("command") != nil {
		take(c.entry, "transport")
	}
	slices.SortStableFunc(c.entry.Children, func(a, b *document.Node) int { return slices.Index(keys, a.Key) - slices.Index(keys, b.Key) })
}
