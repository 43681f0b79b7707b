package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// secretParameters are names that hold a secret in a query, although they need not elsewhere.
var secretParameters = []string{"key", "code", "session", "sig"}

// bareAddress matches an address that has a password but no scheme, such as user:password@tcp(db:3306)/name or
// user:password@proxy:8080. Its groups are the user with the colon, the password, and the rest.
var bareAddress = regexp.MustCompile(`^([\w.-]*:|\$\{\w+\}:)([^/ ].*)(@(?:\w+\(.*\)/|/|[\w.-]+:\d{2,5}(?:/|$)).*)$`)

// bareAddress redacts the password of an address that has no scheme.
func (r redactor) bareAddress(address string) string {
	parts := bareAddress.FindStringSubmatch(address)
	return parts[1] + r.secret(parts[2]) + parts[3]
}

// url redacts a URL. It does not use url.Parse, because the URL may hold references or an unescaped password.
func (r redactor) url(address string) string {
	var beforeHost string
	if scheme, userinfo, rest, ok := cutUserinfo(address); ok {
		beforeHost = scheme + "://" + r.userinfo(userinfo)
		address = rest
	}
	address, fragment, hasFragment := strings.Cut(address, "#")
	address, query, hasQuery := strings.Cut(address, "?")
	redacted := r.urlPath(address)
	if hasQuery {
		redacted += "?" + r.query(query)
	}
	if hasFragment {
		redacted += "#" + r.query(fragment)
	}
	return beforeHost + redacted
}

// cutUserinfo splits scheme://userinfo@host, and reports whether address has that form. rest starts with the @.
func cutUserinfo(address string) (scheme, userinfo, rest string, ok bool) {
	scheme, afterScheme, hasScheme := strings.Cut(address, "://")
	if !hasScheme || strings.ContainsAny(scheme, "?#") {
		return "", "", "", false
	}
	authority, _, _ := strings.Cut(afterScheme, "/")
	// People leave ? and # in passwords unescaped, so a ? starts the query only if a = follows it before any @.
	beforeQuery, query, _ := strings.Cut(authority, "?")
	queryStart, _, _ := strings.Cut(query, "@")
	if strings.Contains(queryStart, "=") {
		authority = beforeQuery
	}
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return "", "", "", false
	}
	return scheme, afterScheme[:at], afterScheme[at:], true
}

// userinfo redacts both parts of user:password.
func (r redactor) userinfo(userinfo string) string {
	user, password, hasPassword := strings.Cut(userinfo, ":")
	colonIsInReference := strings.Count(user, "${") > strings.Count(user, "}")
	if !hasPassword || colonIsInReference {
		return r.secret(userinfo)
	}
	if r.keepsUsers && password != "" {
		return user + ":" + r.secret(password)
	}
	return r.secret(user) + ":" + r.secret(password)
}

// urlPath redacts the path segments that are keys, as hosted servers hand them out.
// It takes a URL up to its query. The host and the hash of a Git commit stay.
func (r redactor) urlPath(address string) string {
	segments := strings.Split(address, "/")
	for i := 1; i < len(segments); i++ {
		isHost := i == 2 && segments[1] == "" && strings.HasSuffix(segments[0], ":")
		if isHost {
			continue
		}
		segment := segments[i]
		isGitCommit := isCommitHash(segment) && strings.Contains(address, "git")
		if isIssuedToken(segment) || (isRandom(segment) && !isGitCommit) {
			segments[i] = r.replace(segment)
		}
	}
	return strings.Join(segments, "/")
}

// query redacts the name=value pairs of a query or a fragment.
func (r redactor) query(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		name, value, hasValue := strings.Cut(pair, "=")
		if hasValue && isSecretParameter(name, value) {
			pairs[i] = name + "=" + r.secret(value)
		}
	}
	return strings.Join(pairs, "&")
}

func isSecretParameter(escapedName, value string) bool {
	name, err := url.QueryUnescape(escapedName)
	if err != nil {
		name = escapedName
	}
	hasSecretName := SecretKey(name) || slices.Contains(secretParameters, strings.ToLower(name))
	return hasSecretName || isIssuedToken(value) || isUnnamedKey(name, value)
}
