package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// assignmentStart matches the start of name=value. The padding of base64 is no value.
	assignmentStart = regexp.MustCompile(`^[\w.-]+=[^=]`)
	// quotedAssignment matches name='a value' at the start of a text.
	quotedAssignment = regexp.MustCompile(`^[\w.-]+=('(\\.|[^'\\])*'|"(\\.|[^"\\])*")`)
)

// args redacts a command line. An argument is judged by itself and by the flag before it.
func (r redactor) args(args []string) []string {
	redacted := slices.Clone(args)
	for i, arg := range args {
		var flag string
		if i > 0 && isFlag(args[i-1]) && !strings.HasPrefix(arg, "--") {
			flag = args[i-1]
		}
		switch {
		case isNamedSecret(flag, arg), isUnnamedKey(flag, arg):
			redacted[i] = r.secret(arg)
		case isUserAndPassword(flag, arg):
			redacted[i] = r.userinfo(arg)
		default:
			redacted[i] = r.arg(arg)
		}
	}
	return redacted
}

// shellSnippet redacts text as a command line whose words are split at spaces.
// A word after "Bearer" is a secret too.
func (r redactor) shellSnippet(text string) string {
	words := splitWords(text)
	redacted := r.args(words)
	for i := 1; i < len(words); i++ {
		followsBearer := strings.TrimLeft(words[i-1], `"'`) == "Bearer"
		if followsBearer && redacted[i] == words[i] {
			redacted[i] = r.secret(words[i])
		}
	}
	return strings.Join(redacted, " ")
}

// splitWords splits text at each space, except within the quoted value of an assignment.
func splitWords(text string) []string {
	var words []string
	for {
		quoted := quotedAssignment.FindString(text)
		word, rest, hasMore := strings.Cut(text[len(quoted):], " ")
		words = append(words, quoted+word)
		if !hasMore {
			return words
		}
		text = rest
	}
}

// arg redacts one argument, which may be NAME=value, --flag=value, --flag=NAME=value or "Header: value".
func (r redactor) arg(arg string) string {
	const maxNames = 2
	// rest is the end of arg that follows the names which have been read.
	rest := arg
	for range maxNames {
		name, value, ok := cutAssignment(rest)
		nameIsUser := bareAddress.MatchString(rest) && !isSecretFlag(name)
		if !ok || nameIsUser {
			break
		}
		rest = value
		isKey := isFlag(name) && isUnnamedKey(name, value)
		isCredential := isVariableName(name) && isUnnamedCredential(name, value)
		if isNamedSecret(name, value) || isKey || isCredential {
			return strings.TrimSuffix(arg, value) + r.secret(value)
		}
	}
	return strings.TrimSuffix(arg, rest) + r.text(rest)
}

// cutAssignment splits name=value or "name: value". The scheme of a URL is not a name.
func cutAssignment(text string) (name, value string, ok bool) {
	end := strings.IndexAny(text, "=: {;")
	if end <= 0 {
		return "", "", false
	}
	assigns := text[end] == '=' || text[end] == ':'
	if !assigns || strings.HasPrefix(text[end:], "://") {
		return "", "", false
	}
	return text[:end], strings.TrimLeft(text[end+1:], " "), true
}

func isAssignment(text string) bool { return assignmentStart.MatchString(text) }

// isFlag reports whether arg is a flag that does not hold its own value.
func isFlag(arg string) bool { return strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, "= ") }

// isVariableName reports whether the name before a value is that of a variable or header.
// The name of an image before its tag has no capitals.
func isVariableName(name string) bool { return name != strings.ToLower(name) && !isFlag(name) }

// isNamedSecret reports whether the flag or name before a value says that the value is a secret.
func isNamedSecret(name, value string) bool { return isSecretFlag(name) && !isSetting(name, value) }

// isUserAndPassword reports whether an argument is the user:password of a flag such as curl's -u.
func isUserAndPassword(flag, arg string) bool {
	if flag != "-u" && flag != "--user" {
		return false
	}
	user, _, hasPassword := strings.Cut(arg, ":")
	// A numeric user is the uid:gid of a container.
	isNumeric := strings.Trim(user, "0123456789") == ""
	return hasPassword && !isNumeric && !strings.Contains(arg, "://")
}
