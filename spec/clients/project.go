package clients

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// projection is one server on its way to a client's form.
type projection struct {
	Export
	native
	server *spec.Server
	// written is the entry with its references unexpanded.
	written *document.Node
	// unmet is what the entry has and the client cannot express.
	unmet, notes []string
}

func (p *projection) needIf(has bool, feature string) {
	if has && !slices.Contains(p.unmet, feature) {
		p.unmet = append(p.unmet, feature)
	}
}

func (p *projection) noteIf(applies bool, text string) {
	if applies && !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

func (e Export) project(server *spec.Server) (*projection, error) {
	written, err := portable(e.Config, server)
	if err != nil {
		return nil, err
	}
	p := &projection{Export: e, server: server, written: load.Respell(written)}
	if server.Launch.Transport == spec.Stdio {
		p.stdio()
	} else {
		p.remote()
	}
	p.access()
	p.settings()
	p.needIf(server.Origin.Plugin != "", "a plugin's entry")
	p.noteIf(strings.Trim(strings.ToLower(server.Name), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" && e.Client != Gemini,
		"the client may refuse a name with other characters than letters, digits, _ and -")
	return p, nil
}

// text returns a string of the entry as the client must have it, references unexpanded.
func (p *projection) text(key, written string) string {
	p.noteIf(len(redact.InValue(key, written)) > 0, "holds a secret that the config has in plain text; keep the output private")
	return rewrite(written, func(run string) string {
		expands := p.Client == ClaudeCode && strings.Contains(run, "${") || p.Client == Gemini && placeholder().MatchString(run)
		p.needIf(expands, "the literal $ in "+key)
		return run
	}, func(ref spec.Reference) string {
		if p.Client == Codex && ref.Name == "HOME" {
			return os.Getenv("HOME")
		}
		p.needIf(p.Client == Codex, "the variable in "+key)
		p.uses(ref.Name)
		return spell(ref)
	})
}

// path is text for a string in which we expand ~/, as no client does.
func (p *projection) path(key, written string) string {
	if strings.HasPrefix(written, "~/") || written == "~" && key != "args" {
		written = escape(os.Getenv("HOME")) + written[1:]
	}
	return p.text(key, written)
}

// uses points out a variable that only we can see.
func (p *projection) uses(name string) string {
	p.noteIf(p.Config.Env[name] != "" && os.Getenv(name) == "",
		fmt.Sprintf("%s is set in a file that %s does not read; set it where that runs, or use --via-proxy", name, p.Client))
	return name
}

// value returns a member of env or headers as text with references, and its variable if it is no more than one.
func (p *projection) value(section string, member *document.Node, loaded spec.Value) (text, variable string) {
	if loaded.Ref == nil {
		return member.Text, soleVariable(member.Text)
	}
	text = "${" + loaded.Ref.ID + "}"
	p.needIf(loaded.Ref.Source != spec.FromEnv || soleVariable(text) == "", fmt.Sprintf("the %s secret in %s.%s", loaded.Ref.Source, section, member.Key))
	return text, loaded.Ref.ID
}

func (p *projection) stdio() {
	p.Type, p.Command = "stdio", p.path("command", p.written.Get("command").Text)
	for _, arg := range children(p.written.Get("args")) {
		p.Args = append(p.Args, p.path("args", arg.Text))
	}
	p.noteIf(len(redact.InArgs(p.Args)) > 0, "holds a secret that the config has in plain text; keep the output private")
	p.Cwd = p.path("cwd", textOf(cmp.Or(p.written.Get("cwd"), p.written.Get("workingDirectory"))))
	p.needIf(p.Cwd != "" && p.Client == ClaudeCode, "cwd")
	for _, member := range children(p.written.Get("env")) {
		if text, variable := p.value("env", member, p.server.Launch.Env[member.Key]); p.Client == Codex && variable == member.Key {
			p.EnvVars = append(p.EnvVars, p.uses(variable))
		} else {
			set(&p.Env, member.Key, p.text("env."+member.Key, text))
		}
	}
}

func (p *projection) remote() {
	launch := p.server.Launch
	p.Type, p.URL = "http", p.text("url", strings.TrimSpace(p.written.Get("url").Text))
	path, _, _ := strings.Cut(launch.URL, "?")
	if launch.Transport == spec.SSE && (!launch.TryStreamable || strings.HasSuffix(strings.TrimSuffix(path, "/"), "/sse")) {
		p.Type = "sse"
	}
	if launch.TryStreamable && p.Client == Gemini {
		p.Type = "" // Gemini tries both, as we do.
	} else {
		p.noteIf(launch.TryStreamable, "names no transport, and is taken to be "+p.Type+"; set transport if it is not")
	}
	p.needIf(p.Type == "sse" && p.Client == Codex, "the sse transport")
	p.needIf(launch.SkipVerify, "sslVerify")
	p.needIf(launch.ClientCert != "", "clientCert")
	for _, member := range children(p.written.Get("headers")) {
		authorization := strings.EqualFold(member.Key, "Authorization")
		if authorization && launch.OAuth != nil {
			continue
		}
		text, variable := p.value("headers", member, launch.Headers[member.Key])
		switch token, bearer := strings.CutPrefix(text, "Bearer "); {
		case p.Client == Codex && variable != "":
			set(&p.EnvHeaders, member.Key, p.uses(variable))
		case p.Client == Codex && authorization && bearer && soleVariable(token) != "":
			p.BearerVariable = p.uses(soleVariable(token))
		default:
			p.setHeader(member.Key, p.text("headers."+member.Key, text))
		}
	}
}

func hasGlob(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "*") })
}

func (p *projection) access() {
	access := p.server.Settings.Access
	if filter := access.Filter; filter != nil {
		if p.Exclude = filter.Exclude; !slices.Contains(filter.Include, "*") {
			p.Include = filter.Include
		}
		names := slices.Concat(p.Include, p.Exclude)
		p.needIf(p.Client == ClaudeCode && len(names) > 0, "toolFilter")
		p.needIf(p.Client != ClaudeCode && hasGlob(names), "the globs of toolFilter")
	}
	for _, key := range []string{"toolFilter", "requireApproval"} {
		p.needIf(len(spec.References(string(p.written.Get(key).JSON()))) > 0, "the variable in "+key)
	}
	p.needIf(access.Pins != nil, "pins")
	p.needIf(access.Before != nil || access.After != nil, "hooks")
	if p.server.Codex != nil {
		p.ApprovalMode = p.server.Codex.DefaultToolsApprovalMode
	}
	switch approvals := access.RequireApproval; {
	case p.Client == Codex && slices.Contains(approvals, "*"):
		p.ApprovalMode = "prompt"
	case p.Client == Codex && !hasGlob(approvals):
		for _, tool := range approvals {
			set(&p.Tools, tool, codexTool{"prompt"})
		}
	default:
		p.needIf(len(approvals) > 0, "requireApproval")
	}
}

func (p *projection) settings() {
	p.setTimeouts(p.server.Settings)
	p.Parallel = p.server.Settings.SupportsParallelToolCalls
	p.Trust = p.Client == Gemini && textOf(p.written.Get("trust")) == "true"
	p.needIf(p.server.Settings.MaxConcurrentCalls > 0, "maxConcurrentCalls")
	p.needIf(p.server.Launch.ProtocolVersion != "", "protocolVersion")
	p.noteIf(p.Client != Codex && p.StartupSeconds != 0, "the connection timeout is left out, since the client has none for one server")
}
