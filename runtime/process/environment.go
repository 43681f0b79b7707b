package process

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// LineageVariable names the controllers above a process, so that a proxy among the servers can tell that it would close a loop.
const LineageVariable = "OPENCLAW_MCP_LINEAGE"

// inherited are the only variables of ours that a child sees.
var inherited = []string{"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", LineageVariable}

// blocked are the variables that make a loader, interpreter, shell or build tool run other code than the entry names.
var blocked = []string{
	"LD_*", "DYLD_*", "BASH_FUNC_*", "GCONV_PATH",
	"NODE_OPTIONS", "NODE_PATH", "PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "PERL5LIB", "PERL5OPT", "RUBYLIB", "RUBYOPT",
	"JAVA_OPTS", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "CLASSPATH", "DOTNET_STARTUP_HOOKS",
	"SHELL", "SHELLOPTS", "ENV", "BASH_ENV", "IFS", "PS4", "EDITOR", "BROWSER",
	"GIT_DIR", "GIT_SSH_COMMAND", "GIT_ASKPASS", "GIT_EXTERNAL_DIFF", "GIT_EXEC_PATH", "SSLKEYLOGFILE",
	"CC", "CXX", "MAKEFLAGS", "GOFLAGS", "GOPATH", "GOPROXY", "VIRTUAL_ENV", "PIP_INDEX_URL", "UV_INDEX_URL", "UV_PYTHON",
}

// Blocked reports whether a configured variable is withheld from children.
func Blocked(key string) bool { return spec.MatchAny(blocked, strings.ToUpper(key)) }

// Environment returns a child's environment, and the configured keys that were dropped from it.
func Environment(configured map[string]string) (env, dropped []string) {
	for _, key := range slices.Sorted(maps.Keys(configured)) {
		if Blocked(key) {
			dropped = append(dropped, key)
		} else {
			env = append(env, key+"="+configured[key])
		}
	}
	for _, key := range inherited {
		_, overridden := configured[key]
		if value, ok := os.LookupEnv(key); ok && (!overridden || Blocked(key)) {
			env = append(env, key+"="+value)
		}
	}
	return env, dropped
}

// NotFoundError is a command that names no executable file.
type NotFoundError struct {
	Command string
	// Path is the PATH that was searched. It is empty for a command with a slash.
	Path string
}

func (e *NotFoundError) Error() string {
	if strings.Contains(e.Command, "/") {
		return fmt.Sprintf("command %q is not an executable file; correct the path or its mode", e.Command)
	}
	return fmt.Sprintf("command %q not found in PATH %s; install it, give its full path, or set env.PATH in the entry", e.Command, e.Path)
}

// LookPath finds a command as the child would: by the PATH of env, and relative to dir.
func LookPath(command string, env []string, dir string) (string, error) {
	var path string
	var candidates []string
	switch {
	case filepath.IsAbs(command):
		candidates = []string{command}
	case strings.Contains(command, "/"):
		candidates = []string{filepath.Join(dir, command)}
	default:
		for _, pair := range env {
			if value, ok := strings.CutPrefix(pair, "PATH="); ok {
				path = value
			}
		}
		for _, folder := range filepath.SplitList(path) {
			if filepath.IsAbs(folder) {
				candidates = append(candidates, filepath.Join(folder, command))
			}
		}
	}
	for _, candidate := range candidates {
		if info, err := os.Stat(candidate); err == nil && info.Mode().IsRegular() && unix.Access(candidate, unix.X_OK) == nil {
			return filepath.Abs(candidate)
		}
	}
	return "", &NotFoundError{Command: command, Path: path}
}
