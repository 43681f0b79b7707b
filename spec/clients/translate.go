package clients

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// candidate is an entry that is being imported. Its methods change the entry in place, from the client's form
// into ours.
type candidate struct {
	source *sourceFile
	name   string
	entry  *document.Node
	// projectFolder is the folder in which the client starts the server, or empty if that is not known.
	// It is that of the source, except for a server that Claude Code keeps for one project.
	projectFolder string
	// envFileKeys are the keys of env that came from an envFile. Their values are treated as secrets, whatever
	// they look like.
	envFileKeys []string
	// notes tell the user where the imported entry differs in meaning from the original.
	notes []string
	// err says why the entry cannot be imported.
	err error
}

// isFrom reports whether the entry comes from one of the clients.
func (c *candidate) isFrom(clients ...Client) bool { return slices.Contains(clients, c.source.client) }

// baseFolder returns the folder from which the entry's relative paths start.
func (c *candidate) baseFolder() string { return cmp.Or(c.projectFolder, filepath.Dir(c.source.path)) }

func (c *candidate) notef(format string, args ...any) {
	c.notes = appendUnique(c.notes, fmt.Sprintf(format, args...))
}

func (c *candidate) noteUnsupported(key string) {
	c.notef("%s is left out: it has no counterpart here", key)
}

func (c *candidate) disable(reason string) {
	put(c.entry, &document.Node{Kind: document.Bool, Text: "false"}, "enabled")
	c.notef("disabled, because %s", reason)
}

// translate turns the entry into our form, and notes each difference in meaning.
// The order matters: the steps before Respell see the client's keys, and those after it see ours.
func (c *candidate) translate() {
	if !c.entry.Is(document.Object) {
		return
	}
	c.entry.Children = slices.DeleteFunc(c.entry.Children, isUnset)
	if c.entry.Get("httpUrl") != nil && c.entry.Get("url") != nil {
		take(c.entry, "url")
		c.notef("url is left out, since httpUrl wins over it")
	}
	c.translateOAuth()
	if c.isFrom(Codex) {
		c.translateCodexSettings()
	}

	c.entry = load.Respell(c.entry)

	c.translateVariables()
	if c.isFrom(Codex) {
		c.translateCodexVariables()
	}
	c.translateTimeout()
	c.translateToolFilter()
	c.inlineEnvFile()
	c.translatePaths()
	c.dropUnsupported()
}

// isUnset reports whether a member of an entry is null, or is an empty env or headers.
func isUnset(member *document.Node) bool {
	if member.Absent() {
		return true
	}
	isEmptyObject := member.Is(document.Object) && len(member.Children) == 0
	return isEmptyObject && (member.Key == "env" || member.Key == "headers")
}

// translateOAuth reads the oauth block of any client, Cursor's auth block and Codex's scopes.
func (c *candidate) translateOAuth() {
	saysOAuth := textOf(c.entry.Get("auth")) == "oauth"
	if saysOAuth && !c.isFrom(Codex) {
		return // The entry is already in our form.
	}
	auth := take(c.entry, "auth")
	codexScopes := take(c.entry, "scopes")
	block := take(c.entry, "oauth")
	if auth.Is(document.Object) {
		block = auth
	} else if auth != nil && !saysOAuth {
		c.notef("auth is left out: only OAuth is supported")
	}

	enabled := take(block, "enabled")
	usesOAuth := saysOAuth || block != nil || codexScopes != nil
	if !usesOAuth || isFalse(block) || isFalse(enabled) {
		return
	}
	put(c.entry, stringNode("oauth"), "auth")

	// Both keys leave the block, and the first that is present wins.
	scopes := stringsOf(cmp.Or(take(block, "scopes"), take(block, "scope"), codexScopes))
	if len(scopes) > 0 {
		put(c.entry, stringNode(strings.Join(scopes, " ")), "oauth", "scope")
	}
	for _, setting := range children(block) {
		c.translateOAuthSetting(setting)
	}
}

func (c *candidate) translateOAuthSetting(setting *document.Node) {
	switch setting.Key {
	case "clientId", "client_id", "CLIENT_ID":
		put(c.entry, setting, "oauth", "clientId")
	case "clientSecret", "client_secret", "CLIENT_SECRET":
		put(c.entry, setting, "oauth", "clientSecret")
	case "redirectUri", "redirectUrl":
		put(c.entry, setting, "oauth", "redirectUrl")
	case "callbackPort":
		put(c.entry, stringNode("http://localhost:"+setting.Text+"/callback"), "oauth", "redirectUrl")
	default:
		c.noteUnsupported("oauth." + setting.Key)
	}
}

// translateTimeout turns timeout into requestTimeoutMs. Gemini and Claude Code count it in milliseconds, while we
// and some other clients count it in seconds. Except from Gemini, a small value is therefore taken for seconds.
func (c *candidate) translateTimeout() {
	const (
		minPlausibleMilliseconds = 1000
		millisecondsPerSecond    = 1000
	)
	timeout := c.entry.Get("timeout")
	value, err := strconv.ParseFloat(textOf(timeout), 64)
	if err != nil || c.entry.Get("requestTimeoutMs") != nil {
		return
	}
	take(c.entry, "timeout")
	switch {
	case value < minPlausibleMilliseconds && !c.isFrom(Gemini):
		c.notef("timeout %s is read as seconds", timeout.Text)
		value *= millisecondsPerSecond
	case !c.isFrom(Gemini, ClaudeCode):
		c.notef("timeout %s is read as milliseconds", timeout.Text)
	}
	milliseconds := &document.Node{
		Kind: document.Number,
		Text: strconv.FormatFloat(value, 'f', -1, 64),
	}
	put(c.entry, milliseconds, "requestTimeoutMs")
}

func (c *candidate) translateToolFilter() {
	filter := c.entry.Get("toolFilter")
	include := filter.Get("include")
	if include.Is(document.Array) && len(include.Children) == 0 {
		// For the client an empty list admits no tool, but for us it would admit them all.
		take(filter, "include")
		if len(filter.Children) == 0 {
			take(c.entry, "toolFilter")
		}
		c.disable("its list of tools to include is empty")
	}
	if c.isFrom(Gemini) {
		// Gemini accepts name(arguments) in place of a tool's name.
		for _, tool := range children(include) {
			tool.Text, _, _ = strings.Cut(tool.Text, "(")
		}
	}
}

// inlineEnvFile copies the variables of the entry's envFile into its env. Those that env already has stay.
func (c *candidate) inlineEnvFile() {
	written := textOf(take(c.entry, "envFile"))
	if written == "" {
		return
	}
	path := c.resolvePath(written)
	text, err := readText(path)
	if err != nil {
		c.err = fmt.Errorf("its envFile cannot be read: %w", err)
		return
	}
	variables := map[string]string{}
	ignoredLines := load.ParseDotenv(text, variables)
	for _, line := range ignoredLines {
		c.notef("%s:%d is ignored, since it is not NAME=value", path, line)
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if c.entry.Get("env", name) == nil {
			put(c.entry, stringNode(escapeReferences(variables[name])), "env", name)
			c.envFileKeys = append(c.envFileKeys, name)
		}
	}
	c.notef("the variables of %s are copied; later changes to that file have no effect here", path)
}

// resolvePath returns the absolute form of a path in the entry. It expands ~/ and the variables that are set.
func (c *candidate) resolvePath(written string) string {
	path := expandReferences(written, func(ref spec.Reference) string {
		return cmp.Or(os.Getenv(ref.Name), formatReference(ref))
	})
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.baseFolder(), path)
}

// translatePaths keeps the meaning of relative paths, since our config is in another folder than the client's.
func (c *candidate) translatePaths() {
	makePathsAbsolute(c.entry, c.baseFolder(), nil)
	command := c.entry.Get("command")
	if command == nil || cwdOf(c.entry) != "" {
		return
	}
	if c.projectFolder != "" {
		put(c.entry, stringNode(escapeReferences(c.projectFolder)), "cwd")
		return
	}
	args := stringsOf(c.entry.Get("args"))
	if isRelativePath(command.Text) || slices.ContainsFunc(args, isRelativePath) {
		c.notef("it has a relative path and no cwd; add cwd to the entry")
	}
}

func isRelativePath(word string) bool {
	return strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../")
}

// cwdOf returns the working folder of an entry as written, under either of its keys.
func cwdOf(entry *document.Node) string { return textOf(firstMember(entry, "cwd", "workingDirectory")) }

// unsupportedKeys are the keys of other clients that mean nothing here, and can be dropped without harm.
var unsupportedKeys = []string{
	"autoApprove", "alwaysAllow", "trust", "dev", "sandbox", "gallery", "version", "required", "oauth_resource",
}

// dropUnsupported removes the keys of other clients that mean nothing here.
// A server that the client confined is disabled, so that it does not run unconfined.
func (c *candidate) dropUnsupported() {
	sandboxed := take(c.entry, "sandboxEnabled")
	if isTrue(sandboxed) {
		c.disable("it ran in a sandbox, and would have none here")
	}
	if environment := take(c.entry, "environment_id"); environment != nil && environment.Text != "local" {
		c.disable("it ran in another environment, and would run on this machine")
	}
	for _, key := range []string{"headersHelper", "http_headers_helper"} {
		if helper := take(c.entry, key); helper != nil {
			c.notef(`%s is left out; give each header as {source: "exec", id: "program"}`, key)
		}
	}
	for _, key := range unsupportedKeys {
		if member := take(c.entry, key); hasEffect(member) {
			c.noteUnsupported(key)
		}
	}
}

// hasEffect reports whether a setting is present, and is neither false nor empty.
func hasEffect(setting *document.Node) bool {
	isEmpty := textOf(setting) == "" && len(children(setting)) == 0
	return !isEmpty && !isFalse(setting)
}

// normalize drops the unknown keys that validation has let pass, and puts the rest in our order.
func (c *candidate) normalize() {
	keys := append(load.EntryKeys(), "description")
	var known []*document.Node
	for _, member := range c.entry.Children {
		if slices.Contains(keys, member.Key) {
			known = append(known, member)
		} else {
			c.noteUnsupported(member.Key)
		}
	}
	slices.SortStableFunc(known, func(a, b *document.Node) int {
		return slices.Index(keys, a.Key) - slices.Index(keys, b.Key)
	})
	c.entry.Children = known

	// A command implies the transport.
	if c.entry.Get("command") != nil {
		take(c.entry, "transport")
	}
}
