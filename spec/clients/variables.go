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

// placeholderPattern matches the ${...} of any client, our escaped $${...}, and the $NAME of Gemini.
var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$?\$\{[^}]+\}|\$\w+`)
})

// translateVariables rewrites the client's variables as our references. It escapes the text that we would expand
// and the client would not.
func (c *candidate) translateVariables() {
	// When args names a variable to which the entry's env gives a literal value, the server expands it itself.
	setByEntry := map[string]bool{}
	for _, variable := range children(c.entry.Get("env")) {
		setByEntry[variable.Key] = !placeholderPattern().MatchString(variable.Text)
	}
	for _, key := range []string{"command", "args", "cwd", "envFile", "env", "url", "headers", "oauth"} {
		walkScalars(c.entry.Get(key), key, func(scalar *document.Node, _ string) {
			if !strings.Contains(scalar.Text, "$") {
				return
			}
			switch {
			case c.isFrom(Codex, ClaudeDesktop):
				scalar.Text = c.translateLiteral(scalar.Text, key)
			case key == "args":
				scalar.Text = c.translatePlaceholders(scalar.Text, setByEntry)
			default:
				scalar.Text = c.translatePlaceholders(scalar.Text, nil)
			}
		})
	}
}

// translateLiteral translates a string of a client that expands no variables. Outside args, a value that is just
// ${NAME} can only have been meant as a variable, so it stays one.
func (c *candidate) translateLiteral(text, key string) string {
	name := soleVariable(strings.TrimPrefix(text, bearerPrefix))
	if name == "" || key == "args" {
		return escapeReferences(text)
	}
	c.notef("${%s} is read as a variable, though %s does not expand it", name, c.source.client)
	return text
}

// translatePlaceholders translates a string of a client that expands variables.
// The variables in leftToServer are escaped, so that they reach the server unexpanded.
func (c *candidate) translatePlaceholders(text string, leftToServer map[string]bool) string {
	var out strings.Builder
	offset := 0
	for _, match := range placeholderPattern().FindAllStringIndex(text, -1) {
		start, end := match[0], match[1]
		out.WriteString(text[offset:start])
		offset = end

		placeholder := text[start:end]
		name := strings.Trim(placeholder, "${}")
		switch {
		case strings.HasPrefix(placeholder, "$$"):
			out.WriteString(placeholder)
		case leftToServer[name]:
			out.WriteString(escapeReferences(placeholder))
		case strings.HasPrefix(placeholder, "${"):
			out.WriteString(c.translateBraced(placeholder))
		case c.isFrom(Gemini) && isGeminiVariable(text[:start], name):
			out.WriteString(c.referenceFor(name))
		default:
			out.WriteString(placeholder)
		}
	}
	out.WriteString(text[offset:])
	return out.String()
}

// isGeminiVariable reports whether $name, after the text before, is meant as a variable. Gemini leaves an unset
// variable as text, so a $ may also be part of a password. One that is unset here must look like a variable.
func isGeminiVariable(before, name string) bool {
	if strings.HasSuffix(before, "$") {
		return false
	}
	if os.Getenv(name) != "" {
		return true
	}
	startsWord := before == "" || strings.ContainsAny(before[len(before)-1:], " =:/")
	return startsWord && soleVariable(referenceTo(name)) != ""
}

// translateBraced translates one placeholder of the form ${body} or ${kind:name}.
func (c *candidate) translateBraced(placeholder string) string {
	body := placeholder[len("${") : len(placeholder)-len("}")]
	kind, name, _ := strings.Cut(body, ":")
	if c.projectFolder != "" {
		switch {
		case body == "workspaceFolder", body == "workspaceRoot", kind == "CLAUDE_PROJECT_DIR":
			return escapeReferences(c.projectFolder)
		case body == "workspaceFolderBasename":
			return escapeReferences(filepath.Base(c.projectFolder))
		}
	}
	if refs := spec.References(placeholder); len(refs) == 1 && refs[0].Start == 0 {
		return formatReference(refs[0]) // It is already one of our references.
	}

	switch {
	case body == "userHome":
		return "${HOME}"
	case body == "pathSeparator", body == "/":
		return "/"
	case kind == "env":
		return c.referenceFor(name)
	case kind == "input":
		return c.referenceForInput(name)
	case kind == "command", kind == "config", strings.HasPrefix(kind, "workspace"):
		return c.substitute(placeholder, spec.Reference{Name: generatedName(c.name, body)})
	case c.isFrom(ClaudeCode, Gemini) && os.Getenv(body) != "":
		return c.referenceFor(body)
	default:
		c.notef("a ${...} that is no upper-case variable is kept as text")
		return placeholder
	}
}

// referenceFor returns a reference to a variable. Our references allow only upper-case names, so any other name
// is replaced with a generated one.
func (c *candidate) referenceFor(name string) string {
	if reference := referenceTo(name); soleVariable(reference) == name {
		return reference
	}
	return c.substitute("the variable "+name, spec.Reference{Name: generatedName(name)})
}

// referenceForInput returns the reference for a value that VS Code prompts for.
// Each server gets its own variable, because ids such as "token" recur.
func (c *candidate) referenceForInput(id string) string {
	ref := spec.Reference{Name: generatedName(c.name, "INPUT", id)}
	inputs := cmp.Or(c.source.root.Get("inputs"), c.source.root.Get("mcp", "inputs"))
	for _, input := range children(inputs) {
		if textOf(input.Get("id")) != id {
			continue
		}
		// A password must stay out of the config, and a } would end the reference early.
		defaultValue := textOf(input.Get("default"))
		if !isTrue(input.Get("password")) && !strings.Contains(defaultValue, "}") {
			ref.Default = defaultValue
			ref.HasDefault = defaultValue != ""
		}
	}
	return c.substitute("${input:"+id+"}", ref)
}

// substitute returns ref as text, and tells the user that it takes the place of original.
func (c *candidate) substitute(original string, ref spec.Reference) string {
	c.notef("%s becomes ${%s}", original, ref.Name)
	return formatReference(ref)
}
