package oauth

import (
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// MaxScopeBytes limits the scopes of one request to the issuer, so that a server cannot grow them without end.
const MaxScopeBytes = 8 << 10

// challenge is what a server's WWW-Authenticate header says of bearer tokens.
type challenge struct {
	code, metadataURL string
	scopes            []string
}

func parseChallenge(header http.Header) challenge {
	for _, value := range header.Values("WWW-Authenticate") {
		// The SDK rejects an empty parameter, such as the common realm="". A blank one means the same to us.
		all, _ := oauthex.ParseWWWAuthenticate([]string{strings.ReplaceAll(value, `=""`, `=" "`)})
		for _, c := range all {
			if c.Scheme == "bearer" {
				return challenge{
					code:        c.Params["error"],
					metadataURL: strings.TrimSpace(c.Params["resource_metadata"]),
					scopes:      strings.Fields(c.Params["scope"]),
				}
			}
		}
	}
	return challenge{}
}

// union returns each scope once, in the order of first mention, and leaves out those past MaxScopeBytes.
func union(lists ...[]string) []string {
	var all []string
	size := -1 // The first scope has no space before it.
	for _, scope := range slices.Concat(lists...) {
		if grown := size + 1 + len(scope); grown <= MaxScopeBytes && !slices.Contains(all, scope) {
			all, size = append(all, scope), grown
		}
	}
	return all
}

// widens reports whether more adds to the scopes in have.
func widens(have, more []string) bool { return len(union(have, more)) > len(union(have)) }
