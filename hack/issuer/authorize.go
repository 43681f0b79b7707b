package issuer

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Approve consents to an authorization URL, as a user would, and returns where the browser would go next.
func (i *Issuer) Approve(authorizationURL string) (string, error) {
	endpoint, rawQuery, _ := strings.Cut(authorizationURL, "?")
	if endpoint != i.URL+"/authorize" {
		return "", fmt.Errorf("%q is not this issuer's authorization endpoint", endpoint)
	}
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return "", err
	}
	if query.Get("response_type") != "code" || query.Get("code_challenge_method") != "S256" {
		return "", errors.New("only the code flow with S256 is supported")
	}
	for _, name := range []string{"redirect_uri", "state", "code_challenge", "resource"} {
		if query.Get(name) == "" {
			return "", fmt.Errorf("%s is missing", name)
		}
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	id := query.Get("client_id")
	if _, known := i.clients[id]; !known {
		return "", fmt.Errorf("unknown client %q", id)
	}
	code := i.mint("code")
	i.codes[code] = &grant{
		client: id, resource: query.Get("resource"), redirect: query.Get("redirect_uri"),
		challenge: query.Get("code_challenge"), scopes: strings.Fields(query.Get("scope")),
	}
	params := url.Values{"code": {code}, "state": {query.Get("state")}, "iss": {i.URL}}
	return query.Get("redirect_uri") + "?" + params.Encode(), nil
}

func (i *Issuer) serveAuthorize(w http.ResponseWriter, r *http.Request) {
	redirect, err := i.Approve(i.URL + "/authorize?" + r.URL.RawQuery)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	http.Redirect(w, r, redirect, http.StatusFound)
}
