// Package apps hosts MCP Apps: the interactive views that servers attach to their tools.
// It fetches a view, leases it in memory, carries its requests to its own server,
// and serves the frame that keeps it apart from the Control UI.
package apps

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/transcripts"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// MaxRunBytes bounds the arguments and result that one view holds.
const MaxRunBytes = 8 << 20

// ErrUnknown is a view that has neither a lease nor a descriptor.
var ErrUnknown = errors.New("this session has no such view; run the tool again")

// Transcript keeps the descriptors of views.
type Transcript interface {
	AppendDescriptor(ctx context.Context, caller policy.Caller, callID string, descriptor jsontext.Value) error
	Descriptor(ctx context.Context, caller policy.Caller, callID string) (jsontext.Value, error)
}

// Options configure a Host.
type Options struct {
	Pool       *pool.Pool
	Transcript Transcript
	// Listen opens the sandbox's port, which is zero for the gateway's plus one.
	Listen Listen
	Log    logr.Logger
}

// Host is the controller of the views and their sandbox. It is off until Apply turns it on.
type Host struct {
	Options
	leases  leases
	sandbox sandbox
}

// New returns a Host that is off.
func New(options Options) *Host { return &Host{Options: options} }

// Run is a finished call of a tool.
type Run struct {
	Caller policy.Caller
	Server string
	Tool   pool.Item
	// Arguments and Result are copied.
	Arguments, Result jsontext.Value
}

// View is what a browser needs to show an app.
type View struct {
	// ID is that of the call that made the view.
	ID string `json:"id"`
	// Frame is the URL of the proxy frame.
	Frame  string         `json:"frame"`
	HTML   string         `json:"html"`
	Server string         `json:"server"`
	Tool   jsontext.Value `json:"tool"`
	// Domains are those that the app may reach, and Refused those that it asked for in vain.
	Domains Domains  `json:"domains"`
	Refused []string `json:"refused,omitempty"`
	// ReadOnly marks a view that was rebuilt from its descriptor. It has no arguments or result, and may call no tool.
	ReadOnly  bool           `json:"readOnly"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Result    jsontext.Value `json:"result,omitzero"`
}

// descriptor is all that the disk holds of a view.
type descriptor struct {
	Server      string `json:"server"`
	Tool        string `json:"tool"`
	ResourceURI string `json:"resourceUri"`
}

// ResourceURI returns the ui:// resource that a tool's definition names, or "".
func ResourceURI(definition jsontext.Value) string {
	tool, _ := wire.ParseObject(definition)
	meta := tool.Object("_meta")
	for _, uri := range []string{meta.Object("ui").Text("resourceUri"), meta.Text("ui/resourceUri")} {
		if strings.HasPrefix(uri, "ui://") {
			return uri
		}
	}
	return ""
}

// Open makes the view of a run whose tool has a ResourceURI. page is the origin of the page that will show it.
func (h *Host) Open(ctx context.Context, page string, run Run) (View, error) {
	if len(run.Arguments)+len(run.Result) > MaxRunBytes {
		return View{}, fmt.Errorf("the arguments and result are larger than the %d MiB that an app may be given", MaxRunBytes>>20)
	}
	l, err := h.fetch(ctx, page, run)
	if err != nil {
		return View{}, err
	}
	l.view.ID, l.view.Arguments, l.view.Result = "call_"+strings.ToLower(rand.Text()), slices.Clone(run.Arguments), slices.Clone(run.Result)
	if l.granted, err = h.allowed(run.Caller, run.Server); err != nil {
		return View{}, err
	}
	kept := descriptor{Server: run.Server, Tool: run.Tool.OwnName, ResourceURI: ResourceURI(run.Tool.Definition)}
	if err := h.Transcript.AppendDescriptor(ctx, run.Caller, l.view.ID, wire.Encode(kept)); err != nil {
		h.Log.Error(err, "cannot note an app's view in the transcript; it will not outlast its lease", "server", run.Server)
	}
	h.leases.add(l)
	return h.framed(l)
}

// Restore returns a view as it is leased or, once the lease is gone, rebuilds it read-only from the caller's transcript.
func (h *Host) Restore(ctx context.Context, page string, caller policy.Caller, id string) (View, error) {
	if l := h.leases.held(caller.Principal, id); l != nil && l.page == page {
		return h.framed(l)
	}
	raw, err := h.Transcript.Descriptor(ctx, caller, id)
	if errors.Is(err, transcripts.ErrNotFound) {
		return View{}, ErrUnknown
	}
	var kept descriptor
	if err == nil {
		err = json.Unmarshal(raw, &kept)
	}
	if err != nil {
		return View{}, fmt.Errorf("read the transcript: %w", err)
	}
	h.Pool.AwaitStart(ctx, kept.Server)
	tools, _, err := h.Pool.View(caller)
	if err != nil {
		return View{}, err
	}
	items := tools.Inventory(kept.Server)
	i := slices.IndexFunc(items, func(item pool.Item) bool { return item.OwnName == kept.Tool })
	if i < 0 || ResourceURI(items[i].Definition) != kept.ResourceURI {
		return View{}, fmt.Errorf("server %q does not offer this view any more", kept.Server)
	}
	l, err := h.fetch(ctx, page, Run{Caller: caller, Server: kept.Server, Tool: items[i]})
	if err != nil {
		return View{}, err
	}
	l.view.ID, l.view.ReadOnly = id, true
	h.leases.add(l)
	return h.framed(l)
}

// fetch reads a tool's resource into a lease that grants nothing yet.
func (h *Host) fetch(ctx context.Context, page string, run Run) (*lease, error) {
	if _, err := h.Origin(page); err != nil {
		return nil, err
	}
	uri := ResourceURI(run.Tool.Definition)
	reply, failed := h.Pool.Do(ctx, &pool.Call{
		Caller: run.Caller, Scope: run.Server, ViewOf: run.Tool.OwnName,
		Method: "resources/read", Params: wire.Object{}.With("uri", wire.Quote(uri)),
	})
	defer reply.Release()
	if failed != nil {
		return nil, failed
	} else if reply.Error != nil {
		return nil, fmt.Errorf("server %q cannot read %.200q: %.1024s", run.Server, uri, reply.Error.Message)
	}
	html, declared, err := parseResource(reply.Result, uri)
	if err != nil {
		return nil, fmt.Errorf("the app %.200q cannot be shown: %w", uri, err)
	}
	domains, refused := declared.vet(page)
	h.Log.V(1).Info("showing an app", "server", run.Server, "resource", uri, "csp", domains.policy(page), "refused", refused)
	return &lease{caller: run.Caller, page: page, ticket: rand.Text(), view: View{
		HTML: html, Server: run.Server, Tool: run.Tool.Definition, Domains: domains, Refused: refused,
	}}, nil
}

// allowed returns the own names of a server's tools that pass the caller's policy now.
func (h *Host) allowed(caller policy.Caller, server string) (map[string]bool, error) {
	tools, _, err := h.Pool.View(caller)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, item := range tools.Inventory(server) {
		if !item.Utility {
			names[item.OwnName] = tools.Allows(item.Name)
		}
	}
	return names, nil
}

func (h *Host) framed(l *lease) (View, error) {
	origin, err := h.Origin(l.page)
	view := l.view
	view.Frame = origin + "/?" + ticketKey + "=" + l.ticket
	return view, err
}
