package admin

import (
	"fmt"
	"os"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// AgentServers loads the entries that an agent brings to a running controller with --mcp-config.
// They are read in this process, so that they get the agent's own variables and folder.
// An invalid entry is returned with its problems. A file that cannot be used is an error.
func AgentServers(controller load.Sources, mcpConfigs []string) ([]*spec.Server, error) {
	common := load.Load(controller)
	combined := controller
	combined.MCPConfigs = slices.Clone(controller.MCPConfigs)
	for _, source := range mcpConfigs {
		if !slices.Contains(combined.MCPConfigs, source) {
			combined.MCPConfigs = append(combined.MCPConfigs, source)
		}
	}
	cfg := load.Load(combined)

	faults := newProblems(common.Problems, cfg.Problems)
	var own []*spec.Server
	for _, name := range cfg.Names() {
		entry := cfg.Servers[name]
		if existing := common.Servers[name]; existing != nil {
			// If the agent's entry were only skipped, the agent would use the controller's in its place.
			faults = append(faults, newProblems(existing.Problems, entry.Problems)...)
			continue
		}
		fillEnvReferences(entry, entry.Launch.Env)
		fillEnvReferences(entry, entry.Launch.Headers)
		own = append(own, entry)
	}
	if len(faults) > 0 {
		return nil, fmt.Errorf("--mcp-config: %s", spec.Describe(faults))
	}
	return own, nil
}

func newProblems(before, after []spec.Problem) []spec.Problem {
	isOld := func(problem spec.Problem) bool { return slices.Contains(before, problem) }
	return slices.DeleteFunc(slices.Clone(after), isOld)
}

// fillEnvReferences replaces each reference to a variable of this process by its value.
// The controller would otherwise look for the variable in its own environment.
func fillEnvReferences(entry *spec.Server, values map[string]spec.Value) {
	for key, value := range values {
		if value.Ref == nil || value.Ref.Source != spec.FromEnv {
			continue
		}
		if secret := os.Getenv(value.Ref.ID); secret != "" {
			values[key] = spec.Value{Text: secret}
			entry.Secrets = append(entry.Secrets, secret)
		}
	}
}
