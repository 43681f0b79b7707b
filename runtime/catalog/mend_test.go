package catalog

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func withProperty(member, property string) string {
	return `{"name":"t","` + member + `":{"type":"object","properties":{"a":` + property + `}}}`
}

func firstTool(view *View, scope string) wire.Object {
	tool, _ := wire.ParseObject(view.Tools(scope, false)[0].Definition)
	return tool
}

func TestOnlyThePoolMendsWhatProvidersRefuse(t *testing.T) {
	for property, want := range map[string]string{
		`{ "type": "string", "pattern": "(?P<n>a)" }`: `{ "type": "string", "pattern": "(?P<n>a)" }`,
		`{"type":"array"}`:                            `{"type":"array","items":{}}`,
		`{"type":"array","items":[{}]}`:               `{"type":"array","prefixItems":[{}],"items":{}}`,
		`{"type":["str","String"]}`:                   `{"type":["string"]}`,
		`{"minimum":1,"exclusiveMinimum":true}`:       `{"exclusiveMinimum":1}`,
		`{"maxLength":"3","pattern":"["}`:             `{"maxLength":3}`,
		`{"properties":{"b":{"required":true}}}`:      `{"properties":{"b":{}},"required":["b"]}`,
	} {
		view, _ := inventoryOf(spec.Access{}, withProperty("inputSchema", property))
		for scope, want := range map[string]string{"": want, "s": property} {
			if got := firstTool(view, scope).Object("inputSchema").Object("properties").Get("a"); string(got) != want {
				t.Errorf("%s in scope %q: got %s, want %s", property, scope, got, want)
			}
		}
	}
}

func TestARootChoiceKeepsItsArgumentsAndItsRule(t *testing.T) {
	const rule = `"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["k","a"]},` +
		`{"properties":{"k":{"const":2},"b":{"$ref":"#/oneOf/0/properties/a"}},"required":["k"]}]`
	view, _ := inventoryOf(spec.Access{}, `{"name":"t","inputSchema":{`+rule+`}}`)
	raw := firstTool(view, "").Get("inputSchema")
	schema, _ := wire.ParseObject(raw)
	properties := schema.Object("properties")
	if schema.Has("oneOf") || !strings.Contains(schema.Text("description"), `"oneOf":[`) {
		t.Errorf("the rule has not moved to the description: %s", raw)
	}
	const merged = `{"anyOf":[{"const":1},{"const":2}]}`
	if string(properties.Get("k")) != merged || string(schema.Get("required")) != `["k"]` {
		t.Errorf("the branches are not merged: %s", raw)
	}
	if new(pointers).follow(raw, properties.Object("b").Text("$ref")) == nil {
		t.Errorf("a reference leads nowhere: %s", raw)
	}
}

func TestAnOutputSchemaIsLeftOutOnlyIfItDoesNotCompile(t *testing.T) {
	for property, reason := range map[string]string{
		`{"$ref":"#"}`:               "",
		`{"pattern":"(?<!a)\\p{L}"}`: "",
		`{"items":[{}]}`:             "",
		`{"pattern":"(?P<n>a)"}`:     "not valid in JavaScript",
		`{"$ref":"#/$defs/b"}`:       "leads nowhere",
		`{"$ref":"#/properties/a"}`:  "leads to itself",
		`{"type":"whatever"}`:        "is unknown",
	} {
		view, _ := inventoryOf(spec.Access{}, withProperty("outputSchema", property))
		notices := strings.Join(view.Notices("s"), "\n")
		if firstTool(view, "").Has("outputSchema") != (reason == "") || !strings.Contains(notices, reason) {
			t.Errorf("%s: got %q, want %q", property, notices, reason)
		}
	}
}

func TestAPinDigestsADefinitionAsItCame(t *testing.T) {
	const came = `{"name":"t","description":["a"]}`
	access := spec.Access{Pins: Pins(catalogOf(came).Items(upstream.Tools))}
	for definition, unpinned := range map[string]bool{came: false, `{"name":"t","description":["b"]}`: true} {
		if _, items := inventoryOf(access, definition); items[0].Unpinned != unpinned {
			t.Errorf("%s: got %+v", definition, items[0])
		}
	}
}

func TestOtherItemsAreMendedOrHidden(t *testing.T) {
	view, _ := inventoryOf(spec.Access{})
	for _, c := range []struct {
		listing    upstream.Listing
		item, want string
	}{
		{upstream.Prompts, `{ "name": "\ud83d\ude42\\ud800" }`, `{ "name": "\ud83d\ude42\\ud800" }`},
		{upstream.Prompts, "{\"name\":\"p\",\"x\":\"\xe9\\ud800\"}", "{\"name\":\"p\",\"x\":\"\ufffd\\ufffd\"}"},
		{upstream.Prompts, `{"name":"p","arguments":["a"]}`, ""},
		{upstream.Resources, `{"uri":"a:b","size":"1"}`, `{"uri":"a:b","size":1,"name":"a:b"}`},
		{upstream.Templates, `{"name":"t"}`, ""},
	} {
		if got := view.Present(view.Server("s"), "s", c.listing, jsontext.Value(c.item)); string(got) != c.want {
			t.Errorf("%s: got %s, want %s", c.item, string(got), c.want)
		}
	}
}

func TestALegacyAgentGetsAValueThatIsNoObjectAsText(t *testing.T) {
	view, _ := inventoryOf(spec.Access{}, named("t"))
	const asText = `{"content":[{"type":"text","text":"[1]"}]`
	for result, want := range map[string]string{
		`{ "structuredContent": {} }`:          `{ "structuredContent": {} }`,
		`{"structuredContent":null}`:           `{"content":[]}`,
		`{"structuredContent":[1]}`:            asText + "}",
		asText + `,"structuredContent":[ 1 ]}`: asText + "}",
	} {
		for modern, want := range map[bool]string{false: want, true: result} {
			reply := &wire.Message{Result: jsontext.Value(result)}
			reply.Fields, _ = wire.ParseObject(reply.Result)
			view.Find("s", "t").AdaptResult(reply, modern)
			if string(reply.Result) != want {
				t.Errorf("%s, modern %t: got %s, want %s", result, modern, reply.Result, want)
			}
		}
	}
}
