package redact

import (
	"slices"
	"strings"
)

// These thresholds tell a generated key from a name that a person chose.
const (
	// minKeyLength is the shortest length of a generated key.
	minKeyLength = 20
	// minRunLength is how many characters in a row a key must have without a separator. A UUID has 12.
	minRunLength = 12
	// minTransitions is how often in a key a digit and a letter must meet, or a capital must follow a small letter.
	// A key without digits needs twice as many.
	minTransitions = 5
)

const hexDigits = "0123456789abcdefABCDEF"

// issuedTokenPrefixes are the prefixes that well-known services give their tokens.
var issuedTokenPrefixes = []string{
	"sk-", "sk_live_", "sk_test_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-",
	"xoxb-", "xoxp-", "AKIA", "AIza", "eyJ",
}

// isIssuedToken reports whether text looks like a token of a well-known service.
func isIssuedToken(text string) bool {
	if len(text) < minKeyLength {
		return false
	}
	return slices.ContainsFunc(issuedTokenPrefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// isUnnamedKey reports whether a value looks generated, and its name, if any, does not mark it as an identifier.
func isUnnamedKey(name, value string) bool { return isRandom(value) && !isIdentifierName(name) }

// isDense reports whether a value is hexadecimal, or changes its class of character as often as a password does.
func isDense(value string) bool {
	const minLength, minRun, maxBytesPerTransition = 16, 8, 4
	if len(value) < minLength {
		return false
	}
	// Slashes divide a relative path into names, but not base64, which has capitals.
	hasCapitals := value != strings.ToLower(value)
	word := strings.Map(func(c rune) rune {
		switch {
		case c == '.', c == ':', c == '/' && !hasCapitals:
			return '-'
		case c > '~', classOf(byte(c)) == classOther:
			return -1
		}
		return c
	}, value)
	longestRun, transitions, _ := measureWord(word)
	if strings.Trim(value, hexDigits) == "" {
		return transitions > 0
	}
	return longestRun >= minRun && transitions >= max(minTransitions, len(value)/maxBytesPerTransition)
}

// isRandom reports whether a word looks generated: hexadecimal, a UUID or base64, perhaps after a prefix.
func isRandom(word string) bool {
	// The padding of base64 does not count, even if it is URL-escaped.
	word = strings.TrimRight(strings.ReplaceAll(word, "%3D", "="), "=")
	if len(word) < minKeyLength || word[0] == '-' {
		return false
	}
	longestRun, transitions, ok := measureWord(word)
	if !ok || longestRun < minRunLength {
		return false
	}
	if !strings.ContainsAny(word, "0123456789") {
		transitions /= 2
	}
	isHexadecimal := strings.Trim(word, hexDigits+"-") == ""
	return transitions >= minTransitions || (isHexadecimal && transitions > 0)
}

// measureWord returns the length of a word's longest run without a separator, and how often the class
// of character changes within runs. ok is false if the word has a character that keys do not have.
func measureWord(word string) (longestRun, transitions int, ok bool) {
	run := 0
	var previous charClass
	for i := range len(word) {
		class := classOf(word[i])
		if class == classOther {
			return 0, 0, false
		}
		if class == classSeparator {
			run = 0
			continue
		}
		// A small letter after a capital is ordinary spelling.
		isCapitalizedWord := previous == classUpper && class == classLower
		if run > 0 && class != previous && !isCapitalizedWord {
			transitions++
		}
		previous = class
		run++
		longestRun = max(longestRun, run)
	}
	return longestRun, transitions, true
}

type charClass uint8

const (
	classOther charClass = iota
	classDigit
	classLower
	classUpper
	classSeparator
)

func classOf(c byte) charClass {
	switch {
	case '0' <= c && c <= '9':
		return classDigit
	case 'a' <= c && c <= 'z':
		return classLower
	case 'A' <= c && c <= 'Z':
		return classUpper
	case c == '-', c == '_', c == '+':
		return classSeparator
	}
	return classOther
}

func isCommitHash(word string) bool {
	const sha1Length = 40
	return len(word) == sha1Length && strings.Trim(word, hexDigits) == ""
}
