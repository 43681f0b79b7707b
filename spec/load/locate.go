// Package load reads desired state from its sources into a spec.Config.
package load

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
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
	home := cmp.Or(os.Getenv("OPENCLAW_HOME"), os.Getenv("HOME"))
	stateDir := os.Getenv("OPENCLAW_STATE_DIR")
	if stateDir == "" {
		if home == "" {
			return Sources{}, fmt.Errorf("no state folder: set HOME or OPENCLAW_STATE_DIR")
		}
		stateDir = filepath.Join(home, strings.TrimSuffix(".openclaw-"+flags.Profile, "-"))
	}
	stateDir, err := filepath.Abs(stateDir)
	if err != nil {
		return Sources{}, err
	}
	config, err := filepath.Abs(cmp.Or(flags.Config, os.Getenv("OPENCLAW_CONFIG_PATH"), filepath.Join(stateDir, "openclaw.json")))
	return Sources{StateDir: stateDir, Config: config}, err
}
