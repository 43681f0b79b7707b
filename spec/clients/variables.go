package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// placeholder matches the ${...} of any client, our escape before one, and the $NAME of Gemini.
var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\$\{[^}]+\}|\$\w+`) })

// translateVariables rewrites the client's variables as our references, and escapes what it would have left alone.
func (c *candidate) translateVariables() {
	own := map[string]bool{}
	for _, variable := range children(c.entry.Get("env")) {
		own[variable.Key] = !placeholder().MatchString(variable.Text)
	}
	for _, key := range []string{"command", "args", "cwd", "envFile", "env", "url", "headers", "oauth"} {
		walk(c.entry.Get(key), key, func(n *document.Node, _ string) {
			switch {
			case !strings.Contains(n.Text, "$"):
			case c.Client == Codex || c.Client == ClaudeDesktop:
				n.Text = c.unexpanded(n.Text, key)
			case key == "args":
				n.Text = c.expanded(n.Text, own)
			default:
				n.Text = c.expanded(n.Text, nil)
			}
		})
	}
}

// unexpanded translates the text of a client that has no variables. A whole value of ${NAME} can only have been meant as one.
func (c *candidate) unexpanded(text, key string) string {
	if name := soleVariable(strings.TrimPrefix(text, "Bearer ")); name != "" && key != "args" {
		c.note("${%s} is read as a variable, though %s does not expand it", name, c.Client)
		return text
	}
	return escape(text)
}

// expanded translates the text of a client that has variables. Those in own are set by the entry for its server to expand.
func (c *candidate) expanded(text string, own map[string]bool) string {
	var out strings.Builder
	offset := 0
	for _, span := range placeholder().FindAllStringIndex(text, -1) {
		out.WriteString(text[offset:span[0]])
		written := text[span[0]:span[1]]
		offset = span[1]
		switch name := strings.Trim(written, "${}"); {
		case strings.HasPrefix(written, "$$"):
			out.WriteString(written)
		case own[name]:
			out.WriteString(escape(written))
		case strings.HasPrefix(written, "${"):
			out.WriteString(c.braced(written))
		case c.Client == Gemini && geminiMeans(text[:span[0]], name):
			out.WriteString(c.reference(name))
		default:
			out.WriteString(written)
		}
	}
	return out.String() + text[offset:]
}

// geminiMeans reports whether $name is a variable. Gemini leaves one that is unset as text, as within a password.
func geminiMeans(before, name string) bool {
	startsWord := before == "" || strings.ContainsAny(before[len(before)-1:], " =:/")
	return !strings.HasSuffix(before, "$") && (os.Getenv(name) != "" || startsWord && soleVariable("${"+name+"}") != "")
}

func (c *candidate) braced(written string) string {
	body := written[len("${") : len(written)-len("}")]
	kind, name, _ := strings.Cut(body, ":")
	switch refs := spec.References(written); {
	case c.folder != "" && (body == "workspaceFolder" || body == "workspaceRoot" || kind == "CLAUDE_PROJECT_DIR"):
		return escape(c.folder)
	case c.folder != "" && body == "workspaceFolderBasename":
		return escape(filepath.Base(c.folder))
	case len(refs) == 1 && refs[0].Start == 0:
		return spell(refs[0])
	case body == "userHome":
		return "${HOME}"
	case body == "pathSeparator", body == "/":
		return "/"
	case kind == "env":
		return c.reference(name)
	case kind == "input":
		return c.input(name)
	case kind == "command", kind == "config", strings.HasPrefix(kind, "workspace"):
		return c.standIn(written, spec.Reference{Name: variableName("MCP", c.name, body)})
	case (c.Client == ClaudeCode || c.Client == Gemini) && os.Getenv(body) != "":
		return c.reference(body)
	}
	c.note("a ${...} that is no upper-case variable is kept as text")
	return written
}

// reference returns the reference to a variable, or to one in upper case if it has another kind of name.
func (c *candidate) reference(name string) string {
	if written := "${" + name + "}"; soleVariable(written) == name {
		return written
	}
	return c.standIn("the variable "+name, spec.Reference{Name: variableName("MCP", name)})
}

// input returns the reference for a value that VS Code asks for. Each server has its own, since ids such as "token" recur.
func (c *candidate) input(id string) string {
	ref := spec.Reference{Name: variableName("MCP", c.name, "INPUT", id)}
	for _, input := range children(cmp.Or(c.root.Get("inputs"), c.root.Get("mcp", "inputs"))) {
		if preset := textOf(input.Get("default")); textOf(input.Get("id")) == id && textOf(input.Get("password")) != "true" && !strings.Contains(preset, "}") {
			ref.Default, ref.HasDefault = preset, preset != ""
		}
	}
	return c.standIn("${input:"+id+"}", ref)
}

func (c *candidate) standIn(theirs string, ref spec.Reference) string {
	c.note("%s becomes ${%s}", theirs, ref.Name)
	return spell(ref)
}
