package spec

import "strings"

// variableNameCharacters are the characters of a variable's name, which may not start with a digit.
const variableNameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

// Reference is a ${NAME} or ${NAME:-default} within a string of the config.
type Reference struct {
	// Start and End are the byte offsets of the reference in the string.
	Start, End int
	Name       string
	Default    string
	// HasDefault tells an empty default, as in ${NAME:-}, from none.
	HasDefault bool
	// Escaped marks $${NAME}, which stands for the text ${NAME}.
	Escaped bool
}

// References finds the references in text. Only names in upper case count, so that
// the ${name} of a shell snippet stays text. ${env:NAME} means the same as ${NAME}.
func References(text string) []Reference {
	var found []Reference
	offset := 0
	for {
		index := strings.Index(text[offset:], "${")
		if index < 0 {
			return found
		}
		start := offset + index
		offset = start + len("${")

		name, rest := cutVariableName(strings.TrimPrefix(text[offset:], "env:"))
		rest, hasDefault := strings.CutPrefix(rest, ":-")
		nameEndsProperly := hasDefault || strings.HasPrefix(rest, "}")
		if name == "" || !nameEndsProperly {
			continue
		}
		defaultValue, rest, closed := strings.Cut(rest, "}")
		if !closed {
			return found
		}

		escaped := index > 0 && text[start-1] == '$'
		if escaped {
			start--
		}
		offset = len(text) - len(rest)
		found = append(found, Reference{
			Start:      start,
			End:        offset,
			Name:       name,
			Default:    defaultValue,
			HasDefault: hasDefault,
			Escaped:    escaped,
		})
	}
}

// cutVariableName splits text after the variable name that starts it. The name is empty if there is none.
func cutVariableName(text string) (name, rest string) {
	if text == "" || ('0' <= text[0] && text[0] <= '9') {
		return "", text
	}
	rest = strings.TrimLeft(text, variableNameCharacters)
	return text[:len(text)-len(rest)], rest
}
