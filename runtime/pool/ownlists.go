package pool

import (
	"reflect"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
)

// ownList is the catalog of an agent's own connection, where it differs from its server's first.
type ownList struct {
	server  *server
	catalog *upstream.Catalog
}

// follow shows an instance's owner the lists of a catalog. Nil goes back to those that everyone sees.
func (s *server) follow(i *instance, catalog *upstream.Catalog) {
	if common := s.bound.Load().Catalog; catalog != nil && common != nil && reflect.DeepEqual(catalog.Lists, common.Lists) {
		catalog = nil
	}
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ownLists[i].catalog == catalog {
		return
	}
	if delete(p.ownLists, i); catalog != nil {
		p.ownLists[i] = ownList{s, catalog}
	}
	p.invalidate()
}

// addVariants gives a new snapshot one variant for each owner whose lists differ, built when first used. The caller holds p.mu.
func (p *Pool) addVariants(common *snapshot) {
	bindings := map[owner]map[*server]Binding{}
	for i, own := range p.ownLists {
		b := own.server.bound.Load().Binding
		if b.Catalog == nil || b.PerSession == nil || b.PerSession.Target != i.target {
			continue
		}
		if bindings[i.owner] == nil {
			bindings[i.owner] = map[*server]Binding{}
		}
		b.Catalog = own.catalog
		bindings[i.owner][own.server] = b
	}
	common.variants = make(map[owner]func() *snapshot, len(bindings))
	for of, own := range bindings {
		common.variants[of] = sync.OnceValue(func() *snapshot { return p.vary(common, own) })
	}
}

// vary returns a snapshot in which some servers have other catalogs, under the same restrictions and policy.
func (p *Pool) vary(common *snapshot, own map[*server]Binding) *snapshot {
	shelves := make([]*shelf, 0, len(common.sections))
	for _, sec := range common.sections {
		sh := sec.shelf
		if b, ok := own[sec.server]; ok {
			sh = newShelf(sec.server, b, p.options.RunHooks)
		}
		shelves = append(shelves, sh)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	variant := newSnapshot(shelves, common.starting, common.policy, common.outdated)
	variant.common = common
	return variant
}

// snapshotFor returns the current snapshot, with the lists of the connections that a call's agent has to itself.
func (p *Pool) snapshotFor(call *Call) *snapshot {
	s := p.snapshot()
	if len(s.variants) > 0 {
		if variant := s.variants[ownerOf(call)]; variant != nil {
			return variant()
		}
	}
	return s
}
