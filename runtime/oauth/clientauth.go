package oauth

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// The values of token_endpoint_auth_method for a client that has a secret, or nothing at all.
const (
	methodNone  = "none"
	methodBasic = "client_secret_basic"
	methodPost  = "client_secret_post"
)

const assertionLifetime = 5 * time.Minute

// clientAuth is how the client authenticates one request to an issuer.
type clientAuth struct {
	id     string
	secret string
	// inHeader means that id and secret go in the Authorization header instead of the form.
	inHeader bool
	// assertion is a signed JWT that takes the place of a secret.
	assertion string
}

// secretMethod chooses how to present a secret. An issuer that offers no method that we know gets it in the header.
func secretMethod(offered []string) string {
	for _, method := range []string{methodBasic, methodPost, methodNone} {
		if slices.Contains(offered, method) {
			return method
		}
	}
	return methodBasic
}

func secretAuth(id, secret, method string) clientAuth {
	if secret == "" || method == methodNone {
		return clientAuth{id: id}
	}
	return clientAuth{
		id:       id,
		secret:   secret,
		inHeader: method != methodPost,
	}
}

// authFor returns the authentication of a session's client to an endpoint of its issuer. A dynamically registered
// client uses the secret that it was given. Any other uses the configured private key, or else the configured secret.
//
// A key and a secret can each be presented in two ways, and metadata does not tell reliably which one an issuer wants
// from a given client. The argument alternative selects the less likely one.
func (o *oauthClient) authFor(sess *session, endpoint string, alternative bool) (clientAuth, error) {
	client := sess.Client
	registered := client.Registration != ""
	if !registered && o.privateKey != "" {
		assertion, err := o.signAssertion(sess, assertionAudience(sess.Authority, endpoint, alternative))
		return clientAuth{id: client.ID, assertion: assertion}, err
	}
	secret := o.clientSecret
	if registered {
		secret = client.Secret
	}
	o.reportSecrets(secret)
	method := cmp.Or(client.Method, secretMethod(sess.Authority.AuthMethods))
	if alternative {
		method = otherSecretMethod(method)
	}
	return secretAuth(client.ID, secret, method), nil
}

func otherSecretMethod(method string) string {
	if method == methodPost {
		return methodBasic
	}
	return methodPost
}

// assertionAudience returns the audience of an assertion that is sent to an endpoint: the issuer, or that endpoint.
// It is never another endpoint. A hostile issuer could name an honest one's token endpoint as its own, receive the
// assertion at its revocation endpoint, and replay it.
func assertionAudience(issuer authority, endpoint string, alternative bool) string {
	useEndpoint := issuer.provider().endpointAudience
	if alternative {
		useEndpoint = !useEndpoint
	}
	if useEndpoint {
		return endpoint
	}
	return issuer.audience()
}

// addToForm puts the authentication in a form, unless it belongs in the header.
func (a clientAuth) addToForm(form url.Values) {
	if a.inHeader || a.id == "" {
		return
	}
	form.Set("client_id", a.id)
	if a.secret != "" {
		form.Set("client_secret", a.secret)
	}
	if a.assertion != "" {
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", a.assertion)
	}
}

// signAssertion returns a JWT that authenticates a session's client to an audience.
func (o *oauthClient) signAssertion(sess *session, audience string) (string, error) {
	key, method, err := signingKey(o.privateKey, sess.Authority.SigningAlgs)
	if err != nil {
		return "", err
	}
	now := time.Now()
	assertion := jwt.NewWithClaims(method, jwt.MapClaims{
		"iss": sess.Client.ID,
		"sub": sess.Client.ID,
		"aud": audience,
		"jti": rand.Text(),
		"iat": now.Unix(),
		"exp": now.Add(assertionLifetime).Unix(),
	})
	if o.Config.KeyID != "" {
		assertion.Header["kid"] = o.Config.KeyID
	}
	signed, err := assertion.SignedString(key)
	if err != nil {
		return "", fmt.Errorf("sign with oauth.privateKey: %w", err)
	}
	return signed, nil
}

// signingKey parses a PEM key and chooses an algorithm for it. Only an RSA key leaves a choice among those offered.
func signingKey(pem string, offered []string) (crypto.PrivateKey, jwt.SigningMethod, error) {
	if key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(pem)); err == nil {
		return key, rsaMethod(offered), nil
	}
	if key, err := jwt.ParseECPrivateKeyFromPEM([]byte(pem)); err == nil {
		methods := []*jwt.SigningMethodECDSA{jwt.SigningMethodES256, jwt.SigningMethodES384, jwt.SigningMethodES512}
		for _, method := range methods {
			if method.CurveBits == key.Params().BitSize {
				return key, method, nil
			}
		}
	}
	if key, err := jwt.ParseEdPrivateKeyFromPEM([]byte(pem)); err == nil {
		return key, jwt.SigningMethodEdDSA, nil
	}
	return nil, nil, errors.New("oauth.privateKey is not an RSA, ECDSA or Ed25519 private key in unencrypted PEM; " +
		"convert it with openssl pkey")
}

func rsaMethod(offered []string) jwt.SigningMethod {
	for _, algorithm := range []string{"RS256", "PS256", "RS384", "PS384", "RS512", "PS512"} {
		if slices.Contains(offered, algorithm) {
			return jwt.GetSigningMethod(algorithm)
		}
	}
	return jwt.SigningMethodRS256
}
