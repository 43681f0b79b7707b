package issuer

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

// Protect returns a handler that admits only requests with a live token for
// their own origin. It also serves the resource's metadata, so mount it at the root.
func (i *Issuer) Protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := "http://" + r.Host
		if r.TLS != nil {
			origin = "https://" + r.Host
		}
		if r.URL.Path == resourceMetadataPath {
			reply(w, http.StatusOK, oauthex.ProtectedResourceMetadata{
				Resource:             origin,
				AuthorizationServers: []string{i.URL},
			})
			return
		}
		status, code, required := i.judge(r.Header.Get("Authorization"), origin)
		if status == http.StatusOK {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer error=%q, scope=%q, resource_metadata=%q",
			code, strings.Join(required, " "), origin+resourceMetadataPath))
		w.WriteHeader(status)
	})
}

func (i *Issuer) judge(authorization, origin string) (status int, code string, required []string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	value, bearer := strings.CutPrefix(authorization, "Bearer ")
	token, known := i.access[value]
	live := bearer && known && !token.revoked && !time.Now().After(token.expires)
	if !live || !strings.HasPrefix(token.resource+"/", origin+"/") {
		return http.StatusUnauthorized, "invalid_token", i.required
	}
	for _, scope := range i.required {
		if !slices.Contains(token.scopes, scope) {
			return http.StatusForbidden, "insufficient_scope", i.required
		}
	}
	return http.StatusOK, "", nil
}
