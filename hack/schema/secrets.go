package main

import "github.com/openclaw-go/openclaw-mcp/spec"

// secrets describes the providers that a secret reference can name.
func secrets() *schema {
	timeout := func() *schema { return integer(1, spec.MaxProviderTimeoutMs) }
	size := func() *schema { return integer(1, spec.MaxProviderBytes) }
	env := closed(properties{
		"source":    choice(spec.FromEnv),
		"allowlist": names(),
	}, "source")
	file := closed(properties{
		"source":    choice(spec.FromFile),
		"path":      text(),
		"mode":      choice("json", "singleValue"),
		"timeoutMs": timeout(),
		"maxBytes":  size(),
	}, "source", "path")
	exec := closed(properties{
		"source":            choice(spec.FromExec),
		"command":           about("The absolute path of a program that you own. It may not be a link.", text()),
		"args":              listOf(scalar()),
		"timeoutMs":         timeout(),
		"noOutputTimeoutMs": timeout(),
		"maxOutputBytes":    size(),
		"jsonOnly":          boolean(true),
		"env":               mapOf(text()),
		"passEnv":           names(),
		"trustedDirs":       names(),
	}, "source", "command")
	store := open(properties{"source": choice("store")}, "source")
	plugin := open(properties{"source": choice(spec.FromExec)}, "source", "pluginIntegration")
	included := closed(properties{}, "$include")
	return open(properties{
		"providers": includable(mapOf(&schema{AnyOf: []*schema{env, file, exec, store, plugin, included}})),
		"defaults":  closed(properties{"env": text(), "file": text(), "exec": text(), "store": text()}),
	})
}
