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

// Unmet says what keeps a server from serving the files as last read. An empty name stands for every enabled server.
// A fault of a whole file counts for each of them, since what serves may then be an earlier entry.
func (r *Report) Unmet(name string) []Unmet {
	var unmet []Unmet
	if len(r.Problems) > 0 {
		unmet = []Unmet{{Type: conditions.ConfigValid, Reason: conditions.Invalid, Message: spec.Describe(r.Problems)}}
	} else if name == "" {
		unmet = falseConditions("", r.Conditions, conditions.ConfigValid)
	}
	for _, server := range r.Servers {
		if server.Enabled && (name == "" || server.Name == name) {
			unmet = append(unmet, server.unmet()...)
		}
	}
	return unmet
}

func (s *Server) unmet() []Unmet {
	unmet := falseConditions(s.Name, s.Conditions, conditions.Ready, conditions.UpToDate)
	if unmet != nil || !s.Resolving {
		return unmet
	}
	return []Unmet{{
		Server:  s.Name,
		Type:    conditions.UpToDate,
		Reason:  conditions.RollingOut,
		Message: "its secrets are being read again",
	}}
}

func falseConditions(server string, list conditions.List, types ...conditions.Type) []Unmet {
	var unmet []Unmet
	for _, wanted := range types {
		if c := list.Find(wanted); c != nil && c.Status != conditions.True {
			unmet = append(unmet, Unmet{Server: server, Type: c.Type, Reason: c.Reason, Message: c.Message})
		}
	}
	return unmet
}
