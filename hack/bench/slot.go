package main

import (
	"fmt"
	"strconv"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
)

// kind is how a server of a chaos run is shared and rolled out, and what it does with its files.
type kind struct {
	sharing string
	rollout string
	// locks means that a second copy fails to start.
	locks bool
	// isLedger means that a second copy loses writes.
	isLedger bool
}

// kinds are given to the servers in turn.
var kinds = []kind{
	{sharing: "shared", rollout: "auto", isLedger: true},
	{sharing: "auto", rollout: "auto"},
	{sharing: "project", rollout: "auto"},
	{sharing: "auto", rollout: "overlap"},
	{sharing: "auto", rollout: "recreate", locks: true},
	{sharing: "shared", rollout: "recreate", isLedger: true},
	{sharing: "project", rollout: "overlap"},
	{sharing: "shared", rollout: "overlap"},
	{sharing: "session", rollout: "recreate"},
	{sharing: "project", rollout: "recreate"},
	{sharing: "shared", rollout: "recreate", locks: true},
}

// owner is whom a process belongs to. The zero value stands for everybody.
type owner struct {
	name string
	// project is the folder that the process must run in. It is empty if the process must run in no project.
	project string
}

// ownerFor returns the owner of the process that must serve a caller.
func (k kind) ownerFor(caller owner) owner {
	switch {
	case k.sharing == "shared", k.sharing == "auto" && k.rollout == "recreate":
		return owner{}
	case k.sharing == "project":
		return owner{name: "project", project: caller.project}
	}
	return caller
}

// oauthName is the last slot of a soak. It is neither edited nor killed.
const oauthName = "oauth"

// slot is one server name, through all its edits.
type slot struct {
	kind
	name string

	// Only the editor touches the rest.
	generation int
	timeoutMs  int
	state      slotState
}

type slotState int

const (
	healthy slotState = iota
	broken            // names a missing program
	invalid           // has a value of the wrong type
	removed           // this and the rest take the tool away
	disabled
	filtered
)

func (s *slot) ledgerFile() string { return s.name + ".ledger" }

func (c *chaos) config() harness.Servers {
	servers := harness.Servers{}
	for _, s := range c.slots {
		if s.name == oauthName {
			servers[s.name] = c.oauth.entry()
		} else if s.state != removed {
			servers[s.name] = c.entry(s)
		}
	}
	return servers
}

func (c *chaos) entry(s *slot) harness.Entry {
	const settings = `{"sharing":%q,"rollout":%q,"requestTimeoutMs":%d}`
	entry := harness.Stdio(c.self, c.arguments(s)).With(fmt.Sprintf(settings, s.sharing, s.rollout, s.timeoutMs))
	switch s.state {
	case broken:
		entry.Command += "-missing"
	case invalid:
		entry = entry.With(`{"connectionTimeoutMs":"soon"}`)
	case disabled:
		entry = entry.With(`{"enabled":false}`)
	case filtered:
		entry = entry.With(`{"toolFilter":{"exclude":["sleep"]}}`)
	case healthy, removed:
	}
	return entry
}

func (c *chaos) arguments(s *slot) []string {
	tag := strconv.Itoa(s.generation)
	records := []string{"--journal", c.file("calls"), "--starts", c.file("servers")}
	if s.isLedger {
		return append([]string{ledgerMarker, tag, "--file", c.file(s.ledgerFile())}, records...)
	}
	args := append([]string{faultyMarker, tag}, serverFlags(20, records...)...)
	args = append(args, "--grandchild", c.file("grandchildren"))
	if s.locks {
		args = append(args, "--lock", c.file(s.name+".lock"))
	}
	return args
}
