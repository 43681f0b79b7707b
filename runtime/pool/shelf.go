package pool

import (
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// shelf is one server's catalog with its entry's restrictions applied. It is immutable, but for the memo of its claims.
type shelf struct {
	server  *server
	catalog *upstream.Catalog
	plugin  string
	// tools holds hidden tools too, so that a filter renames nothing. The utilities come last.
	tools     []tool
	byOwnName map[string]int
	utilities map[*utility]int
	hooks     []entryHook
	// schemes are those of the URIs that the server lists.
	schemes []string
	// promptSum and resourceSum change with those lists.
	promptSum, resourceSum uint64

	// claims are the tools' names under prefix. Pool.mu guards both.
	prefix string
	claims []claim
}

type tool struct {
	definition
	// hidden says why the tool is withheld from everyone.
	hidden string
	// filtered and unpinned mark two of those reasons.
	filtered, unpinned bool
	utility            *utility
	needsApproval      bool
}

type entryHook struct {
	before, after *spec.Hook
	Hook
}

func (h entryHook) same(other entryHook) bool {
	return reflect.DeepEqual(h.before, other.before) && reflect.DeepEqual(h.after, other.after)
}

func newShelf(s *server, binding Binding, run HookRunner) *shelf {
	sh := &shelf{server: s, catalog: binding.Catalog, plugin: binding.Plugin, byOwnName: map[string]int{}, utilities: map[*utility]int{}}
	if sh.catalog == nil {
		return sh
	}
	listed := sh.catalog.Items(upstream.Tools)
	sh.tools = make([]tool, 0, len(listed))
	for i, raw := range listed {
		d, err := parseDefinition(raw)
		t := tool{definition: d}
		if _, repeated := sh.byOwnName[d.ownName]; repeated {
			continue
		} else if d.ownName == "" {
			t.ownName = fmt.Sprintf("(tool %d)", i+1)
		}
		if err != nil {
			t.hidden = strings.ReplaceAll(err.Error(), "\n", "; ") + ", which clients reject; the server must correct it"
		}
		sh.byOwnName[t.ownName] = len(sh.tools)
		sh.tools = append(sh.tools, t)
	}
	for _, u := range allUtilities {
		if sh.catalog.Offers(u.capability) {
			sh.utilities[u] = len(sh.tools)
			sh.tools = append(sh.tools, tool{definition: u.define(s.name), utility: u})
		}
	}
	for _, access := range binding.Restrictions {
		for i := range sh.tools {
			sh.tools[i].restrict(s.name, access)
		}
		hook := entryHook{before: access.Before, after: access.After}
		if run != nil && !hook.same(entryHook{}) && !slices.ContainsFunc(sh.hooks, hook.same) {
			hook.Hook = run(hook.before, hook.after)
			sh.hooks = append(sh.hooks, hook)
		}
	}
	sh.index()
	return sh
}

func (t *tool) restrict(server string, access spec.Access) {
	t.needsApproval = t.needsApproval || slices.ContainsFunc(access.RequireApproval, func(pattern string) bool { return Guards(pattern, server, t.ownName) })
	if t.hidden != "" {
		return
	}
	pin, pinned := access.Pins[t.ownName]
	switch filter := access.Filter; {
	case filter != nil && spec.MatchAny(filter.Exclude, t.ownName):
		t.filtered, t.hidden = true, "it matches toolFilter.exclude; change that with "+spec.Command("tools", server)
	case filter != nil && len(filter.Include) > 0 && !spec.MatchAny(filter.Include, t.ownName):
		t.filtered, t.hidden = true, "it is not in toolFilter.include; change that with "+spec.Command("tools", server)
	case access.Pins == nil || t.utility != nil:
	case !pinned:
		t.unpinned, t.hidden = true, "it is new since the server was pinned; review it, then run "+spec.Command("pin", server)
	case pin != t.digest():
		t.unpinned, t.hidden = true, "it has changed since it was pinned; review it, then run "+spec.Command("pin", server)
	}
}

// index notes what the lists other than tools hold.
func (sh *shelf) index() {
	for _, prompt := range sh.catalog.Items(upstream.Prompts) {
		sh.promptSum = fold(sh.promptSum, maphash.Bytes(seed, prompt))
	}
	for _, listing := range []upstream.Listing{upstream.Resources, upstream.Templates} {
		for _, raw := range sh.catalog.Items(listing) {
			sh.resourceSum = fold(sh.resourceSum, maphash.Bytes(seed, raw))
			item, _ := wire.ParseObject(raw)
			sh.schemes = append(sh.schemes, schemeOf(item.Text(nameKey(listing))))
		}
	}
	slices.Sort(sh.schemes)
	sh.schemes = slices.Compact(sh.schemes)
}

func fold(sum, next uint64) uint64 { return maphash.Comparable(seed, [2]uint64{sum, next}) }

// claimsUnder returns the names that the tools ask for. The caller holds Pool.mu.
func (sh *shelf) claimsUnder(prefix string) []claim {
	if sh.prefix != prefix {
		sh.prefix, sh.claims = prefix, make([]claim, len(sh.tools))
		for i := range sh.tools {
			if sh.claims[i] = toolClaim(prefix, sh.server.name, sh.tools[i].ownName); sh.server.name == Builtin {
				sh.claims[i].name = sh.tools[i].ownName
			}
		}
	}
	return sh.claims
}
