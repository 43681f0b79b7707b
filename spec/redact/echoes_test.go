package redact

import (
	"encoding/base64"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestASecretIsMaskedHoweverItIsEscaped(t *testing.T) {
	const secret = `a/b+c= d~*'"<é😀\z`
	for name, echo := range map[string]string{
		"plain":              secret,
		"Go query":           url.QueryEscape(secret),
		"Go path":            url.PathEscape(secret),
		"Python quote":       `a/b%2Bc%3D%20d~%2A%27%22%3C%C3%A9%F0%9F%98%80%5Cz`,
		"encodeURIComponent": `a%2Fb%2Bc%3D%20d~*'%22%3C%C3%A9%F0%9F%98%80%5Cz`,
		"URLSearchParams":    `a%2Fb%2Bc%3D+d%7E*%27%22%3C%C3%A9%F0%9F%98%80%5Cz`,
		"lower case":         strings.ToLower(url.QueryEscape(secret)),
		"twice":              url.QueryEscape(url.QueryEscape(secret)),
		"ASCII JSON":         `a\/b\u002Bc= d~*'\"\u003c\u00e9\ud83d\ude00\\z`,
		"JSON in JSON":       `a/b+c= d~*'\\\"<é😀\\\\z`,
		"Python bytes":       `a/b+c= d~*\'"<\xc3\xa9\xf0\x9f\x98\x80\\z`,
		"HTML":               html.EscapeString(secret),
		"base64":             base64.StdEncoding.EncodeToString([]byte(secret)),
		"quoted base64":      url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(secret))),
		"base64url":          base64.RawURLEncoding.EncodeToString([]byte(secret)),
	} {
		if got := NewScrubber(secret).String(`100% \n%20 ` + echo + " &amp;"); got != `100% \n%20 *** &amp;` {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestBasicAuthIsMaskedInBothDirections(t *testing.T) {
	const password = "hunter2hunter"
	for _, user := range []string{"a", "ab", "abc"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
		got := NewScrubber(password).String(encoded)
		if !strings.Contains(got, Mask) || len(got) > len(encoded)-len(password) {
			t.Errorf("%s became %s", encoded, got)
		}
		if got := NewScrubber("Basic " + encoded).String("bad " + password); got != "bad ***" {
			t.Errorf("got %s", got)
		}
	}
}

func longToken() string {
	var token strings.Builder
	for i := range 300 {
		token.WriteString("Q" + strconv.Itoa(i*7919) + "/")
	}
	return token.String()
}

func TestNoCutLeavesAPieceOfASecret(t *testing.T) {
	for _, secret := range []string{longToken(), "Q " + longToken(), "Qhunter2", strings.Repeat("Q", 900)} {
		scrubber := NewScrubber(secret)
		line := strings.Repeat(".", 600) + secret + " and " + url.QueryEscape(secret) + strings.Repeat(".", 600)
		for cut := 0; cut < len(line); cut += 7 {
			if got := scrubber.Truncated(line[:cut]); strings.Contains(got, "Q") {
				t.Fatalf("a cut at %d leaves %s", cut, got)
			}
		}
	}
}

func TestPiecesOfATokenAreMaskedButNotThoseOfAnAddress(t *testing.T) {
	token := longToken()
	scrubber := NewScrubber(token, "https://example.com/some/path/mcp")
	for start := range 200 {
		if got := scrubber.String("<" + token[start:start+minTokenPiece] + ">"); got != "<***>" {
			t.Fatalf("got %s", got)
		}
	}
	const ordinary = "see https://example.com/some/page"
	if got := scrubber.String(ordinary); got != ordinary {
		t.Errorf("got %s", got)
	}
}

func TestOverlappingAndMultilineSecretsAreMaskedWhole(t *testing.T) {
	scrubber := NewScrubber("abcdefgh", "defghij", "first-line\r\nsecond-line\nend")
	for _, text := range []string{"abcdefghij", "second-line", `first-line\r\nsecond-line\nend`} {
		if got := scrubber.String(text); got != Mask {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func FuzzScrubber(f *testing.F) {
	f.Add("hunter2é", `%\u12&#x;\xc3`)
	f.Add("\xa9hunter2", `\u00e9hunter2\u00e9`)
	f.Fuzz(func(t *testing.T, secret, around string) {
		secret = strings.TrimSpace(secret)
		got := NewScrubber(secret).String(around + secret + around)
		if len(secret) >= minSecretLength && !strings.Contains(secret, "*") && strings.Contains(got, secret) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestVariablesAndHeadersAreHiddenWhenInDoubt(t *testing.T) {
	for wantHidden, assignments := range map[bool]string{
		true: `API_KEY_PROD=plain SECRET_KEY_BASE=plain TOKEN_NOTION=plain DB_PW=plain apiKeyProd=plain
			X-Api-Key-Live=plain DB_PASSWORD_PROD=123456789012 LICENCE=9f86d081884c7d659a2feaa0c55ad015
			A=9f86d081884c7d65 B=wJalrXUtnFEMI/K7MDENG/bPxRfiCY9zK3x1mQ8aB C=123456:AAH4dqTcvCH1vGWJxfSeofSAs0K5PA
			D=x7$Kp2!mQ9#vL4zR8w E=${E:-9f86d081884c7d659a2feaa0c55ad015} SESSION_ID=9f86d081884c7d659a2feaa0
			F=3f2b8c1e-7a54-4d09-9c6b-1e2f3a4b5c6d G=/k3Jx9+Qm2Lp8Zr4Tv6Wy1Bn5Cd7Fg0H=`,
		false: `PATH=/usr/bin:/opt/a1B2c3D4e5F6g7H8/bin KUBECONFIG=~/.kube/config LOG_LEVEL=debug PORT=8080
			MAX_TOKENS=4096 TOKEN_BUDGET=4096 AUTH_MODE=basic TOKEN_STORE=/var/tokens AUTH_SERVICE=https://h/x
			SSH_AUTH_SOCK=/tmp/ssh-Xk3j9Qw2Lp/agent.1 A=claude-3-5-sonnet-20241022 B=mistralai/Mixtral-8x7B-v0.1
			C=us.anthropic.claude-3-7-sonnet-20250219-v1:0 D=data/2024/q1/v2/run3/out LANG=en_US.UTF-8
			TENANT_ID=3f2b8c1e-7a54-4d09-9c6b-1e2f3a4b5c6d E=${A1B2C3D4E5F6A7B8C9D0} F=12345678901234567890
			AUTH0_DOMAIN=example.auth0.com PUBLIC_KEY_ALGO=rsa passEnv=HOME G=2024-01-01T00:00:00Z`,
	} {
		for assignment := range strings.FieldsSeq(assignments) {
			name, value, _ := strings.Cut(assignment, "=")
			member := `{"` + name + `":"` + value + `"}`
			hidden := []bool{
				len(InValue(name, value)) > 0,
				strings.Contains(string(JSON(jsontext.Value(`{"env":`+member+`}`), Mask)), Mask),
				strings.Contains(string(JSON(jsontext.Value(`{"headers":`+member+`}`), Mask)), Mask),
				len(InArgs([]string{"-e", assignment})) > 0,
			}
			if slices.Contains(hidden, !wantHidden) {
				t.Errorf("%s is hidden: %v", assignment, hidden)
			}
		}
	}
}
