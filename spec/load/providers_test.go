package load

import (
	"testing"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

const someProviders = `providers: {
	some: {source: 'env', allowlist: ['A']},
	none: {source: 'env', allowlist: []},
	keys: {source: 'file', path: 'keys.json'},
	one: {source: 'file', path: '/one', mode: 'singleValue'},
	op: {source: 'exec', command: '/bin/op'},
	team: {source: 'store'},
	plugin: {source: 'exec', pluginIntegration: {pluginId: 'p', integrationId: 'i'}},
}`

func withSecret(section, ref string) files {
	return files{"c.json": `{secrets: {` + section + `}, gateway: {auth: {token: ` + ref + `}},
		mcp: {servers: {s: {command: 'x', env: {K: ` + ref + `}}}}}`}
}

func TestAReferenceIsCheckedAgainstItsProvider(t *testing.T) {
	for ref, want := range map[string]string{
		`{source: 'env', provider: 'some', id: 'A'}`:             "",
		`{source: 'env', provider: 'default', id: 'B'}`:          "",
		`{source: 'file', provider: 'keys', id: '/a~1b'}`:        "",
		`{source: 'file', provider: 'one', id: 'value'}`:         "",
		`{source: 'exec', provider: 'op', id: 'a/b#c'}`:          "",
		`{source: 'env', provider: 'some', id: 'B'}`:             "secrets.providers.some.allowlist",
		`{source: 'env', provider: 'none', id: 'A'}`:             "secrets.providers.none.allowlist",
		`{source: 'env', provider: 'other', id: 'A'}`:            "is not defined",
		`{source: 'env', provider: 'keys', id: 'A'}`:             "has the source file, not env",
		`{source: 'file', provider: 'keys', id: 'a'}`:            "JSON pointer",
		`{source: 'file', provider: 'one', id: '/a'}`:            "single value",
		`{source: 'exec', provider: 'op', id: 'a/../b'}`:         "cannot be asked",
		`{source: 'exec', provider: 'op', id: 'a', args: ['b']}`: "takes args",
		`{source: 'exec', provider: 'plugin', id: 'a'}`:          "only inside OpenClaw",
	} {
		t.Run(ref, func(t *testing.T) {
			cfg := Load(sources(t, withSecret(someProviders, ref)))
			says(t, cfg.Servers["s"].Problems, want)
			says(t, cfg.Problems, want)
		})
	}
}

func TestDefaultsNameTheProviderOfAReferenceWithoutOne(t *testing.T) {
	const section = someProviders + `, defaults: {env: 'some', file: 'keys', exec: 'op'}`
	src := sources(t, withSecret(section, `{source: 'file', id: '/a'}`))
	equal(t, Load(src).Gateway.Auth.Token.Ref.Provider.Path, src.at("keys.json"))

	write(t, src, withSecret(section, `{source: 'env', id: 'B'}`))
	says(t, Load(src).Problems, "allowlist")

	write(t, src, withSecret(section, `{source: 'exec', id: 'pass', args: ['x']}`))
	equal(t, *Load(src).Gateway.Auth.Token.Ref, spec.SecretRef{Source: spec.FromExec, ID: "pass", Args: []string{"x"}})
}

func TestAnEditOfAProviderChangesTheLaunchUnlessItIsFaulty(t *testing.T) {
	const ref = `{source: 'exec', provider: 'op', id: 'a'}`
	src := sources(t, files{})
	var memory Memory
	for _, step := range []struct{ command, want, problem string }{
		{command: "/old", want: "/old"},
		{command: "relative", want: "/old", problem: "absolute path"},
		{command: "/new", want: "/new"},
	} {
		write(t, src, withSecret(`providers: {op: {source: 'exec', command: '`+step.command+`'}}`, ref))
		var cfg *spec.Config
		cfg, memory = settle(t, src, memory)
		says(t, cfg.Problems, step.problem)
		equal(t, cfg.Servers["s"].Launch.Env["K"].Ref.Provider.Path, step.want)
	}
}

func TestAFaultyProviderStopsOnlyItsOwnReferences(t *testing.T) {
	const section = `providers: {default: {source: 'env', allowlist: 'A'}, keys: {source: 'file', path: '/k'}}`
	src := sources(t, withSecret(section, `{source: 'file', provider: 'keys', id: '/a'}`))
	equal(t, Load(src).Unusable, 0)
	write(t, src, withSecret(section, `{source: 'env', id: 'B'}`))
	says(t, Load(src).Servers["s"].Problems, "secrets.providers.default has a fault")
}
