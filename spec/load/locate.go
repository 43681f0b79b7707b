// Package load reads desired state from its sources into a spec.Config.
//
// Loading never fails: each fault is reported with its place and remedy, and
// affects only the entry, section or file that holds it.
package load

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Flags are the command-line options that choose sources.
type Flags struct {
	Config     string
	Profile    string
	MCPConfigs []string
	Manifests  []string
	PluginDirs []string
}

// Sources says where desired state is read from. Its paths are absolute.
type Sources struct {
	// StateDir is OpenClaw's state folder.
	StateDir string `json:"stateDir"`
	// Config is the main file.
	Config string `json:"config"`
	// MCPConfigs are files, or inline JSON objects.
	MCPConfigs []string `json:"mcpConfigs,omitempty"`
	Manifests  []string `json:"manifests,omitempty"`
	PluginDirs []string `json:"pluginDirs,omitempty"`
}

// Locate finds the sources as OpenClaw does, from flags and the environment.
func Locate(flags Flags) (Sources, error) {
	home := cmp.Or(expandHome(os.Getenv("OPENCLAW_HOME"), os.Getenv("HOME")), os.Getenv("HOME"))
	stateDir, err := stateFolder(home, flags.Profile)
	if err != nil {
		return Sources{}, err
	}
	absolute := func(path string) string {
		path, failure := filepath.Abs(expandHome(path, home))
		err = cmp.Or(err, failure)
		return path
	}
	all := func(paths []string, inline bool) (out []string) {
		for _, path := range paths {
			if path != "" && (!inline || !isInline(path)) {
				path = absolute(path)
			}
			if path != "" && !slices.Contains(out, path) {
				out = append(out, path)
			}
		}
		return out
	}
	src := Sources{
		StateDir:   absolute(stateDir),
		MCPConfigs: all(flags.MCPConfigs, true),
		Manifests:  all(orVariable(flags.Manifests, "OPENCLAW_MANIFESTS"), false),
		PluginDirs: all(orVariable(flags.PluginDirs, "OPENCLAW_PLUGIN_DIR"), false),
	}
	if named := cmp.Or(flags.Config, os.Getenv("OPENCLAW_CONFIG_PATH")); named != "" {
		src.Config = absolute(named)
	} else {
		src.Config = mainFile(src.StateDir)
	}
	return src, err
}

func stateFolder(home, profile string) (string, error) {
	switch dir := os.Getenv("OPENCLAW_STATE_DIR"); {
	case strings.ContainsAny(profile, `/\`):
		return "", fmt.Errorf("profile %q is a path: give a plain name, or set OPENCLAW_STATE_DIR", profile)
	case dir != "":
		return dir, nil
	case home == "":
		return "", errors.New("no state folder: set HOME or OPENCLAW_STATE_DIR")
	case profile == "", profile == "default":
		return filepath.Join(home, ".openclaw"), nil
	}
	return filepath.Join(home, ".openclaw-"+profile), nil
}

// mainFile returns the first config file that the state folder has, or the name of a new one.
func mainFile(stateDir string) string {
	for _, name := range []string{"openclaw.json", "openclaw.yaml", "openclaw.yml", "clawdbot.json"} {
		path := filepath.Join(stateDir, name)
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return filepath.Join(stateDir, "openclaw.json")
}

func orVariable(paths []string, variable string) []string {
	if len(paths) > 0 {
		return paths
	}
	return filepath.SplitList(os.Getenv(variable))
}

func isInline(source string) bool { return strings.HasPrefix(strings.TrimSpace(source), "{") }

func expandHome(path, home string) string {
	if home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return cmp.Or(strings.TrimSuffix(home, "/")+path[1:], "/")
	}
	return path
}

// resolve makes a path that a file gives absolute.
func resolve(file, path string) string {
	if path = expandHome(path, os.Getenv("HOME")); path == "" || filepath.IsAbs(path) {
		return path
	}
	if !filepath.IsAbs(file) {
		// Inline JSON has no folder, and was typed in the working directory.
		if absolute, err := filepath.Abs(path); err == nil {
			return absolute
		}
	}
	return filepath.Join(filepath.Dir(file), path)
}
