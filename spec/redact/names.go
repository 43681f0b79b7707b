package redact

import (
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
		"dsn", "jwt", "pass", "passphrase", "pat", "signature",
	}
	// secretSuffixes make a name secret even at the end of a longer word, as in PGPASSWORD.
	secretSuffixes = []string{"token", "secret", "password", "passwd", "apikey", "accesskey", "secretkey", "privatekey"}
	// harmlessKeyKinds are the words before "key" that show that it is no secret, as in PUBLIC_KEY.
	harmlessKeyKinds = []string{
		"public", "main", "session", "sort", "primary", "partition", "cache", "project", "idempotency",
	}
	// identifierWords end the names whose values only identify something, however random they look.
	identifierWords = []string{
		"id", "ids", "uuid", "ref", "rev", "commit", "sha", "digest",
		"name", "tenant", "project", "subscription", "workspace",
	}
	// settingValues are switches and modes, which are no secret under any name.
	settingValues = []string{"true", "false", "oauth", "none"}
	// keyFileExtensions show that a value is the path of a key and not the key itself.
	keyFileExtensions = []string{".pem", ".key", ".json"}
)

// SecretKey reports whether a variable, header, flag or config key of this name holds a secret.
func SecretKey(name string) bool {
	rest, last := cutLastWord(name)
	switch last {
	case "key", "keys":
		_, kind := cutLastWord(rest)
		return kind != "" && !slices.Contains(harmlessKeyKinds, kind)
	case "pwd":
		// PWD alone is the working directory.
		return rest != ""
	}
	return slices.Contains(secretWords, last) || hasAnySuffix(last, secretSuffixes)
}

// isSecretFlag is like SecretKey, but knows that --key takes a secret and that --no-auth does not.
func isSecretFlag(flag string) bool {
	return flag == "--key" || (SecretKey(flag) && !strings.HasPrefix(flag, "--no-"))
}

// isSetting reports whether a value is no secret in spite of its name: a switch, a mode, or the path of a key file.
func isSetting(name, value string) bool {
	if slices.Contains(settingValues, value) {
		return true
	}
	_, last := cutLastWord(name)
	mayNameKeyFile := last == "key" || last == "credentials"
	return mayNameKeyFile && hasAnySuffix(value, keyFileExtensions)
}

// isIdentifierName reports whether a flag or parameter says that its value only identifies something.
func isIdentifierName(name string) bool {
	_, last := cutLastWord(name)
	return slices.Contains(identifierWords, last)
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
