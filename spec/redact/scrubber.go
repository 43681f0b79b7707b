// Package redact keeps secrets out of what is printed.
//
// A Scrubber masks values that are known to be secrets. The functions URL, Args and JSON
// find the literal secrets in a config, by the names that they have and by their form.
package redact

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// Mask stands in for a secret.
const Mask = "***"

const (
	// minSecretLength is the shortest value that is scrubbed.
	// Shorter ones, such as a port or "true", would garble ordinary text.
	minSecretLength = 6
	// maxRotating bounds how many forms of added secrets are kept, since a long-lived connection keeps adding tokens.
	maxRotating = 64
)

// Scrubber masks known secret values in free text, such as a child's stderr or an error.
// It is safe for concurrent use, and a nil Scrubber masks nothing.
type Scrubber struct {
	// mu guards the fields below.
	mu sync.Mutex
	// fixed holds the forms of the secrets that NewScrubber was given.
	fixed []string
	// rotating holds the forms of the secrets that Add was given, oldest first.
	rotating []string
	// replacer is built when it is first needed, and dropped when a secret is added.
	replacer *strings.Replacer
}

// NewScrubber returns a Scrubber that masks the given values.
func NewScrubber(secrets ...string) *Scrubber {
	s := new(Scrubber)
	for _, secret := range secrets {
		s.fixed = append(s.fixed, echoedForms(secret)...)
	}
	return s
}

// Add masks one more value, such as a refreshed token. The oldest added values are forgotten first.
func (s *Scrubber) Add(secret string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.rotating, secret) {
		return
	}
	s.rotating = append(s.rotating, echoedForms(secret)...)
	excess := max(0, len(s.rotating)-maxRotating)
	s.rotating = s.rotating[excess:]
	s.replacer = nil
}

// String returns text with every known secret masked.
func (s *Scrubber) String(text string) string {
	if s == nil {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.fixed)+len(s.rotating) == 0 {
		return text
	}
	if s.replacer == nil {
		s.replacer = newMaskReplacer(slices.Concat(s.fixed, s.rotating))
	}
	return s.replacer.Replace(text)
}

// newMaskReplacer returns a Replacer that masks the secrets. It sorts them in place.
func newMaskReplacer(secrets []string) *strings.Replacer {
	// The longest go first, so that a secret which starts with another one is masked whole.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	pairs := make([]string, 0, 2*len(secrets))
	for _, secret := range secrets {
		pairs = append(pairs, secret, Mask)
	}
	return strings.NewReplacer(pairs...)
}

// echoedForms returns the forms in which a secret may appear in output: whole, line by line, and without
// the scheme of an Authorization value. Each of those may be as it is, URL-escaped, or escaped for JSON.
func echoedForms(secret string) []string {
	parts := append(strings.Split(secret, "\n"), secret)
	if scheme, token, ok := strings.Cut(secret, " "); ok && isAuthScheme(scheme) {
		parts = append(parts, token)
	}
	forms := make([]string, 0, 3*len(parts))
	for _, part := range parts {
		part = strings.TrimSpace(part)
		if len(part) < minSecretLength {
			continue
		}
		quoted := document.Quote(part)
		jsonEscaped := quoted[1 : len(quoted)-1]
		forms = append(forms, part, url.QueryEscape(part), jsonEscaped)
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}
