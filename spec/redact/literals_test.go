package redact

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestSecretKeyGoesByTheWordsOfAName(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "GITHUB_TOKEN Authorization X-API-Key apiKey APIKey AWS_SECRET_ACCESS_KEY clientSecret PGPASSWORD MYSQL_PWD --token TOKEN_2 Cookie privateKey",
		false: "PATH PWD TOKEN_FILE tokenUrl MAX_TOKENS key keyId mainKey PUBLIC_KEY AUTHOR BYPASS oauth",
	} {
		for name := range strings.FieldsSeq(names) {
			if SecretKey(name) != want {
				t.Errorf("SecretKey(%q) = %v", name, !want)
			}
		}
	}
}

func TestURLMasksCredentialsAndKeepsTheRest(t *testing.T) {
	for address, want := range map[string]string{
		"https://user:pw@h/mcp?token=abc&API-Key=def&page=2": "https://***:***@h/mcp?token=***&API-Key=***&page=2",
		"https://user@h":                     "https://***@h",
		"postgres://u:p@ss@h/db":             "postgres://***:***@h/db",
		"postgres://u:p#s?s@h/db":            "postgres://***:***@h/db",
		"https://h/@scope/x?to=a@b":          "https://h/@scope/x?to=a@b",
		"https://h:8080?to=a@b":              "https://h:8080?to=a@b",
		"https://${U}:${P}@h/?key=${K}":      "https://${U}:${P}@h/?key=${K}",
		"${BASE}/?key=abc#access_token=defg": "${BASE}/?key=***#access_token=***",
	} {
		if got := URL(address); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestArgsMasksEveryFormOfSecret(t *testing.T) {
	for line, want := range map[string]string{
		"--token|abc|--port|80":                         "--token|***|--port|80",
		"--api-key=abc|-e|DB_PASSWORD=a b|A=1":          "--api-key=***|-e|DB_PASSWORD=***|A=1",
		"--header|Authorization: Bearer abc":            "--header|Authorization: ***",
		"--header=X-Api-Key:abc":                        "--header=X-Api-Key:***",
		"--header|Authorization:Bearer ${T}":            "--header|Authorization:Bearer ${T}",
		"--token|${T}|--token|${T:-abc}":                "--token|${T}|--token|***",
		"--no-auth|server|--auth|--verbose":             "--no-auth|server|--auth|--verbose",
		"--key|tls.pem|--url=https://u:p@h":             "--key|tls.pem|--url=https://***:***@h",
		"-c|A=1 run --password abc now":                 "-c|A=1 run --password *** now",
		"Server=db;User Id=sa;Password=a@b;A=1|DSN=x":   "Server=db;User Id=sa;Password=***;A=1|DSN=***",
		"sqlserver://h;user=sa;password=a|A=1;Pwd=b c":  "sqlserver://h;user=sa;password=***|A=1;Pwd=***",
		"--user|me:abc|-u|${U}:${P}":                    "--user|***:***|-u|${U}:${P}",
		"ghp_0123456789abcdefghij":                      "***",
		`--config|{"apiKey":"abc","n":1}|{ "n": 1 }|{}`: `--config|{"apiKey":"***","n":1}|{ "n": 1 }|{}`,
	} {
		if got := strings.Join(Args(strings.Split(line, "|")), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := InArgs([]string{"--token", "abc", "https://h/?key=def", "x"}); !slices.Equal(got, []string{"abc", "def"}) {
		t.Errorf("found %q", got)
	}
}

func TestAKeyThatNothingNamesIsKnownByItsForm(t *testing.T) {
	for _, key := range []string{
		"ZjQ5YTk3MDItYjM1Ny00MzAwLWI3ZTc6OTk4==", "3f2b8c1e-7a54-4d09-9c6b-1e2f3a4b5c6d", "fc-0123456789abcdef0a1b2c3d4e5f6789",
		"private_zctpwlX7ZkIAr7oqdfLPxw", "sk-ak-abcdefghijklmnopqrstu", "a1b2c3d4e5f6a7b8c9d0",
	} {
		for _, line := range []string{"https://h/s/KEY/mcp", "${BASE}/KEY?config=KEY", "-y|server|KEY", "-t|KEY|--license=KEY", "-c|relay https://h/KEY"} {
			args := strings.Split(strings.ReplaceAll(line, "KEY", key), "|")
			got := strings.Join(Args(args), "|")
			if strings.HasPrefix(line, "$") {
				got = URL(args[0])
			} else if !slices.Contains(InArgs(args), key) {
				t.Errorf("%s is not found in %s", key, line)
			}
			if got != strings.ReplaceAll(line, "KEY", Mask) {
				t.Errorf("got %s", got)
			}
		}
	}
}

func TestNamesAndIdentifiersAreNoKeys(t *testing.T) {
	args := strings.Fields(`a1b2c3d4e5f6a7b8c9d mcp-server-s3-ec2-k8s-v2 MyCompanyKnowledgeBaseServer Meta-Llama-3-70B-Instruct 12345678901234567890123
		@modelcontextprotocol/server-memory /srv/3f2b8c1e-7a54-4d09-9c6b-1e2f3a4b5c6d --tenant-id 3f2b8c1e-7a54-4d09-9c6b-1e2f3a4b5c6d -u 1000:1000
		https://raw.githubusercontent.com/a/b/0a1b2c3d4e0a1b2c3d4e0a1b2c3d4e0a1b2c3d4e/x.py http://a1b2c3d4e5f6a7b8c9d0/mcp https://h/${A1B2C3D4E5F6A7B8C9D0}/mcp`)
	if found := InArgs(args); found != nil {
		t.Errorf("found %q", found)
	}
}

func TestJSONMasksLiteralsAndKeepsReferences(t *testing.T) {
	const entry = `{"args":["--token","S",1],"env":{"API_KEY":"S","B_TOKEN":"${B}","C_TOKEN":{"source":"env","id":"C"},"DB":"pg://S:S@h","N":1.10},` +
		`"headers":{"Authorization":"S"},"auth":"oauth","oauth":{"clientSecret":"S"},"clientKey":"/k","pins":{"get_token":"d"}}`
	if got, want := JSON(jsontext.Value(entry), "#"), strings.ReplaceAll(entry, "S\"", "#\""); string(got) != strings.Replace(want, "S:S", "#:#", 1) {
		t.Errorf("got %s", got)
	}
	if got := JSONAt([]string{"gateway", "auth", "password"}, jsontext.Value("123456"), Mask); string(got) != `"***"` {
		t.Errorf("got %s", got)
	}
	if got := JSON(jsontext.Value(`{"token": "S`), Mask); string(got) != `"***"` {
		t.Errorf("got %s", got)
	}
}

func FuzzArgs(f *testing.F) {
	f.Add("--header=Authorization: Bearer x", "https://u:p@h/?key=1#a")
	f.Add(`{"token":"x"}`, "a b  --token c")
	f.Fuzz(func(t *testing.T, first, second string) {
		if got := Args([]string{first, "--", "--token", "hunter2", second}); got[3] != Mask {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAServerNamedPinsKeepsItsSecrets(t *testing.T) {
	if got := string(JSON([]byte(`{"pins":{"url":"https://a.example/?token=secret"}}`), "S")); got != `{"pins":{"url":"https://a.example/?token=S"}}` {
		t.Errorf("got %s", got)
	}
}
