package redact

import (
	"strings"
	"unicode"
)

// Printable turns control characters into spaces, so that text cannot act on a terminal or forge a line of a log.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
