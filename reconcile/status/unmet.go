package status

import (
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Unmet is a false condition that keeps a config from being fully in force.
type Unmet struct {
	// Server is empty for a condition of the controller.
	Server  string            `json:"server,omitempty"`
	Type    conditions.Type   `json:"type"`
	Reason  conditions.Reason `json:"reason"`
	Message string            `json:"message"`
}

// Unmet says what keeps a server, or for "" any enabled one, from serving the files as last read.
// A fault of a whole file counts for every server, since what serves may then be an earlier entry.
func (r *Report) Unmet(name string) (unmet []Unmet) {
	if len(r.Problems) > 0 {
		unmet = append(unmet, Unmet{"", conditions.ConfigValid, conditions.Invalid, spec.Describe(r.Problems)})
	} else if name == "" {
		unmet = failing("", r.Conditions, conditions.ConfigValid)
	}
	for _, server := range r.Servers {
		if !server.Enabled || name != "" && server.Name != name {
			continue
		}
		found := failing(server.Name, server.Conditions, conditions.Ready, conditions.UpToDate)
		if found == nil && server.Resolving {
			found = []Unmet{{server.Name, conditions.UpToDate, conditions.RollingOut, "its secrets are being read again"}}
		}
		unmet = append(unmet, found...)
	}
	return unmet
}

func failing(server string, list conditions.List, types ...conditions.Type) (unmet []Unmet) {
	for _, t := range types {
		if c := list.Find(t); c != nil && !list.True(t) {
			unmet = append(unmet, Unmet{server, t, c.Reason, c.Message})
		}
	}
	return unmet
}
