package spec

import (
	"regexp"
	"strings"
	"sync"
)

var plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`) })

// ShellQuote makes word one argument for a POSIX shell. Remedies use it, so that they can be pasted.
func ShellQuote(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Command returns the line that runs an "openclaw mcp" verb on a server.
func Command(verb, server string) string {
	if strings.HasPrefix(server, "-") {
		verb += " --"
	}
	return "openclaw mcp " + verb + " " + ShellQuote(server)
}
