package secrets

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// newProvider returns a provider whose file or program has the given content.
func newProvider(t *testing.T, source spec.SecretSource, content string) *spec.SecretProvider {
	t.Helper()
	path := filepath.Join(t.TempDir(), "provider")
	if source == spec.FromExec {
		content = "#!/bin/sh\n" + content
	}
	must(t, os.WriteFile(path, []byte(content), 0o700))
	return &spec.SecretProvider{
		Name:      "p",
		Source:    source,
		Path:      path,
		TimeoutMs: spec.MaxProviderTimeoutMs,
		MaxBytes:  spec.DefaultProviderBytes,
		JSONOnly:  true,
	}
}

func providedBy(provider *spec.SecretProvider, id string) spec.Value {
	return spec.Value{Ref: &spec.SecretRef{Source: provider.Source, ID: id, Provider: provider}}
}

func wantSecret(t *testing.T, provider *spec.SecretProvider, id, want string) {
	t.Helper()
	resolver := Resolver{Env: map[string]string{"T_PASSED": "passed"}}
	if got, err := resolver.Resolve(t.Context(), providedBy(provider, id)); err != nil || got != want {
		t.Errorf("%s is %q (%v), want %q", id, got, err, want)
	}
}

func wantRefusal(t *testing.T, provider *spec.SecretProvider, id, want string) {
	t.Helper()
	_, err := Resolver{}.Resolve(t.Context(), providedBy(provider, id))
	wantError(t, err, want)
	if err != nil && strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error has the secret: %v", err)
	}
}

func TestAFileProviderGivesTheValueAtAPointerOrItsWholeFile(t *testing.T) {
	keys := newProvider(t, spec.FromFile, "\ufeff"+` {"a/b": {"list": ["x", "hunter2"]}, "blank": " "}`)
	wantSecret(t, keys, "/a~1b/list/1", "hunter2")
	wantRefusal(t, keys, "/a~1b/list/2", "no such value")
	wantRefusal(t, keys, "/missing/x", "no such value")
	wantRefusal(t, keys, "/a~1b", "not a string")
	wantRefusal(t, keys, "/blank", "empty")
	if got := (Resolver{}).Files(providedBy(keys, "/a")); !slices.Equal(got, []string{keys.Path}) {
		t.Errorf("the files to watch are %q", got)
	}

	single := newProvider(t, spec.FromFile, "hunter2\r\n")
	wantRefusal(t, single, "/a", "not a JSON object")
	single.SingleValue = true
	wantSecret(t, single, "value", "hunter2")
	single.MaxBytes = 3
	wantRefusal(t, single, "value", "maxBytes")
}

func TestAProviderThatOthersCouldTamperWithIsRefused(t *testing.T) {
	for source, openMode := range map[spec.SecretSource]os.FileMode{spec.FromFile: 0o640, spec.FromExec: 0o770} {
		provider := newProvider(t, source, "{}")
		must(t, os.Chmod(provider.Path, openMode))
		wantRefusal(t, provider, "a", "too open")

		provider = newProvider(t, source, "{}")
		must(t, os.Symlink(provider.Path, provider.Path+".link"))
		provider.Path += ".link"
		wantRefusal(t, provider, "a", "symbolic link")

		provider = newProvider(t, source, "{}")
		if err := os.Chown(provider.Path, os.Getuid()+1, -1); err == nil {
			wantRefusal(t, provider, "a", "another user")
		}
	}

	linked := newProvider(t, spec.FromFile, "{}")
	must(t, os.Link(linked.Path, linked.Path+".link"))
	wantRefusal(t, linked, "/a", "hard link")

	untrusted := newProvider(t, spec.FromExec, "")
	untrusted.TrustedDirs = []string{t.TempDir()}
	wantRefusal(t, untrusted, "a", "trustedDirs")
}

func TestAnExecProviderGetsTheRequestAndOnlyItsOwnVariables(t *testing.T) {
	t.Setenv("T_PRIVATE", "private")
	provider := newProvider(t, spec.FromExec, `read -r request
		[ "$request" = '{"protocolVersion":1,"provider":"p","ids":["a/b"]}' ] && [ -f provider ] || exit 1
		echo "{\"protocolVersion\":1,\"values\":{\"a/b\":\"$1,$T_SET,$T_PASSED,$T_PRIVATE\"}}"`)
	provider.TrustedDirs = []string{filepath.Dir(provider.Path)}
	wantSecret(t, provider, "a/b", ",,,")
	provider.Args = []string{"arg"}
	provider.Env = map[string]string{"T_SET": "set"}
	provider.PassEnv = []string{"T_PASSED"}
	wantSecret(t, provider, "a/b", "arg,set,passed,")
}

func TestAnExecProviderMayPrintTheBareSecretOnlyIfAllowed(t *testing.T) {
	for _, script := range []string{`echo hunter2`, `echo '"hunter2"'`} {
		provider := newProvider(t, spec.FromExec, script)
		wantRefusal(t, provider, "a", "jsonOnly")
		provider.JSONOnly = false
		wantSecret(t, provider, "a", "hunter2")
	}
}

func TestABareSecretMayBeAJSONObjectUnlessItIsAResponse(t *testing.T) {
	const credential = `{"type":"service_account","private_key":"hunter2"}`
	printing := func(output string) *spec.SecretProvider {
		provider := newProvider(t, spec.FromExec, "echo '"+output+"'")
		provider.JSONOnly = false
		return provider
	}
	wantSecret(t, printing(credential), "a", credential)
	wantSecret(t, printing(`{"protocolVersion":1,"values":{"a":"hunter2"}}`), "a", "hunter2")
	wantRefusal(t, printing(`{"protocolVersion":2,"values":{"a":"hunter2"}}`), "a", "as a JSON string")
	wantRefusal(t, printing(`{"errors":{"a":{}}}`), "a", "as a JSON string")
}

func TestTheFailuresOfAnExecProviderNeverQuoteIt(t *testing.T) {
	for script, want := range map[string]string{
		`echo '{"protocolVersion":2,"values":{"a":"hunter2"}}'`:            "protocolVersion",
		`echo '{"protocolVersion":1,"values":{"b":"hunter2"}}'`:            "no value",
		`echo '{"protocolVersion":1,"errors":{"a":{"code":"NOT_FOUND"}}}'`: "NOT_FOUND",
		`echo '{"protocolVersion":1,"errors":{"a":{"code":"hunter2"}}}'`:   "an error",
		`echo hunter2 >&2; exit 3`:                                         "exit status 3",
		`while :; do echo hunter2hunter2hunter2hunter2; done`:              "larger than",
	} {
		wantRefusal(t, newProvider(t, spec.FromExec, script), "a", want)
	}

	slow := newProvider(t, spec.FromExec, "/bin/sleep 600")
	slow.NoOutputTimeoutMs = 50
	wantRefusal(t, slow, "a", "noOutputTimeoutMs")
	slow.NoOutputTimeoutMs = 0
	slow.TimeoutMs = 50
	wantRefusal(t, slow, "a", "did not finish")
}
