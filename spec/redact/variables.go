package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// minUnnamedLength is the length from which the value of a variable or header is hidden unless it looks harmless.
const minUnnamedLength = 12

var (
	// hostList matches host names or mail addresses, each perhaps with a port, between commas.
	hostList = regexp.MustCompile(`^(([\w.+-]+@)?[*.]*([a-z0-9-]+\.)+([a-z]{2,5}|internal)(:\d+)?(,|$))+$`)
	// appPassword matches the four groups of letters in which Google hands out a password.
	appPassword = regexp.MustCompile(`^[a-z]{4}( [a-z]{4}){3}$`)
	// settingPrefix matches the name before a value, as in --require=./a.js or region=eu.
	settingPrefix = regexp.MustCompile(`^([a-z_.]+|-[\w.-]+)=`)
)

// isUnnamedCredential reports whether the value of a variable or header must be hidden whole, whatever its name.
// Credentials usually stand there, so a long value is one unless it is recognizably harmless.
// Of a value with references, the defaults are judged.
func isUnnamedCredential(name, value string) bool {
	if refs := spec.References(value); len(refs) > 0 {
		return slices.ContainsFunc(refs, func(ref spec.Reference) bool {
			return isUnnamedCredential(name, ref.Default)
		})
	}
	if isIdentifierName(name) || isJSONObject(value) {
		return false
	}
	if appPassword.MatchString(value) {
		return !readsAsWords(strings.ReplaceAll(value, " ", ""))
	}
	return len(doubtfulWords(value)) > 0
}

// doubtfulWords returns the words of a value that may be credentials.
func doubtfulWords(value string) []string {
	if isPath(value) {
		return nil
	}
	var doubtful []string
	for word := range strings.FieldsSeq(value) {
		prefix := settingPrefix.FindString(word)
		setting := word[len(prefix):]
		// The padding of base64 does not make a name of what precedes it.
		if strings.Trim(setting, "=") == "" {
			prefix, setting = "", word
		}
		if !isIdentifierName(strings.TrimSuffix(prefix, "=")) && !isHarmless(setting) {
			doubtful = append(doubtful, setting)
		}
	}
	return doubtful
}

// isHarmless reports whether a word may be shown. Addresses count, since their credentials are masked in place.
func isHarmless(word string) bool {
	if len(word) < minUnnamedLength || isLocation(word) || bareAddress.MatchString(word) {
		return true
	}
	if hostList.MatchString(word) {
		return true
	}
	parts := strings.FieldsFunc(word, func(c rune) bool { return strings.ContainsRune(".:|=,;", c) })
	looksGenerated := isRandom(word) || isDense(word) || slices.ContainsFunc(parts, isRandom)
	return !looksGenerated && readsAsWords(word)
}
