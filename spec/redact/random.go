package redact

import (
	"slices"
	"strings"
)

// What a generated key has, and a name that a person chose does not.
const (
	// minRandom is its length.
	minRandom = 20
	// minRun is its longest stretch with no separator. That of a UUID is 12.
	minRun = 12
	// minTurns is how often a digit and a letter meet, or a capital follows a small letter. Without digits it needs twice as many.
	minTurns = 5
)

const hexDigits = "0123456789abcdefABCDEF"

// isRandom reports whether a word looks generated: hexadecimal, a UUID or base64, perhaps after a prefix.
func isRandom(word string) bool {
	word = strings.TrimRight(strings.ReplaceAll(word, "%3D", "="), "=")
	if len(word) < minRandom || word[0] == '-' {
		return false
	}
	var run, longest, turns int
	var last byte
	for i := range len(word) {
		class := classOf(word[i])
		switch {
		case class == 0:
			return false
		case class == '-':
			run = -1
		case run > 0 && class != last && (last != 'A' || class != 'a'):
			turns++
		}
		run++
		last, longest = class, max(longest, run)
	}
	if !strings.ContainsAny(word, "0123456789") {
		turns /= 2
	}
	return longest >= minRun && (turns >= minTurns || turns > 0 && strings.Trim(word, hexDigits+"-") == "")
}

// classOf returns the first character of c's class, or zero for one that keys do not have.
func classOf(c byte) byte {
	switch {
	case '0' <= c && c <= '9':
		return '0'
	case 'a' <= c && c <= 'z':
		return 'a'
	case 'A' <= c && c <= 'Z':
		return 'A'
	case c == '-', c == '_', c == '+':
		return '-'
	}
	return 0
}

func isCommit(word string) bool { return len(word) == 40 && strings.Trim(word, hexDigits) == "" }

// namesIdentifier reports whether a flag or parameter says that its value only identifies something.
func namesIdentifier(name string) bool {
	_, last := cutLastWord(name)
	return slices.Contains([]string{"id", "ids", "uuid", "ref", "rev", "commit", "sha", "digest", "name", "tenant", "project", "subscription", "workspace"}, last)
}
