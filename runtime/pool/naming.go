package pool

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

const (
	// MaxName bounds a pooled name.
	MaxName = 64
	// MaxPrefix bounds the server's part of it.
	MaxPrefix = 30
	// Separator stands between the two parts.
	Separator  = "__"
	hashLength = 6
)

// claim is the name that something asks for.
type claim struct {
	name string
	// exact means that name is what its owner wrote, unchanged.
	exact bool
	// shortened means that it was longer than limit.
	shortened bool
	// identity holds the raw names, and limit the longest name allowed.
	identity string
	limit    int
}

func newClaim(before, raw, filler, identity string, limit int) claim {
	clean := strings.Map(func(r rune) rune {
		if isLetter(r) || '0' <= r && r <= '9' || r == '_' || r == '-' {
			return r
		}
		return '-'
	}, raw)
	if clean == "" || !isLetter(rune(clean[0])) {
		clean = filler + clean
	}
	c := claim{name: before + clean, exact: clean == raw, identity: identity, limit: limit}
	if len(c.name) > limit {
		c.name, c.exact, c.shortened = c.hashed(), false, true
	}
	return c
}

func serverClaim(server string) claim { return newClaim("", server, "mcp-", server, MaxPrefix) }

func toolClaim(prefix, server, tool string) claim {
	return newClaim(prefix+Separator, tool, "tool-", server+"\x00"+tool, MaxName)
}

// Prefix returns a server's part of its tools' names, where no other server claims the same.
func Prefix(server string) string { return serverClaim(server).name }

// Guards reports whether a pattern of requireApproval covers a tool. One that is written as a pooled name does too, lest it guard nothing.
func Guards(pattern, server, tool string) bool {
	return spec.Match(pattern, tool) || strings.Contains(pattern, Separator) && spec.Match(pattern, toolClaim(Prefix(server), server, tool).name)
}

// MayOffer reports whether a pooled name could be that of a tool of a server, whatever other servers there are.
func MayOffer(server, name string) bool {
	c := serverClaim(server)
	return strings.HasPrefix(name, c.name+Separator) || strings.HasPrefix(name, c.hashed()+Separator)
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func (c claim) hashed() string {
	sum := sha256.Sum256([]byte(c.identity))
	return c.name[:min(len(c.name), c.limit-hashLength-1)] + "-" + hex.EncodeToString(sum[:])[:hashLength]
}

// settle gives each claim a name of its own. Among names that are equal but for case, one that needed no change
// stands (the earliest, if they are quite equal) and the others take a hash of their raw names, which no third depends on.
func settle(claims []claim) []string {
	rivals := make(map[string]int, len(claims))
	for _, c := range claims {
		rivals[strings.ToLower(c.name)]++
	}
	names, taken := make([]string, len(claims)), make(map[string]bool, len(claims))
	for i, c := range claims {
		if (c.exact || rivals[strings.ToLower(c.name)] == 1) && !taken[c.name] {
			names[i], taken[c.name] = c.name, true
		}
	}
	for i, c := range claims {
		for ; names[i] == ""; c.identity += "\x00" {
			if name := c.hashed(); !taken[name] {
				names[i], taken[name] = name, true
			}
		}
	}
	return names
}
