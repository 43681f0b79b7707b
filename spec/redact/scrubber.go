// Package redact keeps secrets out of what is printed.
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
	// minSecret is the shortest value that is scrubbed. Shorter ones, such as a port or "true", would garble ordinary text.
	minSecret = 6
	// maxRotating bounds the remembered tokens of a long-lived connection.
	maxRotating = 64
)

// Scrubber masks known secret values in free text, such as a child's stderr or an error.
// It is safe for concurrent use, and a nil Scrubber masks nothing.
type Scrubber struct {
	mu       sync.Mutex
	fixed    []string
	rotating []string
	replacer *strings.Replacer
}

// NewScrubber returns a Scrubber that masks the given values.
func NewScrubber(secrets ...string) *Scrubber {
	s := new(Scrubber)
	for _, secret := range secrets {
		s.fixed = append(s.fixed, forms(secret)...)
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
	if !slices.Contains(s.rotating, secret) {
		s.rotating = append(s.rotating, forms(secret)...)
		s.rotating = s.rotating[max(0, len(s.rotating)-maxRotating):]
		s.replacer = nil
	}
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
		all := slices.Concat(s.fixed, s.rotating)
		slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		pairs := make([]string, 0, 2*len(all))
		for _, secret := range all {
			pairs = append(pairs, secret, Mask)
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	return s.replacer.Replace(text)
}

// forms returns the shapes in which a secret may be echoed: whole, line by line, and without
// the scheme of an Authorization value; each as it is, URL-escaped, and as in a JSON string.
func forms(secret string) []string {
	all := append(strings.Split(secret, "\n"), secret)
	if scheme, token, ok := strings.Cut(secret, " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		all = append(all, token)
	}
	for i, form := range all {
		if all[i] = strings.TrimSpace(form); len(all[i]) >= minSecret {
			quoted := document.Quote(all[i])
			all = append(all, url.QueryEscape(all[i]), quoted[1:len(quoted)-1])
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(form string) bool { return len(form) < minSecret })
}
