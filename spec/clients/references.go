package clients

import (
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// The helpers in this file work on the ${NAME} references in the strings of our own config.

// mapText rebuilds text by passing its references through onReference, and the literal parts before, between and
// after them through onLiteral. An escaped reference belongs to a literal part, and loses its escape.
func mapText(text string, onLiteral func(string) string, onReference func(spec.Reference) string) string {
	var out, literal strings.Builder
	offset := 0
	for _, ref := range spec.References(text) {
		literal.WriteString(text[offset:ref.Start])
		offset = ref.End
		if ref.Escaped {
			literal.WriteString(text[ref.Start+len("$") : ref.End])
			continue
		}
		out.WriteString(onLiteral(literal.String()))
		out.WriteString(onReference(ref))
		literal.Reset()
	}
	literal.WriteString(text[offset:])
	out.WriteString(onLiteral(literal.String()))
	return out.String()
}

// expandReferences replaces each reference in text with the value that lookup gives it.
func expandReferences(text string, lookup func(spec.Reference) string) string {
	unchanged := func(literal string) string { return literal }
	return mapText(text, unchanged, lookup)
}

// escapeReferences returns what our config must say to mean exactly this text, with nothing expanded.
func escapeReferences(text string) string {
	var out strings.Builder
	offset := 0
	for _, ref := range spec.References(text) {
		out.WriteString(text[offset:ref.Start])
		out.WriteString("$")
		offset = ref.Start
	}
	out.WriteString(text[offset:])
	return out.String()
}

func formatReference(ref spec.Reference) string {
	if ref.HasDefault {
		return "${" + ref.Name + ":-" + ref.Default + "}"
	}
	return referenceTo(ref.Name)
}

func referenceTo(name string) string { return "${" + name + "}" }

// soleVariable returns the variable's name if text is exactly one reference with no default, and otherwise "".
func soleVariable(text string) string {
	refs := spec.References(text)
	if len(refs) != 1 {
		return ""
	}
	ref := refs[0]
	coversText := ref.Start == 0 && ref.End == len(text)
	if !coversText || ref.Escaped || ref.HasDefault {
		return ""
	}
	return ref.Name
}

// generatedName makes the name of a new variable from words. For "my-db" and "token" it is MCP_MY_DB_TOKEN.
func generatedName(words ...string) string {
	isSeparator := func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '0' || r > '9') }
	name := strings.ToUpper("MCP_" + strings.Join(words, "_"))
	return strings.Join(strings.FieldsFunc(name, isSeparator), "_")
}
