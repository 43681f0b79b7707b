package spec

import "strings"

// Nearest returns the name that a mistyped one most likely meant, or "" if none is close. It ignores case.
func Nearest(typed string, names []string) string {
	// A word of four letters or more may be two edits away, and a shorter one only one.
	// A single letter must match, because it is one edit away from every other letter.
	maxEdits := min(2, 1+len(typed)/4, max(0, len(typed)-1))
	typed = strings.ToLower(typed)
	for edits := 0; edits <= maxEdits; edits++ {
		for _, name := range names {
			if WithinEditDistance(typed, strings.ToLower(name), edits) {
				return name
			}
		}
	}
	return ""
}

// WithinEditDistance reports whether at most maxEdits edits turn a into b.
// An edit adds, drops or changes one letter, or swaps two neighbouring letters.
func WithinEditDistance(a, b string, maxEdits int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= maxEdits
	}
	if maxEdits == 0 {
		return false
	}

	// The first letters differ, so one edit is spent on them.
	remaining := maxEdits - 1
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	if swapped && WithinEditDistance(a[2:], b[2:], remaining) {
		return true
	}
	return WithinEditDistance(a[1:], b, remaining) || // The letter is dropped.
		WithinEditDistance(a, b[1:], remaining) || // A letter is added.
		WithinEditDistance(a[1:], b[1:], remaining) // The letter is changed.
}
