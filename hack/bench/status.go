package main

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

// The states of an instance that is connected. A spare waits for its first caller.
const (
	spare   = "spare"
	running = "running"
)

// instance is a process of a server, as mcp status lists it.
type instance struct {
	State string `json:"state"`
	PID   int    `json:"pid"`
}

// instances returns the instances of each server.
func (g *gateway) instances() (map[string][]instance, error) {
	printed, err := g.controller.CLI("mcp", "status", "--json")
	if err != nil {
		return nil, err
	}
	var report struct {
		Servers []struct {
			Name      string     `json:"name"`
			Instances []instance `json:"instances"`
		} `json:"servers"`
	}
	if err := json.Unmarshal([]byte(printed), &report); err != nil {
		return nil, fmt.Errorf("mcp status: %w", err)
	}
	byServer := map[string][]instance{}
	for _, server := range report.Servers {
		byServer[server.Name] = server.Instances
	}
	return byServer, nil
}

// awaitRest waits until each server has just one instance, which is in one of the given states.
func (g *gateway) awaitRest(states ...string) error {
	return harness.Until(func() error {
		byServer, err := g.instances()
		for name, instances := range byServer {
			if len(instances) != 1 || !slices.Contains(states, instances[0].State) {
				return fmt.Errorf("%s should have one instance in a state of %q, and has %+v", name, states, instances)
			}
		}
		return err
	})
}
