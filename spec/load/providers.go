package load

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

const (
	// defaultProvider is the provider of a reference if neither it nor secrets.defaults names one.
	defaultProvider = "default"
	// singleValueID is the id of the one secret of a file provider in mode singleValue.
	singleValueID = "value"
	// storeSource is OpenClaw's own database of secrets.
	storeSource spec.SecretSource = "store"
)

var execIDPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/#-]*$`)

// readSecrets reads the secrets section. If it has a fault and no last good form, its valid providers still work.
func (l *loader) readSecrets(root *document.Node) spec.Secrets {
	unreported := reader{cfg: l.cfg}
	return readSection(l, root, section[spec.Secrets]{
		path:        "secrets",
		read:        (*reader).secretsSection,
		get:         func(cfg *spec.Config) spec.Secrets { return cfg.Secrets },
		safeDefault: unreported.secretsSection(root.Get("secrets")),
	})
}

func (r *reader) secretsSection(n *document.Node) spec.Secrets {
	if n.Absent() {
		return spec.Secrets{}
	}
	r.lenientObject(n, "providers", "defaults")
	secrets := spec.Secrets{
		Providers: map[string]*spec.SecretProvider{},
		Defaults:  map[spec.SecretSource]string{},
	}
	if defaults := n.Get("defaults"); !defaults.Absent() && r.strictObject(defaults, "env", "file", "exec", "store") {
		for _, member := range defaults.Children {
			secrets.Defaults[spec.SecretSource(member.Key)] = r.nonBlank(member)
		}
	}
	members := r.members(n.Get("providers"))
	secrets.Faulty = len(r.problems) > 0
	for _, member := range members {
		problemsBefore := len(r.problems)
		provider := r.provider(member)
		if len(r.problems) > problemsBefore || problemsBefore == MaxProblems {
			provider.Unusable = "has a fault"
		}
		secrets.Providers[member.Key] = provider
	}
	return secrets
}

// provider reads a member of secrets.providers. The kinds that only OpenClaw can use are no fault until they are used.
func (r *reader) provider(n *document.Node) *spec.SecretProvider {
	provider := &spec.SecretProvider{Name: n.Key}
	if !r.expectObject(n) || r.required(n, "source") == "" {
		return provider
	}
	source := r.choice(n.Get("source"),
		string(spec.FromEnv), string(spec.FromFile), string(spec.FromExec), string(storeSource))
	provider.Source = spec.SecretSource(source)
	switch {
	case provider.Source == storeSource, n.Get("pluginIntegration") != nil:
		provider.Unusable = "works only inside OpenClaw"
	case provider.Source == spec.FromEnv:
		r.strictObject(n, "source", "allowlist")
		if list := n.Get("allowlist"); list != nil {
			// An empty list allows nothing, so it must not become nil.
			provider.Allowlist = append([]string{}, r.names(list)...)
		}
	case provider.Source == spec.FromFile:
		r.fileProvider(n, provider)
	case provider.Source == spec.FromExec:
		r.execProvider(n, provider)
	}
	return provider
}

func (r *reader) fileProvider(n *document.Node, provider *spec.SecretProvider) {
	r.strictObject(n, "source", "path", "mode", "timeoutMs", "maxBytes")
	if path := r.required(n, "path"); path != "" {
		provider.Path = r.absolutePath(n.Get("path"), path)
	}
	provider.SingleValue = r.choice(n.Get("mode"), "json", "singleValue") == "singleValue"
	provider.TimeoutMs = r.integer(n.Get("timeoutMs"), 1, spec.MaxProviderTimeoutMs, spec.DefaultProviderTimeoutMs)
	provider.MaxBytes = r.integer(n.Get("maxBytes"), 1, spec.MaxProviderBytes, spec.DefaultProviderBytes)
}

func (r *reader) execProvider(n *document.Node, provider *spec.SecretProvider) {
	r.strictObject(n, "source", "command", "args", "timeoutMs", "noOutputTimeoutMs", "maxOutputBytes",
		"jsonOnly", "env", "passEnv", "trustedDirs")
	provider.Path = r.requireAbsolute(n.Get("command"), r.required(n, "command"))
	provider.Args = r.arguments(n.Get("args"))
	provider.TimeoutMs = r.integer(n.Get("timeoutMs"), 1, spec.MaxProviderTimeoutMs, spec.DefaultProviderTimeoutMs)
	provider.NoOutputTimeoutMs = r.integer(n.Get("noOutputTimeoutMs"), 1, spec.MaxProviderTimeoutMs, 0)
	provider.MaxBytes = r.integer(n.Get("maxOutputBytes"), 1, spec.MaxProviderBytes, spec.DefaultProviderBytes)
	provider.JSONOnly = r.boolean(n.Get("jsonOnly"), true)
	provider.PassEnv = r.names(n.Get("passEnv"))
	provider.Env = map[string]string{}
	for _, variable := range r.members(n.Get("env")) {
		provider.Env[variable.Key] = r.text(variable)
	}
	for _, folder := range r.items(n.Get("trustedDirs")) {
		provider.TrustedDirs = append(provider.TrustedDirs, r.requireAbsolute(folder, r.nonBlank(folder)))
	}
}

// requireAbsolute returns the path that n gives in its clean form. A relative one is a fault.
func (r *reader) requireAbsolute(n *document.Node, path string) string {
	if path != "" && !filepath.IsAbs(path) {
		r.fail(n, "expected an absolute path", "write it from the root folder on")
	}
	return filepath.Clean(path)
}

// providerOf returns the provider of the secret reference n.
// It returns nil if the reference has a fault, or names its variable, file, program or vault key directly.
func (r *reader) providerOf(n *document.Node, source spec.SecretSource) *spec.SecretProvider {
	secrets := r.cfg.Secrets
	named := r.text(n.Get("provider"))
	sourceDefault := cmp.Or(secrets.Defaults[source], defaultProvider)
	name := cmp.Or(named, sourceDefault)
	provider := secrets.Providers[name]
	isOwnProgram := named == "" && n.Get("args") != nil
	// Variables can be read under their default name even if no env provider has it.
	needsNoProvider := name == defaultProvider || (source == spec.FromEnv && name == sourceDefault)
	// A provider whose source is unknown may be meant for this one.
	hasSource := provider != nil && (provider.Source == source || provider.Source == "")

	place := cmp.Or(n.Get("provider"), n)
	key := "secrets.providers." + name
	switch {
	case source == "", isOwnProgram, source == spec.FromVault && needsNoProvider:
	case secrets.Faulty:
		r.fail(place, "the secrets section has a fault", "correct that first")
	case hasSource && provider.Unusable != "":
		r.fail(place, key+" "+provider.Unusable, "make it a valid env, file or exec provider")
	case hasSource:
		return provider
	case needsNoProvider:
	case provider == nil:
		r.fail(place, key+" is not defined", "define it, or name another provider")
	default:
		r.fail(place, fmt.Sprintf("%s has the source %s, not %s", key, provider.Source, source), "make the two agree")
	}
	return nil
}

// checkProviderID records a fault unless the provider of a reference can be asked for its id.
func (r *reader) checkProviderID(n *document.Node, ref *spec.SecretRef) {
	provider := ref.Provider
	key := "secrets.providers." + provider.Name
	switch {
	case ref.Source == spec.FromEnv:
		if provider.Allowlist != nil && !slices.Contains(provider.Allowlist, ref.ID) {
			r.fail(n, "the variable "+ref.ID+" is not allowed", "add it to "+key+".allowlist")
		}
	case ref.Source == spec.FromExec:
		if !isExecID(ref.ID) {
			r.fail(n, key+" cannot be asked for this id",
				"use up to 256 letters, digits and ._:/#- with no . or .. between slashes")
		}
	case provider.SingleValue:
		if ref.ID != singleValueID {
			r.fail(n, key+" holds a single value", `write id: "value"`)
		}
	case !jsontext.Pointer(ref.ID).IsValid():
		r.fail(n, "expected a JSON pointer into the file of "+key, `write an id such as "/github/token"`)
	}
}

func isExecID(id string) bool {
	const maxLength = 256
	segments := strings.Split(id, "/")
	hasDotSegment := slices.Contains(segments, ".") || slices.Contains(segments, "..")
	return len(id) <= maxLength && execIDPattern.MatchString(id) && !hasDotSegment
}
