package clients

import (
	"fmt"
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
