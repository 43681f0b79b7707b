package clients

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// Manifests writes each server, disabled ones too, as an MCPServer document that loads to the same server from any folder.
func Manifests(cfg *spec.Config) (out Exported, err error) {
	if err := checkEntries(cfg, false); err != nil {
		return out, err
	}
	for _, name := range cfg.Names() {
		server := cfg.Servers[name]
		if server.Origin.Plugin != "" {
			out.note(name, "left out, since it belongs to the plugin "+server.Origin.Plugin+"; keep --plugin-dir")
			continue
		}
		entry, err := portable(cfg, server)
		if err != nil {
			return out, err
		}
		if holdsSecret(entry.JSON()) {
			out.note(name, "holds a secret that the config has in plain text; write ${VAR} in its place before you commit this")
		}
		text, err := yaml.JSONToYAML(escapeForYAML(fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":%s},"spec":%s}`,
			load.APIVersion, load.ManifestKind, document.Quote(escape(name)), load.Respell(entry).JSON())))
		if err == nil {
			// The library leaves a key of << unquoted, and YAML then reads it as a merge.
			_, err = document.Parse("manifest.yaml", string(text))
		}
		if err != nil {
			return out, fmt.Errorf("server %q cannot be written as YAML: %w", name, err)
		}
		out.Content = append(append(out.Content, "---\n"...), text...)
	}
	return out, nil
}

// escapeForYAML escapes what JSON allows in a string and YAML refuses, or reads as a line break.
func escapeForYAML(text string) (out []byte) {
	for _, r := range text {
		if !unicode.IsPrint(r) && r <= 0xFFFF {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = append(out, string(r)...)
		}
	}
	return out
}

// portable returns an entry as written, except for what would read otherwise in another file: relative paths, and numbers that stand for text.
func portable(cfg *spec.Config, server *spec.Server) (*document.Node, error) {
	entry, err := document.ParseJSON5("", string(server.Raw))
	if err != nil {
		return nil, err
	}
	anchor := func(n *document.Node) {
		expanded := rewrite(textOf(n), func(run string) string { return run }, func(ref spec.Reference) string {
			// An unset variable is taken to hold an absolute path.
			return cmp.Or(os.Getenv(ref.Name), cfg.Env[ref.Name], ref.Default, "/")
		})
		if expanded != "" && !filepath.IsAbs(expanded) && !strings.HasPrefix(expanded+"/", "~/") {
			folder, _ := filepath.Abs(filepath.Dir(server.Origin.File)) // Only inline JSON is relative, to a folder that was found.
			n.Text = filepath.Join(escape(folder), n.Text)
		}
	}
	for _, key := range []string{"cwd", "workingDirectory", "clientCert", "clientKey", "client_cert", "client_key"} {
		anchor(entry.Get(key))
	}
	for _, hook := range children(entry.Get("hooks")) {
		if strings.Contains(textOf(hook.Get("command")), "/") {
			anchor(hook.Get("command"))
		}
	}
	settle(entry, anchor)
	return entry, nil
}

// settle anchors the paths of secret references at and below n, and makes strings of arguments, variables and headers.
func settle(n *document.Node, anchor func(*document.Node)) {
	source := spec.SecretSource(textOf(n.Get("source")))
	if n.Key != "env" && (source == spec.FromFile || source == spec.FromExec && strings.Contains(textOf(n.Get("id")), "/")) {
		anchor(n.Get("id"))
	}
	holdsText := n.Key == "args" || n.Key == "env" || n.Key == "headers" || n.Key == "http_headers"
	for _, child := range n.Children {
		if holdsText && (child.Kind == document.Number || child.Kind == document.Bool) {
			child.Kind = document.String
		}
		settle(child, anchor)
	}
}
