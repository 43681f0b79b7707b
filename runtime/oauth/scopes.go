package oauth

import (
	"net/url"
	"slices"
	"strings"
)

// MaxScopeBytes limits the scopes of one request to the issuer, so that a server cannot grow them without end.
const MaxScopeBytes = 8 << 10

// mergeScopes returns each scope once, in the order of first mention.
// It leaves out any scope that would make the space-separated list longer than MaxScopeBytes.
func mergeScopes(lists ...[]string) []string {
	var merged []string
	// size counts a space after each merged scope.
	size := 0
	for _, scope := range slices.Concat(lists...) {
		if size+len(scope) > MaxScopeBytes || slices.Contains(merged, scope) {
			continue
		}
		merged = append(merged, scope)
		size += len(scope) + len(" ")
	}
	return merged
}

// addsScopes reports whether merging more into have would add a scope.
func addsScopes(have, more []string) bool {
	return len(mergeScopes(have, more)) > len(mergeScopes(have))
}

// setScope sets the scope parameter of a request, unless there are no scopes.
func setScope(params url.Values, scopes []string) {
	if len(scopes) > 0 {
		params.Set("scope", strings.Join(scopes, " "))
	}
}

// missingScopeReason tells the user which scopes a server asked for.
func missingScopeReason(scopes []string) string {
	if len(scopes) == 0 {
		return "the server requires a wider scope"
	}
	return "the server requires the scope " + quote(strings.Join(scopes, " "))
}
