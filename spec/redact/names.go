package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// wordSeparators divide the words of a name that is not in camel case.
const wordSeparators = "_-. "

var (
	// secretWords make a name secret when one of them is its last word.
	secretWords = []string{
		"auth", "authorization", "bearer", "cookie", "credential", "credentials",
		"dsn", "jwt", "pass", "passphrase", "pat", "pw", "signature",
	}
	// secretSuffixes make a name secret even at the end of a longer word, as in PGPASSWORD.
	secretSuffixes = []string{
		"token", "secret", "password", "passwd", "pass", "pwd", "apikey", "accesskey", "secretkey", "privatekey",
	}
	// harmlessWords end in a secret suffix only by chance.
	harmlessWords = []string{"askpass", "bypass", "compass", "multipass", "overpass", "oldpwd"}
	// harmlessKeyKinds are the words before "key" that show that it is no secret, as in PUBLIC_KEY.
	harmlessKeyKinds = []string{
		"public", "main", "session", "sort", "primary", "partition", "cache", "project", "idempotency",
	}
	// identifierWords end the names whose values only identify something, however random they look.
	identifierWords = []string{
		"id", "ids", "uuid", "ref", "rev", "commit", "sha", "digest",
		"name", "tenant", "project", "subscription", "workspace",
		"host", "hostname", "model", "version", "profile", "context", "region", "fingerprint",
	}
	// attributeWords end the names that say something about a secret without holding it, as in TOKEN_FILE.
	attributeWords = []string{
		"file", "path", "dir", "url", "uri", "endpoint", "server", "domain", "port", "env", "var", "command", "helper",
		"type", "mode", "method", "scheme", "provider", "strategy", "flow", "backend", "format", "algorithm",
		"header", "prefix", "scope", "scopes", "issuer", "audience", "realm", "user", "username", "email",
		"ttl", "timeout", "expiry", "lifetime", "limit", "length", "size", "level", "enabled", "required",
	}
	// settingValues are switches and modes, which are no secret under any name.
	settingValues = []string{"true", "false", "oauth", "none"}
	// keyFileExtensions show that a value is the path of a key and not the key itself.
	keyFileExtensions = []string{".pem", ".key", ".json"}
)

// topFolder matches the start of an absolute path whose first folder has a plain name, such as /usr/ or /Users/.
var topFolder = regexp.MustCompile(`^/[A-Za-z][a-z]{2,}\d*/`)

// SecretKey reports whether a variable, header, flag or config key of this name holds a secret.
func SecretKey(name string) bool { return endsInSecretWord(name) || hasQualifiedSecretWord(name) }

// hasQualifiedSecretWord reports whether words such as PROD follow the one that makes a name secret.
func hasQualifiedSecretWord(name string) bool {
	rest, last := cutLastWord(name)
	if slices.Contains(attributeWords, last) || slices.Contains(identifierWords, last) {
		return false
	}
	for ; rest != ""; rest, _ = cutLastWord(rest) {
		if endsInSecretWord(rest) {
			return true
		}
	}
	return false
}

func endsInSecretWord(name string) bool {
	rest, last := cutLastWord(name)
	switch last {
	case "key", "keys":
		_, kind := cutLastWord(rest)
		return kind != "" && !slices.Contains(harmlessKeyKinds, kind)
	case "pwd":
		// PWD alone is the working directory.
		return rest != ""
	}
	if slices.Contains(harmlessWords, last) {
		return false
	}
	return slices.Contains(secretWords, last) || hasAnySuffix(last, secretSuffixes)
}

// isSecretFlag is like SecretKey, but knows that --key takes a secret and that --no-auth does not.
func isSecretFlag(flag string) bool {
	// Java takes a property as -Dname=value.
	flag = strings.TrimPrefix(flag, "-D")
	return flag == "--key" || flag == "pwd" || (SecretKey(flag) && !strings.HasPrefix(flag, "--no-"))
}

// isSetting reports whether a value is no secret in spite of its name: a switch, a mode, or the path of a key file.
// A name such as TOKEN_STORE only hints at a secret, so there any path, URL or small number is a setting too.
func isSetting(name, value string) bool {
	if slices.Contains(settingValues, value) {
		return true
	}
	if hasQualifiedSecretWord(name) && !endsInSecretWord(name) {
		return isLocation(value) || isSmallNumber(value)
	}
	_, last := cutLastWord(name)
	mayNameKeyFile := last == "key" || last == "credentials"
	return mayNameKeyFile && hasAnySuffix(value, keyFileExtensions)
}

// isLocation reports whether a value is a URL, or a path that shows where it starts.
func isLocation(value string) bool { return strings.Contains(value, "://") || isPath(value) }

// isPath reports whether a value is a path that shows where it starts.
func isPath(value string) bool {
	start, _, hasSlash := strings.Cut(value, "/")
	if !hasSlash || start != "" {
		return hasSlash && slices.Contains([]string{".", "..", "~"}, start)
	}
	// Base64 and passwords may start with a slash too.
	looksEncoded := !strings.ContainsAny(value, ".-_:") && strings.ContainsAny(value, "+=")
	return !looksEncoded && (topFolder.MatchString(value) || readsAsWords(value))
}

func isSmallNumber(value string) bool {
	const maxDigits = 7
	return len(value) <= maxDigits && strings.Trim(value, "0123456789.") == ""
}

// isIdentifierName reports whether a flag or parameter says that its value only identifies something.
func isIdentifierName(name string) bool {
	rest, last := cutLastWord(name)
	_, kind := cutLastWord(rest)
	// Whoever knows the id of a session can use the session.
	return slices.Contains(identifierWords, last) && kind != "session"
}

// cutLastWord splits a snake, kebab or camel case name before its last word, which it returns in lower case.
// Digits at the end of the name are ignored.
func cutLastWord(name string) (rest, word string) {
	name = strings.TrimRight(name, wordSeparators+"0123456789")
	start := len(name)
	for start > 0 && !startsWord(name, start) {
		start--
	}
	return name[:start], strings.ToLower(name[start:])
}

// startsWord reports whether a word of name starts at index, which must be above zero.
func startsWord(name string, index int) bool {
	previous := rune(name[index-1])
	if strings.ContainsRune(wordSeparators, previous) {
		return true
	}
	return index < len(name) && unicode.IsUpper(rune(name[index])) && unicode.IsLower(previous)
}

func hasAnySuffix(text string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}
