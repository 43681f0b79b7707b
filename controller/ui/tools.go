package ui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/controller/apps"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/controller/invoke"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// tool is one tool of a server, shown to agents or not.
type tool struct {
	// Name is the pooled name.
	Name        string         `json:"name"`
	OwnName     string         `json:"ownName"`
	Description string         `json:"description,omitempty"`
	InputSchema jsontext.Value `json:"inputSchema,omitzero"`
	Hidden      string         `json:"hidden,omitempty"`
	Utility     bool           `json:"utility,omitzero"`
	HasApp      bool           `json:"hasApp,omitzero"`
}

func unknownServer(name string) *httperr.Error {
	return httperr.NotFound(fmt.Sprintf("no server is named %.200q", name))
}

// tools lists what the pool already knows of a server, so it starts nothing.
func (u *UI) tools(r request) ([]tool, *httperr.Error) {
	server := r.URL.Query().Get("server")
	if !u.Controller.Servers.Has(server) {
		return nil, unknownServer(server)
	}
	view, _, err := u.Controller.Pool.View(r.identity.Caller(r.Request))
	if err != nil {
		return nil, invalid(err.Error())
	}
	var tools []tool
	for _, item := range view.Inventory(server) {
		if item.Utility && item.Filtered {
			continue
		}
		definition, _ := wire.ParseObject(item.Definition)
		tools = append(tools, tool{
			Name: item.Name, OwnName: item.OwnName, Description: cmp.Or(definition.Text("description"), definition.Text("title")),
			InputSchema: definition.Get("inputSchema"), Hidden: item.Hidden, Utility: item.Utility, HasApp: apps.ResourceURI(item.Definition) != "",
		})
	}
	return tools, nil
}

func (u *UI) logs(r request) (lines []status.LogLine, _ *httperr.Error) {
	server := r.URL.Query().Get("server")
	if !u.Controller.Servers.Logs(r.Context(), server, false, func(recent []status.LogLine) { lines = recent }) {
		return nil, unknownServer(server)
	}
	return lines, nil
}

// actor names the agent and session under whose policy a tool runs. Both may be empty.
type actor struct {
	Agent      string `json:"agentId"`
	SessionKey string `json:"sessionKey"`
}

func (a actor) caller(r request) policy.Caller {
	caller := r.identity.Caller(r.Request)
	caller.Agent, caller.SessionKey = a.Agent, a.SessionKey
	return caller
}

type runRequest struct {
	actor
	Server string `json:"server"`
	// Tool is the pooled name.
	Tool string         `json:"tool"`
	Args jsontext.Value `json:"args"`
}

type runResult struct {
	// Result is JSON text, which a browser can show without rounding its numbers.
	Result string     `json:"result"`
	App    *apps.View `json:"app,omitzero"`
	// AppError says why the tool's app is not shown. The tool has run all the same.
	AppError string `json:"appError,omitempty"`
}

func (u *UI) run(r request, in runRequest) (out runResult, _ *httperr.Error) {
	if in.Args == nil {
		in.Args = jsontext.Value("{}")
	} else if in.Args.Kind() != '{' {
		return out, invalid("the arguments must be a JSON object")
	}
	reply, failed := u.Controller.Pool.Do(r.Context(), pool.ToolCall(in.caller(r), in.Tool, in.Args))
	defer reply.Release()
	if refusal := invoke.Refuse(reply, failed); refusal != nil {
		return out, refusal
	}
	out.Result = indented(reply.Result)

	view, caller, err := u.Controller.Pool.View(in.caller(r))
	if err != nil {
		return out, nil // The agent was removed during the call, whose result stands.
	}
	items := view.Inventory(in.Server)
	i := slices.IndexFunc(items, func(item pool.Item) bool { return item.Name == in.Tool })
	if i < 0 || apps.ResourceURI(items[i].Definition) == "" {
		return out, nil
	}
	app, err := u.Apps.Open(r.Context(), originOf(r.Request), apps.Run{Caller: caller, Server: in.Server, Tool: items[i], Arguments: in.Args, Result: reply.Result})
	if err != nil {
		out.AppError = err.Error()
	} else {
		out.App = &app
	}
	return out, nil
}

// indented lays JSON out for people, and changes no token.
func indented(value jsontext.Value) string {
	value = slices.Clone(value)
	_ = value.Indent(jsontext.WithIndent("  ")) // What cannot be laid out stays as it is.
	return string(value)
}

type viewRequest struct {
	actor
	View string `json:"view"`
}

func (u *UI) view(r request, in viewRequest) (apps.View, *httperr.Error) {
	view, err := u.Apps.Restore(r.Context(), originOf(r.Request), in.caller(r), in.View)
	if errors.Is(err, apps.ErrUnknown) {
		return view, httperr.NotFound(err.Error())
	} else if err != nil {
		return view, invalid(err.Error())
	}
	return view, nil
}

func (u *UI) appRequest(r request, in apps.Request) (apps.Response, *httperr.Error) {
	return u.Apps.Serve(r.Context(), r.identity.Principal, in), nil
}
