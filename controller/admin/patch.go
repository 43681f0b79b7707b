package admin

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// Launch says how a new server is reached: by a command or by a URL.
type Launch struct {
	Command string
	Args    []string
	Env     []Pair
	Cwd     string

	URL       string
	Transport spec.Transport
	Headers   []Pair
}

// Pair is a variable or a header.
type Pair struct{ Name, Value string }

func (l Launch) check() error {
	switch local := l.Command != ""; {
	case local == (l.URL != ""):
		return errors.New("give exactly one of --command and --url")
	case local && (len(l.Headers) > 0 || cmp.Or(l.Transport, spec.Stdio) != spec.Stdio):
		return errors.New("--header and an HTTP --transport go with --url, not with --command")
	case !local && (len(l.Args)+len(l.Env) > 0 || l.Cwd != "" || l.Transport == spec.Stdio):
		return errors.New("--arg, --env, --cwd and --transport stdio go with --command, not with --url")
	}
	return nil
}

func (l Launch) write(d *draft) {
	d.setText(l.Command, "command")
	if len(l.Args) > 0 {
		d.set(wire.Encode(l.Args), "args")
	}
	for _, variable := range l.Env {
		d.set(wire.Quote(variable.Value), "env", variable.Name)
	}
	d.setText(l.Cwd, "cwd")
	if l.URL != "" {
		d.setText(l.URL, "url")
		d.setText(string(l.Transport), "transport")
	}
	for _, header := range l.Headers {
		d.set(wire.Quote(header.Value), "headers", header.Name)
	}
}

// Patch names the settings of an entry to change. A zero field changes nothing, and clearing comes before setting.
type Patch struct {
	Enabled, Parallel                 *bool
	RequestTimeout, ConnectionTimeout time.Duration
	Include, Exclude                  []string
	// Approval is codex.defaultToolsApprovalMode.
	Approval string

	// These are for HTTP servers only.
	OAuth                                 bool
	Scope, RedirectURL, ClientMetadataURL string
	SSLVerify                             *bool
	ClientCert, ClientKey                 string

	ClearTools, ClearTimeouts, ClearAuth, ClearTLS bool
}

func (p Patch) write(d *draft, stdio bool) error {
	if stdio && (p.OAuth || p.SSLVerify != nil || p.Scope+p.RedirectURL+p.ClientMetadataURL+p.ClientCert+p.ClientKey != "") {
		return errors.New("the OAuth and TLS flags are for a server with a url, and this one runs a command")
	}
	p.clear(d)
	if p.Enabled != nil {
		d.enable(*p.Enabled)
	}
	d.setTimeout(p.RequestTimeout, "requestTimeoutMs", "timeout")
	d.setTimeout(p.ConnectionTimeout, "connectionTimeoutMs", "connectTimeout")
	if p.Parallel != nil && *p.Parallel {
		d.set(wire.Encode(true), "supportsParallelToolCalls")
	} else if p.Parallel != nil {
		d.remove("supportsParallelToolCalls")
	}
	if p.OAuth {
		d.setText("oauth", "auth")
	}
	d.setText(p.Scope, "oauth", "scope")
	d.setText(p.RedirectURL, "oauth", "redirectUrl")
	d.setText(p.ClientMetadataURL, "oauth", "clientMetadataUrl")
	if p.SSLVerify != nil {
		d.set(wire.Encode(*p.SSLVerify), "sslVerify")
	}
	d.setText(p.ClientCert, "clientCert")
	d.setText(p.ClientKey, "clientKey")
	if len(p.Include) > 0 {
		d.set(wire.Encode(p.Include), "toolFilter", "include")
	}
	if len(p.Exclude) > 0 {
		d.set(wire.Encode(p.Exclude), "toolFilter", "exclude")
	}
	d.setText(p.Approval, "codex", "defaultToolsApprovalMode")
	if p.Enabled != nil && d.emptied() {
		d.changes = []edit.Change{{Path: entryPath(d.name)}}
	}
	return nil
}

func (p Patch) clear(d *draft) {
	if p.ClearTools {
		d.remove("toolFilter")
	}
	if p.ClearTimeouts {
		d.remove("requestTimeoutMs", "timeout", "connectionTimeoutMs", "connectTimeout")
	}
	if p.ClearAuth {
		d.remove("auth", "oauth")
	}
	if p.ClearTLS {
		d.remove("sslVerify", "clientCert", "clientKey")
	}
}

// draft gathers changes to single keys of an entry, so that the others stay as written.
type draft struct {
	name string
	// entry holds the keys as written, less those removed so far. It is nil for a new entry.
	entry   *document.Node
	changes []edit.Change
}

func (d *draft) set(value jsontext.Value, keys ...string) {
	d.removeSynonyms(keys...)
	d.changes = append(d.changes, edit.Change{Path: entryPath(d.name, keys...), Value: value})
}

func (d *draft) setText(text string, keys ...string) {
	if text != "" {
		d.set(wire.Quote(text), keys...)
	}
}

// setTimeout writes milliseconds, unless the entry counts in seconds.
func (d *draft) setTimeout(timeout time.Duration, milliseconds, seconds string) {
	switch inSeconds := cmp.Or(d.entry.Get("timeout"), d.entry.Get("connectTimeout"), d.entry.Get("connect_timeout")) != nil; {
	case timeout == 0:
	case inSeconds && d.entry.Get(milliseconds) == nil:
		d.remove(milliseconds)
		d.set(wire.Encode(timeout.Seconds()), seconds)
	default:
		d.set(wire.Encode(max(1, timeout.Round(time.Millisecond).Milliseconds())), milliseconds)
	}
}

// enable keeps to "disabled" in an entry that has it, since another client may read that.
func (d *draft) enable(enabled bool) {
	switch {
	case enabled:
		d.remove("enabled")
	case d.entry.Get("disabled") != nil:
		d.set(wire.Encode(true), "disabled")
	default:
		d.set(wire.Encode(false), "enabled")
	}
}

// remove deletes keys, in whichever spelling the entry has them.
func (d *draft) remove(keys ...string) {
	for _, key := range keys {
		d.removeSynonyms(key)
		d.drop(key)
	}
}

// removeSynonyms deletes the keys of other clients that stand for a path of ours.
func (d *draft) removeSynonyms(path ...string) {
	if !d.entry.Is(document.Object) {
		return
	}
	for _, member := range slices.Clone(d.entry.Children) {
		if member.Key != path[0] && load.Respell(d.entry.WithChildren([]*document.Node{member})).Get(path...) != nil {
			d.drop(member.Key)
		}
	}
}

func (d *draft) drop(key string) {
	if index := d.entry.Index(key); index >= 0 {
		d.entry.Children = slices.Delete(d.entry.Children, index, index+1)
		d.changes = append(d.changes, edit.Change{Path: entryPath(d.name, key)})
	}
}

func (d *draft) emptied() bool {
	return d.entry.Is(document.Object) && len(d.entry.Children) == 0 && !slices.ContainsFunc(d.changes, func(c edit.Change) bool { return c.Value != nil })
}
