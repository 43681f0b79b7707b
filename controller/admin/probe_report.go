package admin

import (
	"fmt"
	"maps"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/catalog"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// ProbeReport is the outcome of connecting to some servers afresh. Its JSON has the same shape as OpenClaw's.
type ProbeReport struct {
	GeneratedAt string `json:"generatedAt"`
	// Servers holds the servers that connected, by name.
	Servers map[string]*Probed `json:"servers"`
	// Tools are the pooled names that the default agent would be offered.
	Tools []string `json:"tools"`
	// Diagnostics has one item for each server that did not connect.
	Diagnostics []Diagnostic `json:"diagnostics"`
}

// Probed describes a server that connected.
type Probed struct {
	Launch string `json:"launch"`
	// Tools counts the server's own tools that are offered, and FilteredTools those that toolFilter hides.
	Tools                     int                 `json:"tools"`
	FilteredTools             int                 `json:"filteredTools,omitzero"`
	HiddenTools               []status.HiddenTool `json:"hiddenTools,omitempty"`
	RequestTimeoutMs          int64               `json:"requestTimeoutMs"`
	SupportsParallelToolCalls bool                `json:"supportsParallelToolCalls,omitzero"`
	Resources                 bool                `json:"resources,omitzero"`
	Prompts                   bool                `json:"prompts,omitzero"`
	ListChanged               ListChanged         `json:"listChanged,omitzero"`
	CodexApprovalMode         string              `json:"codexApprovalMode,omitempty"`
	ProtocolVersion           string              `json:"protocolVersion"`
	// Notices are faults that did not stop the server, such as a list that broke off.
	Notices []string `json:"notices,omitempty"`
	// Items holds every tool, hidden or not.
	Items []catalog.Item `json:"-"`
}

// ListChanged says for which of its lists a server announces changes.
type ListChanged struct {
	Tools     bool `json:"tools"`
	Resources bool `json:"resources"`
	Prompts   bool `json:"prompts"`
}

// Diagnostic says why a server did not connect.
type Diagnostic struct {
	ServerName string `json:"serverName"`
	// SafeServerName is the server's name as it appears in the pooled names of its tools.
	SafeServerName string `json:"safeServerName"`
	LaunchSummary  string `json:"launchSummary"`
	Message        string `json:"message"`
}

func newProbed(server *spec.Server, lists *upstream.Catalog, items []catalog.Item) *Probed {
	probed := &Probed{
		Launch:                    server.Summary,
		RequestTimeoutMs:          server.Settings.RequestTimeout.Milliseconds(),
		SupportsParallelToolCalls: server.Settings.SupportsParallelToolCalls,
		Resources:                 lists.Offers("resources"),
		Prompts:                   lists.Offers("prompts"),
		ListChanged: ListChanged{
			Tools:     lists.Supports("tools", "listChanged"),
			Resources: lists.Supports("resources", "listChanged"),
			Prompts:   lists.Supports("prompts", "listChanged"),
		},
		ProtocolVersion: lists.ProtocolVersion,
		Items:           items,
	}
	if server.Codex != nil {
		probed.CodexApprovalMode = server.Codex.DefaultToolsApprovalMode
	}
	// Utility tools are ours and not the server's, so a probe leaves them out.
	isUtility := func(item catalog.Item) bool { return item.Utility }
	counts := catalog.Count(slices.DeleteFunc(slices.Clone(items), isUtility))
	probed.Tools = counts.Offered
	probed.HiddenTools = status.HiddenTools(counts)
	for _, item := range counts.Withheld {
		if item.Filtered {
			probed.FilteredTools++
		}
	}
	for _, method := range slices.Sorted(maps.Keys(lists.Gaps)) {
		notice := fmt.Sprintf("%s broke off (%s); the server must correct that", method, lists.Gaps[method])
		probed.Notices = append(probed.Notices, notice)
	}
	return probed
}

// Offered returns the pooled names of the tools that are not hidden.
func (p *Probed) Offered() []string {
	var names []string
	for _, item := range p.Items {
		if item.Hidden == "" {
			names = append(names, item.Name)
		}
	}
	return names
}
