package socket

import (
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/call"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// tools lists every tool of one server, or of all, hidden ones included.
func (a *API) tools(r *http.Request) ([]control.Tool, error) {
	view, _, err := a.Pool.Overview(Operator)
	if err != nil {
		return nil, err
	}
	names := view.Servers()
	if name := r.FormValue("server"); name != "" {
		names = []string{name}
	}
	var all []control.Tool
	for _, server := range names {
		items, err := a.Pool.Inventory(Operator, server)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			all = append(all, control.Tool{
				Server:   server,
				Name:     item.Name,
				OwnName:  item.OwnName,
				Hidden:   item.Hidden,
				Utility:  item.Utility,
				Filtered: item.Filtered,
				Unpinned: item.Unpinned,
			})
		}
	}
	return all, nil
}

func (a *API) pins(r *http.Request) (map[string]string, error) {
	return a.Servers.AwaitPins(r.Context(), r.FormValue("server"))
}

// explain says why a caller can or cannot use a tool, both on the socket and on the port.
func (a *API) explain(r *http.Request) (control.Explanation, error) {
	explanation := control.Explanation{Tool: r.URL.Query().Get("tool")}
	var caller policy.Caller
	if err := json.UnmarshalRead(r.Body, &caller); err != nil {
		return explanation, err
	}
	caller.Network = false
	a.Pool.AwaitLists(r.Context(), &call.Origin{Caller: caller})
	local, resolved, err := a.Pool.Overview(caller)
	if err != nil {
		return explanation, err
	}
	caller.Network = true
	remote, _, err := a.Pool.Overview(caller)
	if err != nil {
		return explanation, err
	}

	var known bool
	explanation.Caller = resolved
	explanation.Local, known = local.Explain(explanation.Tool)
	if !known {
		return explanation, fmt.Errorf("no server offers a tool named %q; see openclaw mcp status", explanation.Tool)
	}
	explanation.HTTP, _ = remote.Explain(explanation.Tool)
	return explanation, nil
}
