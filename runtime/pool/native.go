package pool

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// qualifier begins a URI that names its server: mcp://<prefix>/<the server's own URI>.
	// Only a URI that would not lead back to its server as it is gets one.
	qualifier = "mcp://"
	// liveListWait bounds the wait for a server's list, after which its catalog stands in.
	liveListWait = 2 * time.Second
)

func schemeOf(uri string) string {
	scheme, _, _ := strings.Cut(uri, ":")
	return strings.ToLower(scheme)
}

// nameKey is the member that identifies an item of a listing.
func nameKey(listing upstream.Listing) string {
	switch listing {
	case upstream.Resources:
		return "uri"
	case upstream.Templates:
		return "uriTemplate"
	}
	return "name"
}

// resolveURI returns the server that a URI leads to, if any, and that server's own form of it.
func (s *snapshot) resolveURI(scope, uri string) (*section, string) {
	if scope != "" {
		return s.byServer[scope], uri
	}
	if rest, ok := strings.CutPrefix(uri, qualifier); ok {
		if prefix, own, ok := strings.Cut(rest, "/"); ok && s.byPrefix[prefix] != nil {
			return s.byPrefix[prefix], own
		}
	}
	if s.onlyResources != nil {
		return s.onlyResources, uri
	}
	return s.byScheme[schemeOf(uri)], uri
}

// qualify returns the form of a server's URI that leads back to it from the pool.
func (s *snapshot) qualify(sec *section, uri string) string {
	if found, own := s.resolveURI("", uri); found == sec && own == uri {
		return uri
	}
	return qualifier + sec.prefix + "/" + uri
}

func (s *snapshot) resolvePrompt(scope, name string) (*section, string) {
	if scope != "" {
		return s.byServer[scope], name
	}
	return s.split(name)
}

// locateNative is locate for resources and prompts, which are governed by the utility tool that does the same.
func (f *flight) locateNative() (*entry, *section) {
	target, key, governor, resolve := f.Params, "name", getPrompt, f.view.resolvePrompt
	completion := f.Method == "completion/complete"
	if completion {
		target = f.Params.Object("ref")
	}
	if f.Method == "resources/read" || completion && target.Text("type") == "ref/resource" {
		key, governor, resolve = "uri", readResource, f.view.resolveURI
	}
	sec, own := resolve(f.Scope, target.Text(key))
	if own != target.Text(key) {
		if f.request.Params = target.With(key, wire.Quote(own)); completion {
			f.request.Params = f.Params.With("ref", f.request.Params.JSON())
		}
	}
	return sec.utilityEntry(governor), sec
}

// List gathers the prompts, resources or templates that a caller may see. It starts no server.
func (p *Pool) List(ctx context.Context, call *Call, listing upstream.Listing) ([]jsontext.Value, error) {
	view, _, err := p.ViewOf(call)
	if err != nil {
		return nil, err
	}
	governor := listResources
	if listing == upstream.Prompts {
		governor = listPrompts
	}
	ctx, cancel := context.WithTimeout(ctx, liveListWait)
	defer cancel()
	sections := view.within(call.Scope)
	parts := make([][]jsontext.Value, len(sections))
	var reading sync.WaitGroup
	for i, sec := range sections {
		if !view.allows(sec.utilityEntry(governor)) {
			continue
		}
		reading.Go(func() {
			items := sec.catalog.Items(listing)
			if conn := sec.server.liveConnection(ownerOf(call)); conn != nil {
				if live, err := conn.List(ctx, listing); err == nil {
					items = live
				}
			}
			for _, raw := range items {
				if item := view.present(sec, call.Scope, listing, raw); item != nil {
					parts[i] = append(parts[i], item)
				}
			}
		})
	}
	reading.Wait()
	return slices.Concat(parts...), nil
}

// present returns an item under the name that it has in a scope, or nil for one that would spoil the list.
func (s *snapshot) present(sec *section, scope string, listing upstream.Listing, raw jsontext.Value) jsontext.Value {
	item, _ := wire.ParseObject(raw)
	own := item.Text(nameKey(listing))
	switch {
	case own == "" || item.Get("name").Kind() != '"':
		return nil
	case scope != "":
		return raw
	case listing == upstream.Prompts:
		return wire.Replace(raw, "name", wire.Quote(sec.prefix+Separator+own))
	}
	return s.qualifyMember(sec, raw, nameKey(listing), own)
}

func (s *snapshot) qualifyMember(sec *section, raw jsontext.Value, key, uri string) jsontext.Value {
	if qualified := s.qualify(sec, uri); uri != "" && qualified != uri {
		return wire.Replace(raw, key, wire.Quote(qualified))
	}
	return raw
}

// qualifyResult makes the URIs in a result lead back to its server. Most results have none that needs it, and are not touched.
func (s *snapshot) qualifyResult(sec *section, method string, reply *wire.Message) {
	if sec == s.onlyResources || sec.utilityEntry(readResource) == nil {
		return
	}
	key := "content"
	switch method {
	case "resources/read":
		key = "contents"
	case "prompts/get":
		key = "messages"
	}
	if !bytes.Contains(reply.Fields.Get(key), []byte(`"uri"`)) {
		return
	}
	items, changed := reply.Fields.Array(key), false
	for i, raw := range items {
		items[i] = s.qualifyBlock(sec, raw, key == "contents")
		changed = changed || len(items[i]) != len(raw)
	}
	if changed {
		reply.Result = wire.Replace(reply.Result, key, wire.Array(items))
	}
}

// qualifyBlock handles the contents of a resource, a content block, or a prompt's message.
func (s *snapshot) qualifyBlock(sec *section, raw jsontext.Value, isContents bool) jsontext.Value {
	block, _ := wire.ParseObject(raw)
	uri := block.Text("uri")
	switch kind := block.Text("type"); {
	case kind == "resource_link" && strings.HasPrefix(schemeOf(uri), "http") && !slices.Contains(sec.schemes, schemeOf(uri)):
		return raw // The agent fetches a web link by itself.
	case isContents || kind == "resource_link":
		return s.qualifyMember(sec, raw, "uri", uri)
	case kind == "resource" && block.Has("resource"):
		return wire.Replace(raw, "resource", s.qualifyBlock(sec, block.Get("resource"), true))
	case block.Has("role") && block.Has("content"):
		return wire.Replace(raw, "content", s.qualifyBlock(sec, block.Get("content"), false))
	}
	return raw
}
