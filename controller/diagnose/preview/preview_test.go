package preview_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/controller/diagnose/preview"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// checkout writes pairs of name and content to a new folder, and returns the path of the first.
func checkout(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, files[0])
}

func between(t *testing.T, basePath, path string) control.ConfigDiff {
	t.Helper()
	base, baseErr := preview.ReadCandidate(basePath)
	candidate, candidateErr := preview.ReadCandidate(path)
	p, err := preview.Between(load.Sources{Config: filepath.Join(t.TempDir(), "openclaw.json")}, base, candidate)
	if err := errors.Join(baseErr, candidateErr, err); err != nil {
		t.Fatal(err)
	}
	return p
}

func outline(p control.ConfigDiff) string {
	var parts []string
	add := func(fields []control.FieldChange) {
		for _, f := range fields {
			parts = append(parts, fmt.Sprintf("%s:%s>%s%s", f.Path, []byte(f.Old), []byte(f.New), map[bool]string{true: "!"}[f.NeedsRestart]))
		}
	}
	for _, change := range p.Changes {
		parts = append(parts, string(change.Action)+" "+change.Server)
		add(change.Values)
	}
	add(p.Sections)
	for _, problem := range p.Problems {
		parts = append(parts, "fault "+problem.Key)
	}
	return strings.Join(parts, " ")
}

func entry(keys string) string { return `{mcp:{servers:{a:{` + keys + `}}}}` }

func TestEachKindOfEditIsDescribed(t *testing.T) {
	for name, c := range map[string]struct{ from, to, want string }{
		"respelling":  {entry(`command:"x",timeout:5`), entry(`requestTimeoutMs:5000,command:"x",note:"hi"`), ``},
		"addition":    {`{}`, entry(`command:"x"`), `start a`},
		"disabling":   {entry(`command:"x"`), entry(`command:"x",enabled:false`), `stop a`},
		"arguments":   {entry(`command:"x",args:["1"]`), entry(`command:"x",args:["2"]`), `replace a args:["1"]>["2"]`},
		"recreation":  {entry(`command:"x",rollout:"recreate"`), entry(`command:"y",rollout:"recreate"`), `replace a command:"x">"y"`},
		"filter":      {entry(`command:"x"`), entry(`command:"x",toolFilter:{exclude:["rm"]}`), `refilter a toolFilter.exclude:>["rm"]`},
		"empty pins":  {entry(`command:"x"`), entry(`command:"x",pins:{}`), `refilter a pins:>{}`},
		"removed key": {entry(`command:"x",env:{A:"1",B:"2"}`), entry(`command:"x",env:{B:"2"}`), `replace a env.A:"1">`},
		"typo":        {entry(`command:"x"`), entry(`command:"x",toolFliter:{}`), `fault mcp.servers.a.toolFliter`},
		"bad section": {entry(`command:"x"`), `{tools:{deny:1}}`, `fault tools.deny`},
		"policy":      {`{tools:{deny:["a"]}}`, `{tools:{deny:["b"]},gateway:{tools:{allow:["c"]}}}`, `gateway.tools.allow:>["c"] tools.deny:["a"]>["b"]`},
		"port":        {`{}`, `{gateway:{port:1}}`, `gateway.port:>1!`},
		"foreign key": {`{agents:{defaults:{workspace:"a"}}}`, `{agents:{defaults:{workspace:"b"}}}`, ``},
		"variable": {
			`{env:{V:"1"},tools:{deny:["${V}"]},mcpServers:{a:{command:"x",args:["${V}"]}}}`,
			`{env:{V:"2"},tools:{deny:["${V}"]},mcpServers:{a:{command:"x",args:["${V}"]}}}`, `replace a args:> tools:>`,
		},
		"unset variables, same":    {entry(`url:"${NO_SUCH_A}"`), entry(`url:"${NO_SUCH_A}"`), ``},
		"unset variables, changed": {entry(`url:"${NO_SUCH_A}"`), entry(`url:"${NO_SUCH_B}"`), `replace a url:"${NO_SUCH_A}">"${NO_SUCH_B}"`},
		"unset gateway token": {
			`{gateway:{auth:{token:"${NO_SUCH_A}"}}}`, `{gateway:{bind:"lan",auth:{token:"${NO_SUCH_A}"}},tools:{deny:["b"]}}`,
			`gateway.bind:>"lan"! tools.deny:>["b"]`,
		},
	} {
		if got := outline(between(t, checkout(t, "a.json", c.from), checkout(t, "b.json", c.to))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAChangedSecretShowsAsAChangeButNeverAsItself(t *testing.T) {
	t.Setenv("PREVIEW_TEST", "SECRET-from-env")
	config := func(n string) string {
		return checkout(t, "c.json", strings.ReplaceAll(`{gateway:{auth:{token:"SECRET#"}},channels:{webhook:{secret:"SECRET#"}},mcp:{servers:{
			a:{command:"x",args:["--token","SECRET#","${PREVIEW_TEST}"],env:{API_KEY:"SECRET#",B:"#${PREVIEW_TEST}"}},
			b:{url:"https://u:SECRET#@example.com/?key=SECRET#",headers:{Authorization:"Bearer SECRET#"},auth:"oauth",oauth:{clientId:"c",clientSecret:"SECRET#"}},
			c#:{command:"x",args:["--password=SECRET#"]}}}}`, "#", n))
	}
	p := between(t, config("1"), config("2"))
	if text := string(wire.Encode(p)); strings.Contains(text, "SECRET") {
		t.Errorf("a secret shows in %s", text)
	}
	for _, want := range []string{`env.API_KEY:"***">"***"`, `headers.Authorization:`, `oauth.clientSecret:`, `stop c1 start c2`, `gateway.auth.token:`, `channels.webhook.secret:`} {
		if !strings.Contains(outline(p), want) {
			t.Errorf("no %s in %s", want, outline(p))
		}
	}
}

func TestACheckoutElsewhereDiffersOnlyByItsContent(t *testing.T) {
	base := checkout(t, "c.json", `{mcp:{servers:{$include:"more/s.json"}}}`, "more/s.json", `{a:{command:"x",cwd:"data"},b:{command:"x"}}`)
	next := checkout(t, "c.yaml", `mcp: {servers: {$include: more/s.json}}`, "more/s.json", `{a:{command:"x",cwd:"data"},b:{command:"y"},c:{}}`)
	p := between(t, base, next)
	if got := outline(p); got != `replace b command:"x">"y" fault mcp.servers.c` {
		t.Fatal(got)
	}
	if want := filepath.Join(filepath.Dir(next), "more/s.json"); p.Problems[0].File != want {
		t.Errorf("the fault is placed in %s, want %s", p.Problems[0].File, want)
	}
}

func manifest(name, command string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: MCPServer, metadata: {name: %s}, spec: {command: %s, cwd: data}}", load.APIVersion, name, command)
}

func TestAFolderStandsInForTheManifests(t *testing.T) {
	live := filepath.Dir(checkout(t, "a.yaml", manifest("a", "x"), "b.yaml", manifest("b", "x"), "c.yaml", manifest("c", "x")))
	next := filepath.Dir(checkout(t, "a.yaml", manifest("a", "x"), "b.yaml", manifest("b", "y"), "d.yaml", manifest("d", "x")))
	const want = `replace b command:"x">"y" stop c start d`
	if got := outline(between(t, live, next)); got != want {
		t.Errorf("against a base: %s", got)
	}
	candidate, _ := preview.ReadCandidate(next)
	src := load.Sources{Config: checkout(t, "c.json", "{}"), Manifests: []string{live}}
	if p, err := preview.Between(src, control.CandidateConfig{}, candidate); outline(p) != want {
		t.Errorf("against the sources: %s, %v", outline(p), err)
	}
	if _, err := preview.Load(load.Sources{Config: src.Config}, candidate); err == nil {
		t.Error("a folder was taken with no --manifests folder to replace")
	}
}

func TestWhatIsNoConfigIsRefusedRatherThanStoppingEverything(t *testing.T) {
	for path, want := range map[string]string{
		filepath.Join(t.TempDir(), "absent.json"):       "no such file",
		checkout(t, "c.yaml", "# nothing\n"):            "is empty",
		checkout(t, "c.json", "{"):                      "c.json:1",
		checkout(t, "c.json", `{$include:"lost.json"}`): "lost.json: it does not exist",
		checkout(t, "c.yaml", manifest("a", "x")):       "is a manifest",
		checkout(t, "c.yaml", "a: {command: x}"):        "that includes it",
		checkout(t, "c.yaml", "servers: {}"):            "that includes it",
	} {
		if _, err := preview.ReadCandidate(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	src := load.Sources{Config: checkout(t, "c.json", entry(`command:"x"`))}
	before := load.Load(src)
	if err := os.Remove(src.Config); err != nil {
		t.Fatal(err)
	}
	if p := preview.Compare(before, load.Load(src)); !p.Empty() || len(p.Problems) != 1 {
		t.Errorf("a file that vanished gives %s", outline(p))
	}
}
