package process

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// LineageVariable lists the controllers that are ancestors of a process. A proxy that runs as a server reads it to
// avoid connecting back to one of them, which would form a loop.
const LineageVariable = "OPENCLAW_MCP_LINEAGE"

// inheritedVariables are the only variables of this process that a child sees.
var inheritedVariables = []string{"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", LineageVariable}

// blockedVariables are patterns for the variables that can make a program run code which the entry does not name.
var blockedVariables = []string{
	// Dynamic loaders and system libraries.
	"LD_*", "DYLD_*", "GCONV_PATH", "SSLKEYLOGFILE",
	// Interpreters and virtual machines.
	"NODE_OPTIONS", "NODE_PATH", "PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP",
	"PERL5LIB", "PERL5OPT", "RUBYLIB", "RUBYOPT",
	"JAVA_OPTS", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "CLASSPATH", "DOTNET_STARTUP_HOOKS",
	// Shells and helper programs.
	"BASH_FUNC_*", "SHELL", "SHELLOPTS", "ENV", "BASH_ENV", "IFS", "PS4", "EDITOR", "BROWSER",
	// Git.
	"GIT_DIR", "GIT_SSH_COMMAND", "GIT_ASKPASS", "GIT_EXTERNAL_DIFF", "GIT_EXEC_PATH",
	// Build tools and package managers.
	"CC", "CXX", "MAKEFLAGS", "GOFLAGS", "GOPATH", "GOPROXY",
	"VIRTUAL_ENV", "PIP_INDEX_URL", "UV_INDEX_URL", "UV_PYTHON",
}

// Blocked reports whether a configured variable is withheld from children.
func Blocked(key string) bool {
	return spec.MatchAny(blockedVariables, strings.ToUpper(key))
}

// Environment returns a child's environment, and the configured keys that were dropped from it.
// A configured variable takes the place of an inherited one, unless it is blocked.
func Environment(configured map[string]string) (env, dropped []string) {
	for _, key := range slices.Sorted(maps.Keys(configured)) {
		if Blocked(key) {
			dropped = append(dropped, key)
			continue
		}
		env = append(env, key+"="+configured[key])
	}
	for _, key := range inheritedVariables {
		if _, isConfigured := configured[key]; isConfigured && !Blocked(key) {
			continue
		}
		if value, ok := os.LookupEnv(key); ok {
			env = append(env, key+"="+value)
		}
	}
	return env, dropped
}
