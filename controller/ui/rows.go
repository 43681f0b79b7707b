package ui

import (
	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// row is one server as the page shows it.
type row struct {
	Name    string `json:"name"`
	Enabled bool   `json:"enabled"`
	// Fixed says why the entry cannot be edited.
	Fixed               string           `json:"fixed,omitempty"`
	Source              string           `json:"source,omitempty"`
	Launch              string           `json:"launch"`
	Transport           spec.Transport   `json:"transport"`
	Auth                string           `json:"auth,omitempty"`
	Filter              *spec.ToolFilter `json:"filter,omitzero"`
	RequestTimeoutMs    int64            `json:"requestTimeoutMs"`
	ConnectionTimeoutMs int64            `json:"connectionTimeoutMs"`

	Generation int64       `json:"generation"`
	Restarts   int         `json:"restarts"`
	Tools      int         `json:"tools"`
	Hidden     int         `json:"hidden"`
	Protocol   string      `json:"protocol,omitempty"`
	PID        int         `json:"pid,omitzero"`
	Conditions []condition `json:"conditions"`
	Notices    []string    `json:"notices,omitempty"`
	Plot       *plot       `json:"plot,omitzero"`
	Commands   []string    `json:"commands"`
}

type condition struct {
	Type    string `json:"type"`
	OK      bool   `json:"ok"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
	// Since is in Unix milliseconds.
	Since int64 `json:"since"`
}

func conditionsOf(list conditions.List) []condition {
	out := make([]condition, len(list))
	for i, c := range list {
		out[i] = condition{Type: string(c.Type), OK: c.Status == conditions.True, Reason: string(c.Reason), Message: c.Message, Since: c.LastTransitionTime.UnixMilli()}
	}
	return out
}

// writability remembers edit.Writable for one look at the config, in which many entries share a file.
type writability map[string]bool

func (w writability) of(file string) bool {
	writable, known := w[file]
	if !known {
		writable = edit.Writable(file)
		w[file] = writable
	}
	return writable
}

// newRow describes a server. entry is nil for one that no file defines.
func newRow(server status.Server, entry *spec.Server, writable writability) row {
	r := row{
		Name: server.Name, Enabled: server.Enabled, Source: server.Source, Launch: server.Launch, Transport: server.Transport,
		Filter: server.ToolFilter, RequestTimeoutMs: server.RequestTimeoutMs, ConnectionTimeoutMs: server.ConnectionTimeoutMs,
		Generation: server.Generation, Restarts: server.Restarts, Tools: server.Tools, Hidden: len(server.HiddenTools),
		Protocol: server.ProtocolVersion, PID: server.PID, Conditions: conditionsOf(server.Conditions), Notices: server.Notices,
	}
	verbs := []string{"logs", "restart"}
	if entry == nil {
		r.Fixed = "no file defines it"
	} else {
		verbs = append(verbs, "show", "doctor --probe")
		if r.Auth, r.Fixed = authOf(entry.Launch), entry.Origin.Fixed; r.Fixed == "" && !writable.of(entry.Origin.File) {
			r.Fixed = entry.Origin.File + " is read-only"
		}
		if entry.Launch.OAuth != nil {
			verbs = append(verbs, "login", "logout")
		}
	}
	for _, verb := range verbs {
		r.Commands = append(r.Commands, spec.Command(verb, server.Name))
	}
	return r
}

func authOf(launch spec.Launch) string {
	if launch.OAuth != nil {
		return "oauth"
	}
	for name, value := range launch.Headers {
		if value.Ref != nil || redact.SecretKey(name) {
			return "header"
		}
	}
	if launch.ClientCert != "" {
		return "mtls"
	}
	return ""
}
