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
	// Manifests are folders of MCPServer manifests.
	Manifests []string `json:"manifests,omitempty"`
	// PluginDirs are folders that are a plugin, or that hold plugins.
	PluginDirs []string `json:"pluginDirs,omitempty"`
}

// Locate finds the sources as OpenClaw does, from flags and the environment.
func Locate(flags Flags) (Sources, error) {
	home := cmp.Or(expandUserHome(os.Getenv("OPENCLAW_HOME")), os.Getenv("HOME"))
	stateDir, err := stateFolder(home, flags.Profile)
	if err != nil {
		return Sources{}, err
	}
	paths := pathResolver{home: home}
	src := Sources{
		StateDir:   paths.absolute(stateDir),
		MCPConfigs: resolveAll(flags.MCPConfigs, paths.absoluteUnlessInline),
		Manifests:  resolveAll(flagOrVariable(flags.Manifests, "OPENCLAW_MANIFESTS"), paths.absolute),
		PluginDirs: resolveAll(flagOrVariable(flags.PluginDirs, "OPENCLAW_PLUGIN_DIR"), paths.absolute),
	}
	if named := cmp.Or(flags.Config, os.Getenv("OPENCLAW_CONFIG_PATH")); named != "" {
		src.Config = paths.absolute(named)
	} else {
		src.Config = findMainFile(src.StateDir)
	}
	return src, paths.err
}

// pathResolver makes the paths of flags and variables absolute. It keeps its first error in err.
type pathResolver struct {
	home string
	err  error
}

func (p *pathResolver) absolute(path string) string {
	absolute, err := filepath.Abs(expandHome(path, p.home))
	if p.err == nil {
		p.err = err
	}
	return absolute
}

func (p *pathResolver) absoluteUnlessInline(source string) string {
	if isInlineJSON(source) {
		return source
	}
	return p.absolute(source)
}

// resolveAll applies resolve to each path, and drops empty and repeated ones.
func resolveAll(paths []string, resolve func(string) string) []string {
	var all []string
	for _, path := range paths {
		if path == "" {
			continue
		}
		if resolved := resolve(path); resolved != "" && !slices.Contains(all, resolved) {
			all = append(all, resolved)
		}
	}
	return all
}

func stateFolder(home, profile string) (string, error) {
	if strings.ContainsAny(profile, `/\`) {
		return "", fmt.Errorf("profile %q is a path: give a plain name, or set OPENCLAW_STATE_DIR", profile)
	}
	if dir := os.Getenv("OPENCLAW_STATE_DIR"); dir != "" {
		return dir, nil
	}
	if home == "" {
		return "", errors.New("no state folder: set HOME or OPENCLAW_STATE_DIR")
	}
	if profile == "" || profile == "default" {
		return filepath.Join(home, ".openclaw"), nil
	}
	return filepath.Join(home, ".openclaw-"+profile), nil
}

// findMainFile returns the first config file that the state folder has, or the path for a new one.
func findMainFile(stateDir string) string {
	for _, name := range []string{"openclaw.json", "openclaw.yaml", "openclaw.yml", "clawdbot.json"} {
		path := filepath.Join(stateDir, name)
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return filepath.Join(stateDir, "openclaw.json")
}

// flagOrVariable returns the paths of a flag or, if there are none, those that a variable lists.
func flagOrVariable(flagPaths []string, variable string) []string {
	if len(flagPaths) > 0 {
		return flagPaths
	}
	return filepath.SplitList(os.Getenv(variable))
}

// isInlineJSON reports whether the value of --mcp-config is a JSON object rather than a path.
func isInlineJSON(source string) bool { return strings.HasPrefix(strings.TrimSpace(source), "{") }
