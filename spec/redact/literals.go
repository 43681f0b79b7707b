package redact

import (
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// URL masks the user, the password, random-looking parts of the path and secret query values.
// References stay as written.
func URL(address string) string { return maskWith(Mask).url(address) }

// Args masks the secrets of a command line: values of secret flags, assignments and headers,
// those within URLs, and random-looking words that no flag marks as an identifier.
func Args(args []string) []string { return maskWith(Mask).args(args) }

// InArgs returns the secrets that Args masks.
func InArgs(args []string) []string {
	var found []string
	collectInto(&found).args(args)
	return found
}

// InValue returns the literal secrets in the value of a variable, header or config key.
func InValue(name, value string) []string {
	var found []string
	collectInto(&found).variable(name, value)
	return found
}

// secretsWithin returns the secrets that are part of a larger one, such as the password of a connection string.
// A server may print them alone. Users are left out, because a name such as postgres is an ordinary word in a log.
func secretsWithin(secret string) []string {
	var found []string
	r := collectInto(&found)
	r.keepsUsers = true
	r.text(secret)
	if !isJSONObject(secret) {
		found = append(found, doubtfulWords(secret)...)
	}
	// The secret itself may be a quoted value.
	found = append(found, secret)
	for i, part := range found {
		found[i] = strings.Trim(part, `"'`)
	}
	return found
}

// redactor finds literal secrets. Each method takes one kind of text, and returns it with its secrets replaced.
// Masking and collecting differ only in replace, so they always agree on what is a secret.
type redactor struct {
	replace func(secret string) string
	// keepsUsers leaves the user before a password alone.
	keepsUsers bool
}

// maskWith returns a redactor that replaces each secret with mask.
func maskWith(mask string) redactor {
	return redactor{replace: func(string) string { return mask }}
}

// collectInto returns a redactor that appends each secret to found, and leaves it in place.
func collectInto(found *[]string) redactor {
	return redactor{replace: func(secret string) string {
		*found = append(*found, secret)
		return secret
	}}
}

// secret redacts text that is known to be a secret, unless references supply all of it.
func (r redactor) secret(text string) string {
	if text == "" || isOnlyReferences(text) {
		return text
	}
	return r.replace(text)
}

// isOnlyReferences reports whether text has references and no literal secret beside them,
// as in "${USER}:${PASSWORD}" or "Bearer ${TOKEN}". The default of a reference counts as literal.
func isOnlyReferences(text string) bool {
	refs := spec.References(text)
	if len(refs) == 0 {
		return false
	}
	literal := ""
	offset := 0
	for _, ref := range refs {
		literal += text[offset:ref.Start] + ref.Default
		offset = ref.End
	}
	literal = strings.Trim(literal+text[offset:], " :")
	return literal == "" || isAuthScheme(literal)
}

// isAuthScheme reports whether word is one that precedes the credential in an Authorization header.
func isAuthScheme(word string) bool {
	switch strings.ToLower(word) {
	case "bearer", "basic", "token":
		return true
	}
	return false
}

// variable redacts the value of a variable or header, which is a secret also if it only looks like one.
func (r redactor) variable(name, text string) string {
	if isUnnamedCredential(name, text) {
		return r.secret(text)
	}
	return r.value(name, text)
}

// value redacts the value of a config key.
func (r redactor) value(name, text string) string {
	if SecretKey(name) && !isSetting(name, text) {
		return r.secret(text)
	}
	return r.text(text)
}

// text redacts the secrets that can be recognised by their form alone.
func (r redactor) text(text string) string {
	switch {
	case isJSONObject(text):
		return r.embeddedJSON(text)
	case strings.Contains(text, "PRIVATE KEY-----"):
		return r.replace(text)
	case bareAddress.MatchString(text):
		return r.bareAddress(text)
	case isConnectionString(text):
		return r.connectionString(text)
	case strings.Contains(text, " "):
		return r.shellSnippet(text)
	case isAssignment(text):
		return r.arg(text)
	case strings.Contains(text, "://"):
		return r.url(text)
	case isIssuedToken(text):
		return r.replace(text)
	}
	return text
}

func isJSONObject(text string) bool {
	return strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}")
}

// isConnectionString reports whether text has name=value fields between semicolons, with a secret one after the first.
func isConnectionString(text string) bool {
	_, laterFields, _ := strings.Cut(text, ";")
	return slices.ContainsFunc(strings.Split(laterFields, ";"), isSecretField)
}

func isSecretField(field string) bool {
	name, _, hasValue := strings.Cut(strings.TrimSpace(field), "=")
	if !hasValue || strings.ContainsAny(name, " ?&") {
		return false
	}
	return SecretKey(name) || strings.EqualFold(name, "pwd")
}

// connectionString redacts each field of a text such as Server=db;User Id=sa;Password=x.
func (r redactor) connectionString(text string) string {
	fields := strings.Split(text, ";")
	for i, field := range fields {
		name, value, hasValue := strings.Cut(field, "=")
		// Here pwd means the password, although elsewhere it is the working directory.
		if hasValue && strings.EqualFold(strings.TrimSpace(name), "pwd") {
			fields[i] = name + "=" + r.secret(value)
		} else {
			fields[i] = r.arg(field)
		}
	}
	return strings.Join(fields, ";")
}
