package oauth

import (
	"context"
	"errors"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// grantedToken is a token, with the scope that the issuer says it has.
type grantedToken struct {
	token

	// scope is empty if the issuer did not say.
	scope string
}

// tokenResponse is an issuer's answer to a token request that it accepts.
type tokenResponse struct {
	AccessToken  looseText `json:"access_token"`
	RefreshToken looseText `json:"refresh_token"`
	Scope        looseText `json:"scope"`
	// ExpiresIn is a number of seconds, which some issuers put in quotes.
	ExpiresIn jsontext.Value `json:"expires_in"`
	// AuthedUser is where Slack puts a user's token.
	AuthedUser *tokenResponse `json:"authed_user"`
}

// lifetime returns how long the token lasts, or zero if that is unknown. A negative lifetime would cause endless
// refreshes, so it counts as unknown, and the token is used until the server answers 401.
func (r tokenResponse) lifetime() time.Duration {
	seconds, err := strconv.ParseFloat(strings.Trim(string(r.ExpiresIn), `"`), 64)
	if err != nil || math.IsNaN(seconds) || seconds < 1 {
		return 0
	}
	return time.Duration(min(seconds, math.MaxInt32)) * time.Second
}

// postGrant posts a grant to a token endpoint. A refusal is an *issuerError. The oauth2 package is not used, because
// it cannot read the answers of Slack and Supabase, and leaves the resource parameter out of a refresh.
func (o *oauthClient) postGrant(
	ctx context.Context, endpoint string, auth clientAuth, form url.Values,
) (grantedToken, error) {
	requestedAt := time.Now()
	resp, err := o.postForm(ctx, endpoint, auth, form)
	if err != nil {
		return grantedToken{}, err
	}
	defer resp.Body.Close()
	data, err := readAnswer(resp, scrubberFor(auth, form))
	if err != nil {
		return grantedToken{}, err
	}
	var answer tokenResponse
	parseJSON(data, &answer)
	if answer.AccessToken == "" && answer.AuthedUser != nil {
		answer = *answer.AuthedUser
	}
	if answer.AccessToken == "" {
		return grantedToken{}, errors.New("the issuer's answer has no access_token")
	}

	// Round(0) drops the reading of the monotonic clock, which stands still while a laptop sleeps.
	issued := token{
		Access:   string(answer.AccessToken),
		Refresh:  string(answer.RefreshToken),
		IssuedAt: requestedAt.Round(0),
	}
	if lifetime := answer.lifetime(); lifetime > 0 {
		issued.ExpiresAt = time.Now().Add(lifetime).Round(0)
	}
	o.reportSecrets(issued.Access, issued.Refresh)
	return grantedToken{token: issued, scope: string(answer.Scope)}, nil
}

// scrubberFor returns a Scrubber for the secrets in a token request, which an issuer may repeat in its error.
func scrubberFor(auth clientAuth, form url.Values) *redact.Scrubber {
	return redact.NewScrubber(
		auth.secret,
		auth.assertion,
		form.Get("refresh_token"),
		form.Get("code"),
		form.Get("code_verifier"),
		form.Get("assertion"),
		form.Get("subject_token"),
	)
}
