package spec

import "strings"

// Nearest returns the name that a mistyped one most likely meant, or "" if none is close.
func Nearest(typed string, names []string) string {
	// Any one letter is a slip away from any other.
	for slips := range min(2, 1+len(typed)/4, max(0, len(typed)-1)) + 1 {
		for _, name := range names {
			if WithinEditDistance(strings.ToLower(typed), strings.ToLower(name), slips) {
				return name
			}
		}
	}
	return ""
}

// WithinEditDistance reports whether so many added, dropped, changed or swapped letters turn a into b.
func WithinEditDistance(a, b string, slips int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "" || b == "":
		return len(a)+len(b) <= slips
	case slips == 0:
		return false
	case len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] && WithinEditDistance(a[2:], b[2:], slips-1):
		return true
	}
	return WithinEditDistance(a[1:], b, slips-1) || WithinEditDistance(a, b[1:], slips-1) || WithinEditDistance(a[1:], b[1:], slips-1)
}
