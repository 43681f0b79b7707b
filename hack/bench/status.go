package main

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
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

// awaitRest waits until each server has just the one instance that it keeps while nobody calls it.
func (g *gateway) awaitRest() error {
	return harness.Until(func() error {
		byServer, err := g.instances()
		for name, instances := range byServer {
			isAtRest := len(instances) == 1 && (instances[0].State == "spare" || instances[0].State == "running")
			if !isAtRest {
				return fmt.Errorf("%s should have one running instance, and has %+v", name, instances)
			}
		}
		return err
	})
}
