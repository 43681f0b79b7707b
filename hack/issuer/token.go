package issuer

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
)

// ForbiddenScope is a scope that no client is granted without a browser.
const ForbiddenScope = "forbidden"

type answer struct {
	AccessToken  string `json:"access_token,omitempty"`
	TokenType    string `json:"token_type,omitempty"`
	ExpiresIn    int    `json:"expires_in,omitzero"`
	RefreshToken string `json:"refresh_token,omitempty"`
	Error        string `json:"error,omitempty"`
	Description  string `json:"error_description,omitempty"`
}

// refuse echoes what it turns down, as careless issuers do, so that a client which prints the description is caught.
func refuse(code, echoed string) answer {
	return answer{Error: code, Description: "cannot accept " + echoed}
}

func (i *Issuer) serveToken(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	var (
		result answer
		down   bool
		hook   func()
	)
	i.locked(func() {
		i.stats.TokenRequests++
		down = i.outage
		hook = i.onToken
		if !down {
			result = i.token(r)
		}
	})
	if hook != nil {
		hook()
	}
	switch {
	case down:
		http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
	case result.Error != "":
		reply(w, http.StatusBadRequest, result)
	default:
		reply(w, http.StatusOK, result)
	}
}

// token, and all that it calls, needs mu.
func (i *Issuer) token(r *http.Request) answer {
	id, secret, ok := i.authenticate(r)
	if !ok {
		return refuse("invalid_client", secret)
	}
	form := r.PostForm
	asked := &grant{client: id, resource: form.Get("resource"), scopes: strings.Fields(form.Get("scope"))}
	if asked.resource == "" {
		return refuse("invalid_target", "no resource")
	}
	if slices.Contains(asked.scopes, ForbiddenScope) {
		return refuse("invalid_scope", ForbiddenScope)
	}
	switch form.Get("grant_type") {
	case "authorization_code":
		return i.redeemCode(asked, form)
	case "refresh_token":
		return i.rotate(asked, form.Get("refresh_token"))
	case "client_credentials":
		if client := i.clients[id]; client.Secret == "" && client.Key == nil {
			return refuse("unauthorized_client", "a public client")
		}
	case "urn:ietf:params:oauth:grant-type:token-exchange":
		return i.exchange(asked, form)
	case "urn:ietf:params:oauth:grant-type:jwt-bearer":
		vouched := take(i.assertions, form.Get("assertion"))
		if vouched == nil || vouched.resource != asked.resource {
			return refuse("invalid_grant", form.Get("assertion"))
		}
	default:
		return refuse("unsupported_grant_type", form.Get("grant_type"))
	}
	i.stats.Grants++
	return i.issue(asked, false)
}

func take(from map[string]*grant, key string) *grant {
	defer delete(from, key)
	return from[key]
}

func (i *Issuer) authenticate(r *http.Request) (id, secret string, ok bool) {
	id, secret = r.PostForm.Get("client_id"), r.PostForm.Get("client_secret")
	if user, password, basic := r.BasicAuth(); basic {
		id, _ = url.QueryUnescape(user)
		secret, _ = url.QueryUnescape(password)
	}
	client, known := i.clients[id]
	if client.Key == nil {
		return id, secret, known && client.Secret == secret
	}
	_, err := jwt.Parse(r.PostForm.Get("client_assertion"), func(*jwt.Token) (any, error) { return client.Key, nil },
		jwt.WithAudience(i.URL), jwt.WithIssuer(id), jwt.WithSubject(id), jwt.WithExpirationRequired())
	return id, secret, err == nil
}

func (i *Issuer) redeemCode(asked *grant, form url.Values) answer {
	g := take(i.codes, form.Get("code"))
	if g == nil || g.client != asked.client || g.resource != asked.resource || g.redirect != form.Get("redirect_uri") ||
		g.challenge != oauth2.S256ChallengeFromVerifier(form.Get("code_verifier")) {
		return refuse("invalid_grant", form.Get("code"))
	}
	i.stats.Logins++
	return i.issue(g, !i.options.NoRefresh)
}

func (i *Issuer) rotate(asked *grant, value string) answer {
	old := i.refresh[value]
	if old != nil && old.spent {
		i.stats.Reuses++
		old.revoked = true
	}
	if old == nil || old.revoked || old.client != asked.client || old.resource != asked.resource {
		return refuse("invalid_grant", value)
	}
	old.spent = true
	i.stats.Refreshes++
	return i.issue(old.grant, true)
}

func (i *Issuer) exchange(asked *grant, form url.Values) answer {
	if i.idToken == "" || form.Get("subject_token") != i.idToken || form.Get("audience") != i.URL ||
		form.Get("requested_token_type") != "urn:ietf:params:oauth:token-type:id-jag" {
		return refuse("invalid_grant", form.Get("subject_token"))
	}
	assertion := i.mint("jag")
	i.assertions[assertion] = asked
	return answer{AccessToken: assertion, TokenType: "N_A"}
}

func (i *Issuer) issue(g *grant, refreshable bool) answer {
	result := answer{AccessToken: i.mint("access"), TokenType: "Bearer", ExpiresIn: int(i.options.Lifetime.Seconds())}
	i.access[result.AccessToken] = accessToken{grant: g, expires: time.Now().Add(i.options.Lifetime)}
	if refreshable {
		result.RefreshToken = i.mint("refresh")
		i.refresh[result.RefreshToken] = &refreshToken{grant: g}
	}
	return result
}

func (i *Issuer) serveRevoke(w http.ResponseWriter, r *http.Request) {
	value := r.PostFormValue("token")
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.outage {
		http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
		return
	}
	if _, secret, ok := i.authenticate(r); !ok {
		reply(w, http.StatusUnauthorized, refuse("invalid_client", secret))
		return
	}
	i.stats.Revocations++
	delete(i.access, value)
	// A spent token ends nothing, so that a client which revokes the wrong one is caught.
	if token := i.refresh[value]; token != nil && !token.spent {
		token.revoked = true
	}
}
