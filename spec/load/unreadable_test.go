package load

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

func everyInput(t *testing.T) (Sources, *spec.Config, Memory) {
	t.Helper()
	src := sources(t, files{
		"c.json":          `{mcp: {servers: {$include: 'sub/i.json'}}, plugins: {deny: ['denied']}}`,
		"sub/i.json":      `{main: {command: 'x', env: {DB: '${T_DB:-dev}'}, projects: ['../links/work']}}`,
		".env":            "T_DB=production",
		"m/a.yaml":        manifest("manifest", "{command: x}"),
		"p/a/.mcp.json":   `{bare: {command: 'x'}}`,
		"p/b/plugin.json": `{mcpServers: {declared: {command: 'x'}}}`,
		"p/c/plugin.json": `{id: 'denied'}`,
		"p/c/.mcp.json":   `{denied: {command: 'x'}}`,
		"one/.mcp.json":   `{single: {command: 'x'}}`,
		"links/keep":      "",
	})
	must(t, os.Symlink(src.at("m"), src.at("links/work")))
	src.Manifests = []string{src.at("m")}
	src.PluginDirs = []string{src.at("p"), src.at("one")}
	cfg, memory := Reload(src, Memory{})
	says(t, cfg.AllProblems(), "")
	equal(t, cfg.Names(), []string{"bare", "declared", "main", "manifest", "single"})
	return src, cfg, memory
}

// servesAlike checks that two reloads in a row report the failure, and serve what want does.
func servesAlike(t *testing.T, src Sources, want *spec.Config, memory Memory) {
	t.Helper()
	for range 2 {
		var got *spec.Config
		got, memory = Reload(src, memory)
		equal(t, got.Names(), want.Names())
		equal(t, got.Unusable, 0)
		equal(t, got.Policy, want.Policy)
		for name, server := range got.Servers {
			equal(t, server.Launch, want.Servers[name].Launch)
			equal(t, server.Settings, want.Servers[name].Settings)
		}
		if !slices.ContainsFunc(got.Problems, func(p spec.Problem) bool { return p.Kind == spec.UnreadableFile }) {
			t.Errorf("the failure is not among %v", got.Problems)
		}
	}
}

// makeUnreadable replaces a path with a link to itself, which not even root can read.
func makeUnreadable(t *testing.T, path string) {
	t.Helper()
	must(t, os.RemoveAll(path))
	must(t, os.Symlink(path, path))
}

func TestAFailedReadChangesNothingThatIsServed(t *testing.T) {
	for _, name := range strings.Fields(`.env c.json sub sub/i.json m m/a.yaml p p/a p/b p/c p/a/.mcp.json
		p/a/plugin.json p/b/plugin.json p/b/.mcp.json p/c/plugin.json p/plugin.json one links`) {
		t.Run(name, func(t *testing.T) {
			src, cfg, memory := everyInput(t)
			if name == "m" {
				// The project's link leads there too.
				write(t, src, files{"sub/i.json": `{main: {command: 'x'}}`})
				cfg, memory = Reload(src, memory)
			}
			makeUnreadable(t, src.at(name))
			servesAlike(t, src, cfg, memory)
		})
	}
}

func TestRunningOutOfDescriptorsChangesNothingThatIsServed(t *testing.T) {
	src, cfg, memory := everyInput(t)
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	servesAlike(t, src, cfg, memory)
}

func TestAnAbsentMainFileStaysAbsentWhileItCannotBeRead(t *testing.T) {
	src, _, _ := everyInput(t)
	must(t, os.Remove(src.Config))
	cfg, memory := Reload(src, Memory{})
	makeUnreadable(t, src.Config)
	servesAlike(t, src, cfg, memory)
}

func TestDotenvIsNeverStoredSoARestartWithoutItIsRefused(t *testing.T) {
	src, _, memory := everyInput(t)
	stored, err := json.Marshal(memory)
	must(t, err)
	equal(t, strings.Contains(string(stored), "production"), false)
	makeUnreadable(t, src.at(".env"))
	cfg, _ := settle(t, src, memory)
	equal(t, cfg.Unusable, allParts)
}

func TestDeletingDotenvUnsetsItsVariables(t *testing.T) {
	src, _, memory := everyInput(t)
	must(t, os.Remove(src.at(".env")))
	cfg, _ := Reload(src, memory)
	equal(t, cfg.Servers["main"].Launch.Env["DB"].Text, "dev")
}
