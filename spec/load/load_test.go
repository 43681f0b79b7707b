package load

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

type files map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sources writes the files into a new state folder. The main one is c.json, or c.yaml if there is one.
func sources(t testing.TB, tree files) Sources {
	t.Helper()
	for _, name := range []string{"OPENCLAW_GATEWAY_PORT", "OPENCLAW_GATEWAY_TOKEN", "OPENCLAW_GATEWAY_PASSWORD", "OPENCLAW_INCLUDE_ROOTS"} {
		t.Setenv(name, "")
	}
	dir := t.TempDir()
	src := Sources{StateDir: dir, Config: filepath.Join(dir, "c.json")}
	if _, ok := tree["c.yaml"]; ok {
		src.Config = filepath.Join(dir, "c.yaml")
	}
	write(t, src, tree)
	return src
}

func (s Sources) at(name string) string { return filepath.Join(s.StateDir, name) }

func write(t testing.TB, src Sources, tree files) {
	t.Helper()
	for name, text := range tree {
		must(t, os.MkdirAll(filepath.Dir(src.at(name)), 0o700))
		must(t, os.WriteFile(src.at(name), []byte(text), 0o600))
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// says checks that there are no problems if want is empty, and else that one of them says it.
func says(t *testing.T, problems []spec.Problem, want string) {
	t.Helper()
	if got := spec.Describe(problems); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("got %q, want %q", got, want)
	}
	if slices.ContainsFunc(problems, func(p spec.Problem) bool { return p.Remedy == "" }) {
		t.Errorf("no remedy in %q", problems)
	}
}

func manifest(name, entry string) string {
	return "apiVersion: " + APIVersion + "\nkind: MCPServer\nmetadata: {name: " + name + "}\nspec: " + entry + "\n"
}

func TestLocateFindsSourcesAsOpenClawDoes(t *testing.T) {
	home := sources(t, files{".openclaw-dev/openclaw.yml": "", ".openclaw-dev/clawdbot.json": ""}).StateDir
	for _, name := range []string{"OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH", "OPENCLAW_PLUGIN_DIR"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("OPENCLAW_MANIFESTS", "~/m:/n:/n")
	src, err := Locate(Flags{Profile: "dev", MCPConfigs: []string{"~/x.json", `{"mcpServers":{}}`}})
	must(t, err)
	equal(t, src, Sources{
		StateDir: home + "/.openclaw-dev", Config: home + "/.openclaw-dev/openclaw.yml",
		MCPConfigs: []string{home + "/x.json", `{"mcpServers":{}}`}, Manifests: []string{home + "/m", "/n"},
	})
	src, _ = Locate(Flags{Manifests: []string{"/flag"}})
	equal(t, src, Sources{StateDir: home + "/.openclaw", Config: home + "/.openclaw/openclaw.json", Manifests: []string{"/flag"}})
	t.Setenv("OPENCLAW_CONFIG_PATH", "/variable.json")
	src, _ = Locate(Flags{Config: "/flag.json"})
	equal(t, src.Config, "/flag.json")
	if _, err := Locate(Flags{Profile: "../x"}); err == nil {
		t.Error("a path passed as a profile")
	}
}

func TestAMissingOrEmptyMainFileReadsAsEmpty(t *testing.T) {
	for _, tree := range []files{nil, {"c.json": " // soon\n"}, {"c.yaml": "---\n"}} {
		src := sources(t, tree)
		cfg := Load(src)
		says(t, cfg.Problems, "")
		equal(t, cfg.Warnings[0].Kind, spec.MissingFile)
		equal(t, cfg.Inputs, []string{src.Config, src.at(".env")})
		equal(t, cfg.Gateway, spec.Gateway{Port: spec.DefaultPort, Bind: "loopback", Auth: spec.Auth{Mode: spec.AuthToken, RateLimit: spec.DefaultRateLimit}})
		equal(t, cfg.Unusable, 0)
	}
}

func TestAPipeIsRefusedWithoutWaiting(t *testing.T) {
	src := sources(t, nil)
	must(t, syscall.Mkfifo(src.Config, 0o600))
	says(t, Load(src).Problems, "not a regular file")
}

func TestEverySourceGivesServersThatKnowTheirPlace(t *testing.T) {
	src := sources(t, files{
		"c.json":     "{models: {x: '${NOT_OURS}'}, acp: {}, mcp: {servers: {\n  main: {command: 'x'}, $include: 'sub/i.yaml'}},\n mcpServers: {top: {command: 'x'}}}",
		"sub/i.yaml": "included: {command: x, cwd: work}",
		"extra.json": `{"mcpServers": {"extra": {"type": "http", "url": "https://x/"}}}`,
		"m/a.yaml":   "apiVersion: v1\nkind: ConfigMap\n---\n" + manifest("manifest", "{command: x}"),
		"m/.a.yaml":  "{", "m/README.md": "{", "m/kustomization.yaml": "resources: []",
	})
	src.MCPConfigs, src.Manifests = []string{src.at("extra.json"), `{"mcpServers": {"inline": {"command": "x"}}}`}, []string{src.at("m")}
	cfg := Load(src)
	says(t, slices.Concat(cfg.Problems, cfg.Warnings, cfg.Servers["extra"].Warnings), "")
	got := map[string]string{}
	for name, server := range cfg.Servers {
		got[name] = fmt.Sprint(strings.TrimPrefix(server.Origin.String(), src.StateDir), server.Origin.Path, server.Origin.Document, server.Origin.Fixed != "")
	}
	equal(t, got, map[string]string{
		"main": "/c.json:2:3[mcp servers main] 0 false", "top": "/c.json:3:15[mcpServers top] 0 false",
		"included": "/sub/i.yaml:1:1[included] 0 false", "extra": "/extra.json:1:17[mcpServers extra] 0 false",
		"inline": "--mcp-config #2:1:17[mcpServers inline] 0 true", "manifest": "/m/a.yaml:7:1[spec] 1 false",
	})
	equal(t, cfg.Servers["included"].Launch.Cwd, src.at("sub/work"))
	for _, name := range []string{"sub/i.yaml", "extra.json", "m", "m/a.yaml"} {
		equal(t, slices.Contains(cfg.Inputs, src.at(name)), true)
	}
	write(t, src, files{"sub/i.yaml": "{}"})
	equal(t, Load(src).Hash == cfg.Hash, false)
}

func TestANameDefinedTwiceNamesBothPlaces(t *testing.T) {
	src := sources(t, files{"c.json": "{mcp: {servers: {a: {command: 'x'}}}}", "m/a.yaml": manifest("a", "{command: y}")})
	src.Manifests = []string{src.at("m")}
	server := Load(src).Servers["a"]
	says(t, server.Problems, "m/a.yaml:4:1: mcp.servers.a: the name is already defined at "+src.Config+":1:18")
	equal(t, server.Runnable(), false)
}

func TestIncludesMergeAsInOpenClaw(t *testing.T) {
	src := sources(t, files{
		"c.json": "{$include: ['a.json', 'b.json'], x: {own: 1, both: 3, list: [3]}}",
		"a.json": "{x: {both: 1, later: 1, list: [1]}}", "b.json": "{x: {later: '${V}', list: {$include: 'l.json'}}}", "l.json": "[2]",
	})
	value, err := Get(src, []string{"x"})
	must(t, err)
	equal(t, string(value), `{"both":3,"later":"${V}","list":[1,2,3],"own":1}`)
	if _, err := Get(src, []string{"x", "list", "3"}); err == nil {
		t.Error("found a value past the end")
	}
}

func TestAFaultyIncludeFailsClosed(t *testing.T) {
	for text, want := range map[string]string{
		"{$include: 'c.json'}":             "includes itself",
		"{tools: {$include: 'none.json'}}": "none.json: it does not exist",
		"{$include: '../x.json'}":          "OPENCLAW_INCLUDE_ROOTS",
		"{$include: 1}":                    "expected the path of a file",
		"{a: {$include: 'l.json', b: 1}}":  "l.json:1:1: the file holds a list",
		"[]":                               "the file holds a list",
	} {
		cfg := Load(sources(t, files{"c.json": text, "l.json": "[]"}))
		says(t, cfg.Problems, want)
		equal(t, cfg.Unusable != 0, true)
		equal(t, cfg.Policy.Tools, denyAll())
	}
}

func TestIncludeRootsAdmitOtherFolders(t *testing.T) {
	other := sources(t, files{"x.json": "{}"})
	src := sources(t, files{"c.json": fmt.Sprintf("{$include: %q}", other.at("x.json"))})
	t.Setenv("OPENCLAW_INCLUDE_ROOTS", other.StateDir)
	says(t, Load(src).Problems, "")
}

func TestIncludesHaveLimits(t *testing.T) {
	for over, want := range [][2]string{{"", ""}, {"nested more than 10", "more than 1000 includes"}} {
		chain := files{"c.json": "{$include: '1.json'}", fmt.Sprint(MaxIncludeDepth+over, ".json"): "{}"}
		for i := 1; i < MaxIncludeDepth+over; i++ {
			chain[fmt.Sprint(i, ".json")] = fmt.Sprintf("{$include: '%d.json'}", i+1)
		}
		says(t, Load(sources(t, chain)).Problems, want[0])
		says(t, Load(sources(t, files{"c.json": "{$include: [" + strings.Repeat("'a.json',", MaxIncludes+over) + "]}", "a.json": "{}"})).Problems, want[1])
	}
}

func TestIncludesCannotMultiplyAFileWithoutBound(t *testing.T) {
	const copies = 100
	for over, want := range []string{"", "more than 1000000 values"} {
		tree := files{"c.json": "{a: {$include: [" + strings.Repeat("'a.json',", copies+over) + "]}}", "a.json": "{a: [" + strings.Repeat("1,", MaxIncludedValues/copies-2) + "]}"}
		says(t, Load(sources(t, tree)).Problems, want)
	}
}

func TestVariablesComeFromTheProcessThenDotenvThenTheConfig(t *testing.T) {
	t.Setenv("T_A", "process")
	cfg := Load(sources(t, files{
		".env":   "T_A=file\nT_B=file\n",
		"c.json": "{env: {T_D: 'flat', vars: {T_A: 'config', T_B: 'config', T_C: 'config'}}, mcpServers: {a: {command: 'x', args: ['${T_A}', '${T_B}', '${T_C}', '${T_D}', '${T_E:-default}', '$${T_A}', '${t_a}']}}}",
	}))
	equal(t, cfg.Servers["a"].Launch.Args, []string{"process", "file", "config", "flat", "default", "${T_A}", "${t_a}"})
}

const dotenv = "# c\r\nexport A = pa$SWORD#1 # c\r\nB='x\\n # y'\nC=\"two\nlines\\n\\\"\" # c\nnonsense\nD=\nE='open\nF=a=b"

func TestDotenvExpandsNothing(t *testing.T) {
	env := map[string]string{}
	equal(t, ParseDotenv(dotenv, env), []int{6, 8})
	equal(t, env, map[string]string{"A": "pa$SWORD#1", "B": `x\n # y`, "C": "two\nlines\n\"", "F": "a=b"})
}

func FuzzDotenv(f *testing.F) {
	f.Add(dotenv)
	f.Fuzz(func(t *testing.T, text string) {
		env := map[string]string{}
		ParseDotenv("FIRST_=1\n"+text, env)
		for name := range env {
			if name == "" || strings.ContainsAny(name, "= \n") || env["FIRST_"] == "" {
				t.Fatalf("got %q", env)
			}
		}
	})
}

func TestPathsTakeDotsAndBrackets(t *testing.T) {
	for text, want := range map[string][]string{
		`a.b`: {"a", "b"}, `a["b.c"].d[0]`: {"a", "b.c", "d", "0"}, `['a.b']["\""]`: {"a.b", `"`},
		``: nil, `a..b`: nil, `a.`: nil, `a["b`: nil, `a[0]b`: nil, `a[]`: nil,
	} {
		got, err := ParsePath(text)
		equal(t, got, want)
		equal(t, err != nil, want == nil)
	}
}

func FuzzPath(f *testing.F) {
	f.Add(`a["b.c"][0]`, "x y")
	f.Fuzz(func(t *testing.T, first, second string) {
		_, _ = ParsePath(first)
		path := []string{strings.ToValidUTF8(first, ""), strings.ToValidUTF8(second, "")}
		got, err := ParsePath(FormatPath(path))
		must(t, err)
		equal(t, got, path)
	})
}

func TestPluginsDeclareServersUnderTheRules(t *testing.T) {
	const entry = `{"command": "${CLAUDE_PLUGIN_ROOT}/run"}`
	tree := files{
		"p/a/openclaw.plugin.json":       `{"id": "one", "mcpServers": {"a": ` + entry + `}}`,
		"p/b/.claude-plugin/plugin.json": `{"name": "two", "mcpServers": "./s.json"}`, "p/b/s.json": `{"mcpServers": {"b": ` + entry + `}}`,
		"p/c/.mcp.json": `{"c": ` + entry + `}`, "p/README.md": "", "p/d/other": "",
	}
	for rules, want := range map[string][]string{
		"{}": {"a", "b", "c"}, "{enabled: false}": nil, "{allow: ['one', 'c'], deny: ['c']}": {"a"},
		"{entries: {two: {enabled: false}}}": {"a", "c"}, "{deny: 'one'}": nil,
	} {
		tree["c.json"] = "{plugins: " + rules + "}"
		src := sources(t, tree)
		src.PluginDirs = []string{src.at("p"), src.at("p/a")}
		cfg := Load(src)
		equal(t, cfg.Names(), want)
		for name, server := range cfg.Servers {
			says(t, server.Problems, "")
			equal(t, server.Launch, spec.Launch{Transport: spec.Stdio, Command: src.at("p/" + name + "/run"), Cwd: src.at("p/" + name)})
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, name := range []string{"c.json", "c.yaml"} {
		for _, count := range []int{20, 5000} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				var entries strings.Builder
				for i := range count {
					fmt.Fprintf(&entries, "  \"s%d\": {\"command\": \"npx\", \"args\": [\"-y\", \"server-%[1]d\"], \"env\": {\"API_KEY\": \"${KEY}\"}, \"toolFilter\": {\"include\": [\"read_*\"]}},\n", i)
				}
				src := sources(b, files{name: "{\"mcp\": {\"servers\": {\n" + entries.String() + "}}}", ".env": "KEY=0123456789"})
				b.ReportAllocs()
				for b.Loop() {
					if cfg := Load(src); !cfg.Servers["s0"].Runnable() {
						b.Fatal(cfg.Problems)
					}
				}
			})
		}
	}
}

func TestAPortIsBounded(t *testing.T) {
	for _, config := range []string{`{gateway: {port: %d}}`, `{mcp: {apps: {sandboxPort: %d}}}`} {
		load := func(port int) []spec.Problem {
			return Load(sources(t, files{"c.json": fmt.Sprintf(config, port)})).Problems
		}
		equal(t, len(load(maxPort)), 0)
		says(t, load(maxPort+1), "65535")
	}
}
