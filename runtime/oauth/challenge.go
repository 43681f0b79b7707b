package oauth

import (
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// insufficientScope is the error code of a challenge to a valid token that lacks a scope.
const insufficientScope = "insufficient_scope"

// challenge is what a server's WWW-Authenticate header says about bearer tokens.
type challenge struct {
	errorCode   string
	metadataURL string
	scopes      []string
}

// parseChallenge returns the first Bearer challenge in a header, or the zero value if there is none.
func parseChallenge(header http.Header) challenge {
	for _, value := range header.Values("WWW-Authenticate") {
		// The SDK rejects an empty parameter, such as the common realm="". A blank one means the same to us.
		value = strings.ReplaceAll(value, `=""`, `=" "`)
		challenges, _ := oauthex.ParseWWWAuthenticate([]string{value})
		for _, parsed := range challenges {
			if parsed.Scheme == "bearer" {
				return challenge{
					errorCode:   parsed.Params["error"],
					metadataURL: strings.TrimSpace(parsed.Params["resource_metadata"]),
					scopes:      strings.Fields(parsed.Params["scope"]),
				}
			}
		}
	}
	return challenge{}
}
