package catalog

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

func catalogOf(definitions ...string) *upstream.Catalog {
	catalog := &upstream.Catalog{Capabilities: jsontext.Value("{}"), Lists: map[string][]jsontext.Value{}}
	for _, definition := range definitions {
		catalog.Lists[upstream.Tools.Method] = append(catalog.Lists[upstream.Tools.Method], jsontext.Value(definition))
	}
	return catalog
}

func named(name string) string {
	return `{"name":` + string(wire.Quote(name)) + `,"inputSchema":{"type":"object"}}`
}

// pooledNames maps "server tool" to its name in a pool of these servers.
func pooledNames(servers map[string][]string) map[string]string {
	var filtered []*Filtered
	for server, tools := range servers {
		definitions := make([]string, len(tools))
		for i, tool := range tools {
			definitions[i] = named(tool)
		}
		filtered = append(filtered, Filter(Source{Server: server, Lists: catalogOf(definitions...)}))
	}
	view, _, _ := Merge(filtered, policy.Compile(spec.Policy{})).View(policy.Caller{})
	names := map[string]string{}
	for server := range servers {
		for _, item := range view.Inventory(server) {
			names[server+" "+item.OwnName] = item.Name
		}
	}
	return names
}

func TestNamesAreSanitisedCappedAndHashedOnlyWhereNeeded(t *testing.T) {
	longest, longServer := strings.Repeat("t", MaxName-len("docs__")), strings.Repeat("s", MaxPrefix)
	got := pooledNames(map[string][]string{
		"docs": {"search", "get.page", "a.b", "a-b", "9lives", longest, longest + "x"}, "7 é": {"x"},
		longServer: {"x"}, longServer + "s": {"x"}, "a": {"b__c"}, "a__b": {"c"}, Builtin: {"docs__search"},
	})
	for key, pattern := range map[string]string{
		"docs get.page": "docs__get-page", "docs a-b": "docs__a-b", "docs a.b": "docs__a-b-HASH", "docs 9lives": "docs__tool-9lives", "7 é x": "mcp-7--__x",
		"docs " + longest: "docs__" + longest, "docs " + longest + "x": "docs__t{51}-HASH", longServer + " x": longServer + "__x", longServer + "s x": "s{23}-HASH__x",
		"a b__c": "a__b__c", "a__b c": "a__b__c-HASH", Builtin + " docs__search": "docs__search", "docs search": "docs__search-HASH",
	} {
		if !regexp.MustCompile("^" + strings.ReplaceAll(pattern, "HASH", "[0-9a-f]{6}") + "$").MatchString(got[key]) {
			t.Errorf("%s is named %s, want %s", key, got[key], pattern)
		}
	}
}

func TestNamesAreUniqueValidAndUnmovedByAnUnrelatedServer(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)
	name := rapid.OneOf(rapid.StringMatching(`[aA._é-]{1,4}`), rapid.StringMatching(`a{28,70}[ab]`))
	rapid.Check(t, func(t *rapid.T) {
		servers := rapid.MapOfN(name, rapid.SliceOfN(name, 1, 5), 1, 5).Draw(t, "servers")
		before := pooledNames(servers)
		all := slices.Sorted(maps.Values(before))
		if len(slices.Compact(all)) != len(before) || slices.ContainsFunc(slices.Collect(maps.Values(before)), func(n string) bool { return !valid.MatchString(n) }) {
			t.Fatalf("got %v", before)
		}
		servers["Other"] = []string{"a"}
		after := pooledNames(servers)
		if delete(after, "Other a"); !maps.Equal(before, after) {
			t.Fatalf("adding a server changed %v to %v", before, after)
		}
	})
}

func inventoryOf(access spec.Access, definitions ...string) (*View, []Item) {
	filtered := []*Filtered{Filter(Source{Server: "s", Lists: catalogOf(definitions...), Restrictions: []spec.Access{access}})}
	view, _, _ := Merge(filtered, policy.Compile(spec.Policy{})).View(policy.Caller{})
	return view, view.Inventory("s")
}

func TestOneBadDefinitionIsWithheldAloneWithItsReason(t *testing.T) {
	sized := func(size int) string {
		const frame = `{"name":"t","inputSchema":{"type":"object"},"description":""}`
		return frame[:len(frame)-2] + strings.Repeat("x", size-len(frame)) + `"}`
	}
	for definition, reason := range map[string]string{
		`{"name":"t","inputSchema":"none"}`:                    "inputSchema has the wrong type",
		`{"name":"t","inputSchema":{"type":"string"}}`:         `not "object"`,
		`{"name":"t","inputSchema":{"properties":{"a[]":{}}}}`: "openclaw mcp proxy s",
		`{"name":"t\ud800"}`:                                   "not valid Unicode",
		`{"name":"t","name":"u"}`:                              "repeated",
		`{"name":"t","_meta":{"ui":{"visibility":["app"]}}}`:   "only to its own app",
		`{"name":"t","inputSchema":{"x-mcp-header":"A"}}`:      "x-mcp-header",
		`7`: "no name", sized(MaxDefinition + 1): "larger than", sized(MaxDefinition): "",
	} {
		view, items := inventoryOf(spec.Access{}, definition, named("good"))
		if listed := len(view.Tools("", false)); !strings.Contains(items[0].Hidden, reason) || (listed == 1) != (reason != "") {
			t.Errorf("%.80s: %d listed, hidden for %q, want %q", definition, listed, items[0].Hidden, reason)
		}
	}
}

func TestADefinitionChangesOnlyInNameAndWhatClientsDemand(t *testing.T) {
	for definition, want := range map[string]string{
		`{"z": 1.10, "name": "t", "inputSchema": {"type": "object", "maximum": 9007199254740993}, "outputSchema":{"type":"object"}}`: `{"z": 1.10, "name": "s__t", "inputSchema": {"type": "object", "maximum": 9007199254740993}, "outputSchema":{"type":"object"}}`,
		`{"name":"t","inputSchema":{"properties":{}}}`:               `{"name":"s__t","inputSchema":{"type":"object","properties":{}}}`,
		`{"name":"t","inputSchema":{ },"description":null}`:          `{"name":"s__t","inputSchema":{"type":"object"}}`,
		`{"name":"t","outputSchema":{"type":"array"},"custom":null}`: `{"name":"s__t","custom":null,"inputSchema":{"type":"object"}}`,
	} {
		if view, _ := inventoryOf(spec.Access{}, definition); string(view.Tools("", false)[0].Definition) != want {
			t.Errorf("got %s, want %s", view.Tools("", false)[0].Definition, want)
		}
	}
}

func TestPinsWithholdNewAndChangedToolsButNotReorderedOnes(t *testing.T) {
	pins := Pins(catalogOf(`{"name":"same","inputSchema":{"type":"object","maximum":1}}`, `{"name":"changed","x":9007199254740993}`).Items(upstream.Tools))
	_, items := inventoryOf(spec.Access{Pins: pins}, `{"inputSchema": {"maximum":1,"type":"object"}, "name":"same"}`, `{"name":"changed","x":9007199254740992}`, named("new"))
	if items[0].Hidden != "" || !strings.Contains(items[1].Hidden, "has changed") || !strings.Contains(items[2].Hidden, "is new") {
		t.Errorf("got %+v", items)
	}
}

func TestAnApprovalPatternGuardsUnderEitherName(t *testing.T) {
	for pattern, want := range map[string]bool{"delete_*": true, "git-hub__delete_*": true, "*__delete_repo": true, "git*": false, "other__delete_*": false} {
		if ApprovalCovers(pattern, "git hub", "delete_repo") != want {
			t.Errorf("%s: want %t", pattern, want)
		}
	}
}
