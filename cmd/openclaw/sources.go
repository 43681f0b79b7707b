package main

import (
	"github.com/spf13/pflag"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

func (a *app) sourceFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("sources", pflag.ContinueOnError)
	flags.StringVar(&a.flags.Config, "config", "", "config `file`, JSON5 or YAML ($OPENCLAW_CONFIG_PATH)")
	flags.StringVar(&a.flags.Profile, "profile", "", "keep config and state in ~/.openclaw-`name`")
	flags.StringArrayVar(&a.flags.MCPConfigs, "mcp-config", nil, "more servers, from a `file` or inline JSON; repeatable")
	flags.StringArrayVar(&a.flags.Manifests, "manifests", nil, "`folder` of MCPServer manifests; repeatable ($OPENCLAW_MANIFESTS)")
	flags.StringArrayVar(&a.flags.PluginDirs, "plugin-dir", nil, "`folder` of a plugin, or of plugins; repeatable ($OPENCLAW_PLUGIN_DIR)")
	return flags
}

// stateDir returns the folder of the controller that the flags and environment select.
func (a *app) stateDir() (statedir.Dir, error) {
	sources, err := load.Locate(a.flags)
	return statedir.In(sources.StateDir), err
}
