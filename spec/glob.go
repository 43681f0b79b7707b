package spec

import (
	"slices"
	"strings"
)

// Match reports whether name fits pattern, in which * stands for any run of characters and nothing else is special.
func Match(pattern, name string) bool {
	prefix, rest, hasStar := strings.Cut(pattern, "*")
	if !hasStar {
		return pattern == name
	}
	// Each literal part between two stars matches at its first occurrence. The last part must end the name.
	name, matched := strings.CutPrefix(name, prefix)
	for matched {
		literal, afterStar, hasStar := strings.Cut(rest, "*")
		if !hasStar {
			return strings.HasSuffix(name, literal)
		}
		_, name, matched = strings.Cut(name, literal)
		rest = afterStar
	}
	return false
}

// MatchAny reports whether name fits one of the patterns.
func MatchAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, name) })
}
