package clients_test

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/clients"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may choose another.
	os.Exit(m.Run())
}

// awkward draws text made of what means something to a config, a .env file, YAML or the search for secrets.
func awkward() *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.StringMatching(`[^\x00]`), rapid.SampledFrom([]string{
		"$", "${HOME}", "$${HOME}", "${NO_SUCH:-", "}", "'", `"`, `\`, `\n`, "\n", "\r", " #", " ", "\t", "\u0085", "\u2028", "\x7f", "\uE000",
		"off", "1.10", "0755", "null", "<<", "---", ": ", "2001-01-01", "--token", "=", "Bearer ", "pg://me:pw@db/", "?key=", `{"token":"x"}`,
	}))
	return rapid.Map(rapid.SliceOfN(piece, 0, 5), func(pieces []string) string { return strings.Join(pieces, "") })
}

func TestAnImportedServerGetsTheSameBytes(t *testing.T) {
	h := newHome(t)
	rapid.Check(t, func(t *rapid.T) {
		h.must(os.RemoveAll(h.sources.StateDir))
		entry := struct {
			Command string            `toml:"command"`
			Args    []string          `toml:"args"`
			Env     map[string]string `toml:"env"`
		}{"x", append(rapid.SliceOfN(awkward(), 0, 4).Draw(t, "args"), "."), map[string]string{
			"API_KEY": awkward().Draw(t, "secret") + "hush", "PLAIN": awkward().Draw(t, "plain") + ".",
		}}
		text, err := toml.Marshal(entry)
		h.must(err)
		path := h.write("c.toml", "[mcp_servers.s]\n"+strings.Replace(string(text), "\n[env]\n", "\n[mcp_servers.s.env]\n", 1))
		report := h.run(path, clients.Import{})
		server := load.Load(h.sources).Servers["s"]
		want := spec.Launch{Transport: spec.Stdio, Command: "x", Args: entry.Args, Env: map[string]spec.Value{
			"API_KEY": {Text: entry.Env["API_KEY"]}, "PLAIN": {Text: entry.Env["PLAIN"]},
		}}
		if server == nil || !reflect.DeepEqual(server.Launch, want) || strings.Contains(string(server.Raw), "hush") {
			t.Fatalf("got %+v\n%s\n%s", report, h.read("state/openclaw.json"), h.read("state/.env"))
		}
		if again := h.run(path, clients.Import{}).Servers[0]; again.Action != clients.Unchanged {
			t.Fatalf("a second run gives %+v", again)
		}
	})
}

func TestManifestsLoadBackToTheSameServers(t *testing.T) {
	h := newHome(t)
	t.Setenv("SUBFOLDER", "sub")
	rapid.Check(t, func(t *rapid.T) {
		args, err := json.Marshal(rapid.SliceOfN(awkward(), 0, 4).Draw(t, "args"))
		h.must(err)
		name := rapid.SampledFrom([]string{"s", "1.10", "off", "${HOME}", "имя x"}).Draw(t, "name")
		cwd := rapid.SampledFrom([]string{".", "../a", "~/a", "/a", "${HOME}/a", "${SUBFOLDER}/a"}).Draw(t, "cwd")
		h.write("state/openclaw.json", fmt.Sprintf(`{mcp:{servers:{
			%s:{command:"./x",args:%s,cwd:%q,env:{A:%s,N:1.10,B:true,F:{source:"file",id:"key"},E:{source:"exec",id:"./get",args:[7]}},
				hooks:{before:{command:"./check"}},pins:{"on":"1e3"},codex:{agents:["007"]},requestTimeoutMs:12000000,disabledTools:["no"]},
			web:{httpUrl:"https://a.test",disabled:true,clientCert:"c.pem",clientKey:"k.pem",auth:"oauth",pins:{}}}}}`,
			document.Quote(name), args, cwd, document.Quote(awkward().Draw(t, "value"))))
		cfg := load.Load(h.sources)
		out, err := clients.Manifests(cfg)
		h.must(err)
		h.write("manifests/all.yaml", string(out.Content))
		back := load.Load(load.Sources{Config: h.dir + "/none.json", Manifests: []string{h.dir + "/manifests"}})
		if len(back.AllProblems()) > 0 || !reflect.DeepEqual(back.Names(), cfg.Names()) {
			t.Fatalf("got %q and %v from\n%s", back.Names(), back.AllProblems(), out.Content)
		}
		for name, want := range cfg.Servers {
			got := back.Servers[name]
			if got.Enabled != want.Enabled || !reflect.DeepEqual(got.Launch, want.Launch) || !reflect.DeepEqual(got.Settings, want.Settings) || !reflect.DeepEqual(got.Codex, want.Codex) {
				t.Fatalf("got %+v\nwant %+v\nfrom\n%s", got.Launch, want.Launch, out.Content)
			}
		}
	})
}
