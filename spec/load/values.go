package load

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// MaxExpanded is the most bytes to which references may expand one string.
const MaxExpanded = 1 << 20

func (r *reader) variable(name string) string {
	if r.pluginRoot != "" && slices.Contains([]string{"OPENCLAW_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"}, name) {
		return r.pluginRoot
	}
	return cmp.Or(os.Getenv(name), r.env[name])
}

// expand replaces the references in a scalar. In a place that carries credentials,
// every value that is not plainly ordinary counts as a secret. An unset variable stays as written.
func (r *reader) expand(n *document.Node, credentials bool) string {
	if strings.Contains(n.Text, "\x00") {
		r.fail(n, "the value holds a NUL character", "remove it")
	}
	refs := spec.References(n.Text)
	if refs == nil {
		return n.Text
	}
	var out strings.Builder
	offset := 0
	for _, ref := range refs {
		out.WriteString(n.Text[offset:ref.Start])
		out.WriteString(r.substitute(n, ref, credentials))
		if offset = ref.End; out.Len() > MaxExpanded {
			r.fail(n, "the references expand to more than 1 MiB", "pass so large a value in a file")
			return ""
		}
	}
	return out.String() + n.Text[offset:]
}

func (r *reader) substitute(n *document.Node, ref spec.Reference, credentials bool) string {
	written := n.Text[ref.Start:ref.End]
	if ref.Escaped {
		return written[1:]
	}
	value := r.variable(ref.Name)
	switch {
	case value == "" && ref.HasDefault:
		return ref.Default
	case value == "":
		r.add(&r.problems, n, spec.UnsetVariable, "the variable "+ref.Name+" is not set",
			"set it in the environment or the state folder's .env, or write ${"+ref.Name+":-default}")
		return written
	case credentials && !ordinary(ref.Name, value):
		r.secrets = append(r.secrets, value)
	}
	r.secrets = append(r.secrets, redact.InValue(ref.Name, value)...)
	return value
}

// ordinary recognises the variables whose values messages need: the user's own names and folders.
func ordinary(name, value string) bool {
	switch name {
	case "HOME", "PATH", "PWD", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "LANG", "LC_ALL", "TZ", "HOSTNAME", "NODE_ENV", "LOG_LEVEL":
		return true
	}
	last := name[strings.LastIndexByte(name, '_')+1:]
	return filepath.IsAbs(value) && slices.Contains([]string{"HOME", "DIR", "ROOT", "PATH", "FILE", "FOLDER", "WORKSPACE"}, last)
}

// arguments reads a command line.
func (r *reader) arguments(n *document.Node) []string {
	if n.Absent() {
		return nil
	}
	var args []string
	for _, item := range r.items(n) {
		if r.scalar(item) {
			arg := r.expand(item, false)
			if strings.HasPrefix(item.Text, "~/") {
				arg = expandHome(arg, os.Getenv("HOME"))
			}
			args = append(args, arg)
		}
	}
	r.secrets = append(r.secrets, redact.InArgs(args)...)
	return args
}

// value reads a scalar or a secret reference.
func (r *reader) value(n *document.Node) spec.Value {
	if n.Is(document.Object) {
		return spec.Value{Ref: r.secretRef(n)}
	}
	if !r.scalar(n) {
		return spec.Value{}
	}
	text := r.expand(n, true)
	r.secrets = append(r.secrets, redact.InValue(n.Key, text)...)
	return spec.Value{Text: text}
}

func (r *reader) secretRef(n *document.Node) *spec.SecretRef {
	if n.Get("source") == nil {
		r.fail(n, "expected a string or a secret reference", `write "text", or {source: "env", id: "NAME"}`)
		return nil
	}
	r.closed(n, "source", "id", "args", "provider")
	ref := &spec.SecretRef{Source: spec.SecretSource(r.choice(n.Get("source"), string(spec.FromEnv), string(spec.FromFile), string(spec.FromExec), string(spec.FromVault)))}
	if ref.Source == spec.FromExec {
		ref.ID, ref.Args = r.program(n, "id"), r.arguments(n.Get("args"))
	} else if ref.ID = r.required(n, "id"); n.Get("args") != nil {
		r.fail(n.Get("args"), "only an exec reference takes args", "remove them")
	}
	if ref.Source == spec.FromFile && ref.ID != "" {
		ref.ID = r.resolve(n.Get("id"), ref.ID)
	}
	if provider := r.text(n.Get("provider")); provider != "" && provider != "default" && ref.Source != spec.FromEnv {
		r.fail(n.Get("provider"), "the providers of secrets.providers are not read", "remove provider, and give the file's path or the program as id")
	}
	return ref
}

// values reads env or headers. refuse says what is wrong with a name or its value, if anything.
func (r *reader) values(n *document.Node, refuse func(name, text string) string) map[string]spec.Value {
	members := r.members(n)
	if len(members) == 0 {
		return nil
	}
	values := make(map[string]spec.Value, len(members))
	for _, member := range members {
		value := r.value(member)
		if remedy := refuse(member.Key, value.Text); remedy != "" {
			r.fail(member, "this cannot be passed to the server", remedy)
		}
		values[member.Key] = value
	}
	return values
}

func refuseVariable(name, _ string) string {
	if name == "" || strings.ContainsAny(name, "=\x00") {
		return "give the variable a name without ="
	}
	return ""
}

func refuseHeader(name, text string) string {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }) {
		return "name the header with letters, digits and hyphens"
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' || r == '\x7f' }) {
		return "take the line break or control character out of the value"
	}
	return ""
}
