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

// The ways for a client to authenticate with a secret, or without.
const (
	methodNone  = "none"
	methodBasic = "client_secret_basic"
	methodPost  = "client_secret_post"
)

const assertionLifetime = 5 * time.Minute

// proof is a client's authentication for one request.
type proof struct {
	id, secret string
	// basic puts id and secret in the Authorization header instead of the form.
	basic bool
	// assertion is a signed JWT that stands in for a secret.
	assertion string
}

// secretMethod chooses how to present a secret. An issuer that lists no methods takes the header.
func secretMethod(offered []string) string {
	for _, method := range []string{methodBasic, methodPost, methodNone} {
		if slices.Contains(offered, method) {
			return method
		}
	}
	return methodBasic
}

func secretProof(id, secret, method string) proof {
	if secret == "" || method == methodNone {
		return proof{id: id}
	}
	return proof{id: id, secret: secret, basic: method != methodPost}
}

// prove authenticates a session's client to its issuer.
func (a *agent) prove(s *session) (proof, error) {
	secret := s.Client.Secret
	if s.Client.Registration == "" {
		if a.privateKey != "" {
			assertion, err := a.signAssertion(s)
			return proof{id: s.Client.ID, assertion: assertion}, err
		}
		secret = a.clientSecret
	}
	a.reveal(secret)
	return secretProof(s.Client.ID, secret, cmp.Or(s.Client.Method, secretMethod(s.Authority.AuthMethods))), nil
}

// addTo puts the proof in a form, unless it goes in the header.
func (p proof) addTo(form url.Values) {
	if p.basic || p.id == "" {
		return
	}
	form.Set("client_id", p.id)
	if p.secret != "" {
		form.Set("client_secret", p.secret)
	}
	if p.assertion != "" {
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", p.assertion)
	}
}

// signAssertion names the issuer as the audience. The token endpoint would not
// do, since one issuer can name another's endpoint and replay the assertion there.
func (a *agent) signAssertion(s *session) (string, error) {
	key, method, err := signingKey(a.privateKey, s.Authority.SigningAlgs)
	if err != nil {
		return "", err
	}
	now := time.Now()
	assertion := jwt.NewWithClaims(method, jwt.MapClaims{
		"iss": s.Client.ID, "sub": s.Client.ID, "aud": s.Authority.Issuer, "jti": rand.Text(),
		"iat": now.Unix(), "exp": now.Add(assertionLifetime).Unix(),
	})
	if a.Config.KeyID != "" {
		assertion.Header["kid"] = a.Config.KeyID
	}
	signed, err := assertion.SignedString(key)
	if err != nil {
		return "", fmt.Errorf("sign with oauth.privateKey: %w", err)
	}
	return signed, nil
}

// signingKey reads a PEM key, and chooses an algorithm for it that the issuer offers.
func signingKey(pem string, offered []string) (crypto.PrivateKey, jwt.SigningMethod, error) {
	if key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(pem)); err == nil {
		for _, alg := range []string{"RS256", "PS256", "RS384", "PS384", "RS512", "PS512"} {
			if slices.Contains(offered, alg) {
				return key, jwt.GetSigningMethod(alg), nil
			}
		}
		return key, jwt.SigningMethodRS256, nil
	}
	if key, err := jwt.ParseECPrivateKeyFromPEM([]byte(pem)); err == nil {
		for _, method := range []*jwt.SigningMethodECDSA{jwt.SigningMethodES256, jwt.SigningMethodES384, jwt.SigningMethodES512} {
			if method.CurveBits == key.Params().BitSize {
				return key, method, nil
			}
		}
	}
	if key, err := jwt.ParseEdPrivateKeyFromPEM([]byte(pem)); err == nil {
		return key, jwt.SigningMethodEdDSA, nil
	}
	return nil, nil, errors.New("oauth.privateKey is not an RSA, ECDSA or Ed25519 private key in unencrypted PEM; convert it with openssl pkey")
}
