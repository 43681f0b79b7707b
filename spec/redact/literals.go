package redact

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// SecretKey reports whether a variable, header, flag or config key of this name holds a secret.
func SecretKey(name string) bool {
	rest, last := cutLastWord(name)
	switch last {
	case "key", "keys":
		_, before := cutLastWord(rest)
		return before != "" && !slices.Contains([]string{"public", "main", "session", "sort", "primary", "partition", "cache", "project", "idempotency"}, before)
	case "auth", "authorization", "bearer", "cookie", "credential", "credentials", "dsn", "jwt", "pass", "passphrase", "pat", "signature":
		return true
	case "pwd":
		return rest != ""
	}
	return slices.ContainsFunc([]string{"token", "secret", "password", "passwd", "apikey", "accesskey", "secretkey", "privatekey"},
		func(suffix string) bool { return strings.HasSuffix(last, suffix) })
}

// cutLastWord splits a snake, kebab or camel case name before its last word, which it returns in lower case.
func cutLastWord(name string) (rest, word string) {
	name = strings.TrimRight(name, "_-. 0123456789")
	start := len(name)
	for ; start > 0 && !strings.ContainsRune("_-. ", rune(name[start-1])); start-- {
		if start < len(name) && unicode.IsUpper(rune(name[start])) && unicode.IsLower(rune(name[start-1])) {
			break
		}
	}
	return name[:start], strings.ToLower(name[start:])
}

// URL masks the user, the password, random-looking parts of the path and secret query values. References stay as written.
func URL(address string) string { return masking(Mask).url(address) }

// Args masks the secrets of a command line: values of secret flags, assignments and headers,
// those within URLs, and random-looking words that nothing names.
func Args(args []string) []string { return masking(Mask).args(args) }

// InArgs returns the secrets that Args masks.
func InArgs(args []string) (found []string) {
	collecting(&found).args(args)
	return found
}

// InValue returns the literal secrets in the value of a variable, header or config key.
func InValue(name, value string) (found []string) {
	collecting(&found).value(name, value)
	return found
}

// hider gives what stands in for each secret that its methods find.
type hider func(secret string) string

func masking(mask string) hider { return func(string) string { return mask } }

func collecting(found *[]string) hider {
	return func(secret string) string {
		*found = append(*found, secret)
		return secret
	}
}

// secret hides text that is known to be a secret, unless references supply all of it.
func (h hider) secret(text string) string {
	literal, offset := "", 0
	refs := spec.References(text)
	for _, ref := range refs {
		literal += text[offset:ref.Start] + ref.Default
		offset = ref.End
	}
	literal = strings.ToLower(strings.Trim(literal+text[offset:], " :"))
	if text == "" || len(refs) > 0 && (literal == "" || isScheme(literal)) {
		return text
	}
	return h(text)
}

func isScheme(word string) bool {
	return strings.EqualFold(word, "bearer") || strings.EqualFold(word, "basic") || strings.EqualFold(word, "token")
}

func (h hider) value(name, text string) string {
	if SecretKey(name) && !isSetting(name, text) {
		return h.secret(text)
	}
	return h.text(text)
}

// isSetting recognises what is no secret in spite of its name: a switch, a mode, or the path of a key file.
func isSetting(name, text string) bool {
	if slices.Contains([]string{"true", "false", "oauth", "none"}, text) {
		return true
	}
	_, last := cutLastWord(name)
	if last != "key" && last != "credentials" {
		return false
	}
	return slices.ContainsFunc([]string{".pem", ".key", ".json"}, func(extension string) bool { return strings.HasSuffix(text, extension) })
}

// text hides the secrets that show by their form, whatever their name.
func (h hider) text(text string) string {
	switch {
	case strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}"):
		return h.embedded(text)
	case strings.Contains(text, "PRIVATE KEY-----"):
		return h(text)
	case isConnectionString(text):
		return h.fields(text)
	case strings.Contains(text, " "):
		return strings.Join(h.words(strings.Split(text, " ")), " ")
	case strings.Contains(text, "://"):
		return h.url(text)
	case isIssuedToken(text):
		return h(text)
	}
	return text
}

// isIssuedToken recognises the prefixes that well-known services give their tokens.
func isIssuedToken(text string) bool {
	const shortest = 20
	return len(text) >= shortest && slices.ContainsFunc(
		[]string{"sk-", "sk_live_", "sk_test_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "AIza", "eyJ"},
		func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func (h hider) args(args []string) []string {
	out := slices.Clone(args)
	for i, arg := range args {
		var flag string
		if i > 0 && isFlag(args[i-1]) && !strings.HasPrefix(arg, "--") {
			flag = args[i-1]
		}
		switch user, _, _ := strings.Cut(arg, ":"); {
		case secretFlag(flag) && !isSetting(flag, arg), isRandom(arg) && !namesIdentifier(flag):
			out[i] = h.secret(arg)
		case (flag == "-u" || flag == "--user") && user != arg && !strings.Contains(arg, "://") && strings.Trim(user, "0123456789") != "":
			// Numbers are the user and group of a container.
			out[i] = h.userinfo(arg)
		default:
			out[i] = h.arg(arg)
		}
	}
	return out
}

// words is args for the words of a shell snippet, where a secret may also follow "Bearer".
func (h hider) words(words []string) []string {
	out := h.args(words)
	for i := 1; i < len(words); i++ {
		if out[i] == words[i] && strings.TrimLeft(words[i-1], `"'`) == "Bearer" {
			out[i] = h.secret(words[i])
		}
	}
	return out
}

func isFlag(arg string) bool { return strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, "= ") }

func secretFlag(flag string) bool {
	return flag == "--key" || SecretKey(flag) && !strings.HasPrefix(flag, "--no-")
}

// arg hides the value of NAME=value, --flag=value, --flag=NAME=value or "Header: value".
func (h hider) arg(arg string) string {
	const nestedNames = 2
	offset := 0
	for range nestedNames {
		rest := arg[offset:]
		index := strings.IndexAny(rest, "=: {;")
		if index <= 0 || rest[index] != '=' && rest[index] != ':' || strings.HasPrefix(rest[index:], "://") {
			break
		}
		name, value := rest[:index], strings.TrimLeft(rest[index+1:], " ")
		offset = len(arg) - len(value)
		if secretFlag(name) && !isSetting(name, value) || isFlag(name) && isRandom(value) && !namesIdentifier(name) {
			return arg[:offset] + h.secret(value)
		}
	}
	return arg[:offset] + h.text(arg[offset:])
}

func (h hider) url(address string) string {
	var start string
	if scheme, rest, ok := strings.Cut(address, "://"); ok && !strings.ContainsAny(scheme, "?#") {
		// People leave ? and # in passwords unescaped, so only a query's own form ends the search for the @.
		authority, _, _ := strings.Cut(rest, "/")
		if host, query, ok := strings.Cut(authority, "?"); ok && strings.Contains(strings.Split(query, "@")[0], "=") {
			authority = host
		}
		if at := strings.LastIndexByte(authority, '@'); at >= 0 {
			start, address = scheme+"://"+h.userinfo(rest[:at]), rest[at:]
		}
	}
	address, fragment, hasFragment := strings.Cut(address, "#")
	address, query, hasQuery := strings.Cut(address, "?")
	address = h.path(address)
	if hasQuery {
		address += "?" + h.query(query)
	}
	if hasFragment {
		address += "#" + h.query(fragment)
	}
	return start + address
}

// path hides the segments that are keys, as hosted servers hand them out. The host and a commit stay.
func (h hider) path(address string) string {
	segments := strings.Split(address, "/")
	for i := 1; i < len(segments); i++ {
		isHost := i == 2 && segments[1] == "" && strings.HasSuffix(segments[0], ":")
		if segment := segments[i]; !isHost && (isIssuedToken(segment) || isRandom(segment) && !(isCommit(segment) && strings.Contains(address, "git"))) {
			segments[i] = h(segment)
		}
	}
	return strings.Join(segments, "/")
}

// isConnectionString recognises name=value fields with a password among them, after a semicolon.
func isConnectionString(text string) bool {
	_, rest, _ := strings.Cut(text, ";")
	return slices.ContainsFunc(strings.Split(rest, ";"), func(field string) bool {
		name, _, ok := strings.Cut(strings.TrimSpace(field), "=")
		return ok && !strings.ContainsAny(name, " ?&") && (SecretKey(name) || strings.EqualFold(name, "pwd"))
	})
}

// fields hides the secrets of each part of a connection string: Server=db;User Id=sa;Password=x.
func (h hider) fields(text string) string {
	fields := strings.Split(text, ";")
	for i, field := range fields {
		if name, value, ok := strings.Cut(field, "="); ok && strings.EqualFold(strings.TrimSpace(name), "pwd") {
			fields[i] = name + "=" + h.secret(value)
		} else {
			fields[i] = h.arg(field)
		}
	}
	return strings.Join(fields, ";")
}

func (h hider) userinfo(userinfo string) string {
	user, password, ok := strings.Cut(userinfo, ":")
	if !ok || strings.Count(user, "${") > strings.Count(user, "}") {
		return h.secret(userinfo)
	}
	return h.secret(user) + ":" + h.secret(password)
}

func (h hider) query(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		written, value, ok := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(written)
		if err != nil {
			name = written
		}
		if ok && (SecretKey(name) || isIssuedToken(value) || isRandom(value) && !namesIdentifier(name) || slices.Contains([]string{"key", "code", "session", "sig"}, strings.ToLower(name))) {
			pairs[i] = written + "=" + h.secret(value)
		}
	}
	return strings.Join(pairs, "&")
}
