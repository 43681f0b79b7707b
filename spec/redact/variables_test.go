package redact

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRandomValuesOfVariablesAreHidden(t *testing.T) {
	const (
		lower        = "abcdefghijklmnopqrstuvwxyz"
		digits       = "0123456789"
		alphanumeric = lower + "ABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits
		samples      = 2000
	)
	random := rand.New(rand.NewPCG(1, 2))
	// Random characters sometimes spell something like a word, and short values do so more often.
	for _, kind := range []struct {
		alphabet         string
		length, maxShown int
	}{
		{lower, 16, 40},
		{lower, 24, 0},
		{lower + digits, 16, 10},
		{alphanumeric, 12, 40},
		{alphanumeric, 16, 6},
		{alphanumeric + "!@#%^&*", 16, 6},
		{alphanumeric + "+/", 40, 0},
		{alphanumeric + "-_", 32, 0},
	} {
		var shown []string
		for range samples {
			value := make([]byte, kind.length)
			for i := range value {
				value[i] = kind.alphabet[random.IntN(len(kind.alphabet))]
			}
			if len(InValue("A", string(value))) == 0 {
				shown = append(shown, string(value))
			}
		}
		if len(shown) > kind.maxShown {
			t.Errorf("%d values of %d characters are shown, such as %s", len(shown), kind.length, shown[0])
		}
	}
}

func TestOrdinaryValuesOfVariablesStayReadable(t *testing.T) {
	for value := range strings.Lines(`production
		internationalization
		MyCompanyKnowledgeBaseServer
		XMLHttpRequestHandler
		postgresql-primary
		America/Los_Angeles
		Asia/Ho_Chi_Minh
		Europe/Amsterdam
		x86_64-unknown-linux-gnu
		gke_acme-prod_us-central1-a_k8s
		gpt-4o-mini-2024-07-18
		Qwen/Qwen2.5-72B-Instruct
		text-embedding-3-small
		v1.22.3-rc.1+build.5
		db.qzkxvjwpmtrnbhgd.supabase.co:5432
		localhost,127.0.0.1,.svc.cluster.local
		jkowalczyk@example.com
		arn:aws:iam::123456789012:role/ReadOnlyAccess
		ghcr.io/github/github-mcp-server:latest
		npm:typescript@5.4.2
		git@github.com:acme/widgets.git
		repos,issues,pull_requests,code_security
		application/vnd.github.v3+json
		application/json, text/event-stream
		en-US,en;q=0.9,de;q=0.8
		Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)
		--max-old-space-size=4096 --require=/tmp/x-Zq8xKw3Jv/hook.js
		-Xmx512m -XX:+UseG1GC -XX:MaxRAMPercentage=75 -Dfile.encoding=UTF-8
		host=db user=postgres dbname=inventory sslmode=verify-full
		mcp:*,express:router
		**/*.{js,jsx,ts,tsx}
		^(feature|bugfix)/.*$
		%Y-%m-%dT%H:%M:%S
		["read_file","write_file"]
		/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T
		/Users/ann/Library/Application Support/Qx7Zk2Wv9Jp4Xq
		https://example.com/v1/mcp?page=2
		สวัสดีชาวโลก
		SELECT_ONLY_QUERIES
		keep this very safe`) {
		value = strings.TrimSpace(value)
		if found := InValue("A", value); found != nil {
			t.Errorf("%q of %q is hidden", found, value)
		}
	}
}

func TestACredentialIsHiddenInTheConfigAndAloneInALog(t *testing.T) {
	for _, test := range []struct{ name, form, secret string }{
		{"AWS", "@@", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYzEXAMPLEKY"},
		{"AWS", "@@", "/JalrXUtnFEMI/K7MDENG/bPxRfiCYzEXAMPLEKY"},
		{"MAIL", "@@", "qzkx vjwp mtrn bhgd"},
		{"PGPASS", "@@", "correct-horse"},
		{"DBPWD", "@@", "correct-horse"},
		{"A", "Key @@", "qzkxvjwpmtrnbhgd"},
		{"A", "production-service-@@", "qzkxvjwpmtrnbhgd"},
		{"JAVA_OPTS", "-Ddb.password=@@", "sunshine"},
		{"JAVA_OPTS", "-Xmx1g -Dpw=@@", "sunshine"},
		{"A", "postgres:@@@tcp(db:3306)/x", "sun@shine"},
		{"A", "postgres:@@@proxy:8080", "sunshine"},
		{"DSN", "postgres:@@@unix(/run/db.sock)/x", "sunshine"},
		{"DSN", "host=db user=postgres password=@@ dbname=x", "sunshine"},
		{"A", "host=db password='@@' user=postgres", "morning sunshine"},
		{"DSN", "postgres://postgres:@@@db/x", "sunshine"},
		{"DSN", "Server=db;Uid=postgres;Pwd=@@;", "sunshine"},
		{"CREDENTIALS", `{"user":"postgres","password":"@@"}`, "sunshine"},
	} {
		value := strings.Replace(test.form, "@@", test.secret, 1)
		shown := maskWith(Mask).variable(test.name, value) + Args([]string{test.name + "=" + value})[0]
		if strings.Contains(shown, test.secret[len(test.secret)-5:]) {
			t.Errorf("%s is shown as %s", value, shown)
		}
		logged := NewScrubber(InValue(test.name, value)...).String("postgres refused <" + test.secret + ">")
		if logged != "postgres refused <***>" {
			t.Errorf("with %s, the log has: %s", value, logged)
		}
	}
}

func TestPasswordsInPropertiesAndBareAddressesAreMaskedInPlace(t *testing.T) {
	for arg, want := range map[string]string{
		"-Ddb.password=abc":              "-Ddb.password=***",
		"--jvm=-Da=-Dpass=abc":           "--jvm=-Da=-Dpass=***",
		"root:abc@tcp(db:3306)/x":        "root:***@tcp(db:3306)/x",
		"--db=root:abc@/x":               "--db=root:***@/x",
		"root:${P}@tcp(db)/x":            "root:${P}@tcp(db)/x",
		"node:22@sha256:1234abcd":        "node:22@sha256:1234abcd",
		"SSH_ASKPASS=/usr/bin/ask-a-key": "SSH_ASKPASS=/usr/bin/ask-a-key",
	} {
		if got := Args([]string{arg})[0]; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
