package pool

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// snapshot is the whole pool at one moment, with every name settled.
type snapshot struct {
	policy *policy.Policy
	// outdated is closed when the snapshot is no longer the current one.
	outdated <-chan struct{}
	// starting is Pool.starting at that moment.
	starting map[string]bool

	// sections are in order of server name, built-ins first.
	sections []*section
	byServer map[string]*section
	byPrefix map[string]*section
	// byScheme has the one server that uses a URI scheme, or nil for a scheme that several use.
	byScheme map[string]*section
	// onlyResources is the one server with resources, if there is just one.
	onlyResources *section

	entries []entry
	byName  map[string]*entry
	// sorted returns the entries in order of name.
	sorted func() []*entry

	// variants are the snapshots of agents whose own connections list other things.
	// common is the snapshot that this one is a variant of, or itself.
	variants map[owner]func() *snapshot
	common   *snapshot

	// views caches a *View for each *policy.Rules, of which a config has few.
	views sync.Map
}

// section is one server's part of a snapshot.
type section struct {
	*shelf
	prefix string
	// entries parallels shelf.tools.
	entries []entry
}

// entry is a tool under its pooled name.
type entry struct {
	*tool
	name    string
	section *section
	index   int
}

func newSnapshot(shelves []*shelf, starting map[string]bool, rules *policy.Policy, outdated <-chan struct{}) *snapshot {
	s := &snapshot{
		policy: rules, outdated: outdated, starting: starting,
		byServer: make(map[string]*section, len(shelves)), byPrefix: make(map[string]*section, len(shelves)), byScheme: map[string]*section{},
	}
	s.common = s
	order := func(sh *shelf) string { return strings.TrimPrefix(sh.server.name, Builtin) }
	slices.SortFunc(shelves, func(a, b *shelf) int { return cmp.Compare(order(a), order(b)) })

	serverClaims, total := make([]claim, len(shelves)), 0
	for i, sh := range shelves {
		serverClaims[i], total = serverClaim(sh.server.name), total+len(sh.tools)
	}
	toolClaims := make([]claim, 0, total)
	s.entries, s.byName = make([]entry, 0, total), make(map[string]*entry, total)
	for i, prefix := range settle(serverClaims) {
		sec, first := &section{shelf: shelves[i], prefix: prefix}, len(s.entries)
		for j := range sec.tools {
			s.entries = append(s.entries, entry{tool: &sec.tools[j], section: sec, index: len(s.entries)})
		}
		sec.entries, toolClaims = s.entries[first:], append(toolClaims, sec.claimsUnder(prefix)...)
		s.sections, s.byServer[sec.server.name], s.byPrefix[prefix] = append(s.sections, sec), sec, sec
	}
	for i, name := range settle(toolClaims) {
		s.entries[i].name, s.byName[name] = name, &s.entries[i]
	}
	s.sorted = sync.OnceValue(func() []*entry {
		sorted := make([]*entry, total)
		for i := range s.entries {
			sorted[i] = &s.entries[i]
		}
		slices.SortFunc(sorted, func(a, b *entry) int { return cmp.Compare(a.name, b.name) })
		return sorted
	})
	s.indexResources()
	return s
}

func (s *snapshot) indexResources() {
	servers := 0
	for _, sec := range s.sections {
		if sec.utilityEntry(readResource) == nil {
			continue
		}
		servers, s.onlyResources = servers+1, sec
		for _, scheme := range sec.schemes {
			_, shared := s.byScheme[scheme]
			if s.byScheme[scheme] = sec; shared {
				s.byScheme[scheme] = nil
			}
		}
	}
	if servers > 1 {
		s.onlyResources = nil
	}
}

// find returns a tool by its pooled name or, within one server's scope, by its own.
func (s *snapshot) find(scope, name string) *entry {
	if scope == "" {
		return s.byName[name]
	}
	if sec := s.byServer[scope]; sec != nil {
		if i, ok := sec.byOwnName[name]; ok {
			return &sec.entries[i]
		}
	}
	return nil
}

// split finds the server whose prefix a pooled name has, and returns the rest of the name.
func (s *snapshot) split(name string) (*section, string) {
	for end := min(MaxPrefix, len(name)); end > 0; end-- {
		if rest, ok := strings.CutPrefix(name[end:], Separator); ok && s.byPrefix[name[:end]] != nil {
			return s.byPrefix[name[:end]], rest
		}
	}
	return nil, ""
}

// within returns the sections that a scope covers.
func (s *snapshot) within(scope string) []*section {
	if scope == "" {
		return s.sections
	}
	if sec := s.byServer[scope]; sec != nil {
		return []*section{sec}
	}
	return nil
}

// utilityEntry returns one of the server's utility tools, or nil. sec may be nil.
func (sec *section) utilityEntry(u *utility) *entry {
	if sec != nil {
		if i, ok := sec.utilities[u]; ok {
			return &sec.entries[i]
		}
	}
	return nil
}

func (e *entry) forPolicy() policy.Tool {
	return policy.Tool{Name: e.name, OwnName: e.ownName, Builtin: e.section.server.name == Builtin, Plugin: e.section.plugin}
}
