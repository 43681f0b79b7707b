package edit

import (
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

func TestMain(m *testing.M) {
	// Flags on the command line are parsed later, and win.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1500")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

var samples = []struct{ name, text string }{
	{"empty.json", ""},
	{"strict.json", "{\n  \"a\": {\n    \"b\": [1, 2, {\"c\": null}],\n    \"d\": {}\n  },\n  \"e\": \"x\"\n}\n"},
	{"minified.json", `{"a":{"b":[1,[2],{"c":true}],"d":{}},"e":"x"}`},
	{"loose.json5", "// top\n{ a: { /* in */ b: [ // open\n 1, /* two */ 2,\n ], // b\n 'c': 0x1F /* before */ , d: { // none\n },\n }\n , e: [/* x */], f: 1 // last\n}\n// bottom\n"},
	{"empty.yaml", ""},
	{"block.yaml", "# top\na:\n  b: # list\n  - 1 # one\n  - c: 2\n    d: [x, 'y''s', {e: \"f\\\"\"}]\n  - - 3\n    - 4\n  -\n\n  e: >-\n    folded\n    # text\n\n  f:\nc: two\n  lines\nd: |+\n  kept\n\ne: !!str 5\n# bottom\n"},
	{"flow.yaml", "--- # start\n{a: {b: 1, # b\n   c: [1, 2,],\n   d: {}}, e: x y}\n"},
	{"anchors.yaml", "a: &a\n    b: &b [1, 2]\n    c: &c x\nd: &d\n    <<: *a\n    c: *c\n    e: *b\nb: *d\nc: {<<: [*d, *a], f: 1}\ne:\n    - &e\n      a: 1\n    - *e"},
}

func values(depth int) *rapid.Generator[string] {
	text := rapid.Map(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"", "off", "0755", "1.10", "~", "null", "- x", "a: b", "a #b", "#", "*a", "${V}", "-y", "--", "---", "it's", `"`, "a\nb", " x ", "https://x/y", "<<", "é😀", "x:",
	})), document.Quote)
	scalar := rapid.OneOf(text, rapid.SampledFrom([]string{"null", "true", "false", "0", "-1.50", "9007199254740993", "1e400"}))
	if depth == 0 {
		return scalar
	}
	list := rapid.Map(rapid.SliceOfN(values(depth-1), 0, 3), func(items []string) string { return "[" + strings.Join(items, ",") + "]" })
	object := rapid.Custom(func(t *rapid.T) string {
		keys := rapid.OneOf(rapid.SampledFrom([]string{`"a"`, `"b"`, `"c"`, `"d"`}), text)
		var members []string
		for _, key := range rapid.SliceOfNDistinct(keys, 0, 3, rapid.ID).Draw(t, "keys") {
			members = append(members, key+":"+values(depth-1).Draw(t, "member"))
		}
		return "{" + strings.Join(members, ",") + "}"
	})
	return rapid.OneOf(scalar, list, object)
}

// drawChange picks a value that exists, or a new member of one of the collections.
func drawChange(t *rapid.T, root *document.Node) Change {
	var path []string
	for n := root; ; {
		if n == nil || n.Kind >= document.Array && (len(n.Children) == 0 || rapid.IntRange(0, 4).Draw(t, "new") == 0) {
			key := rapid.SampledFrom([]string{"a", "new", "a.b", "1", "on", ""}).Draw(t, "key")
			if n.Is(document.Array) {
				key = strconv.Itoa(len(n.Children))
			}
			path = append(path, key)
			break
		}
		index := rapid.IntRange(0, len(n.Children)-1).Draw(t, "child")
		path, n = append(path, n.Step(index)), n.Children[index]
		if n.Kind < document.Array || rapid.IntRange(0, 3).Draw(t, "stop") == 0 {
			break
		}
	}
	if rapid.IntRange(0, 2).Draw(t, "delete") == 0 {
		return Change{Path: path}
	}
	return Change{Path: path, Value: jsontext.Value(values(2).Draw(t, "value"))}
}

// leaves maps the path of every scalar and empty collection to its JSON.
func leaves(n *document.Node, path string, into map[string]string) map[string]string {
	if n == nil {
		return into
	}
	for i, child := range n.Children {
		leaves(child, path+strconv.Quote(n.Step(i)), into)
	}
	if len(n.Children) == 0 {
		into[path] = string(n.JSON())
	}
	return into
}

func rootOf(t rapid.TB, name string, content []byte) *document.Node {
	_, documents, err := parse(name, content)
	if err != nil {
		t.Fatalf("%v in\n%s", err, content)
	}
	if len(documents) == 0 {
		return nil
	}
	return documents[0]
}

func TestAnyEditParsesBackToTheIntendedValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sample := rapid.SampledFrom(samples).Draw(t, "sample")
		crlf := sample.text != "" && strings.Contains(sample.text, "\n") && rapid.Bool().Draw(t, "crlf")
		content := []byte(sample.text)
		if crlf {
			content = []byte(strings.ReplaceAll(sample.text, "\n", "\r\n"))
		}
		for range rapid.IntRange(1, 5).Draw(t, "edits") {
			old := rootOf(t, sample.name, content)
			change := drawChange(t, old)
			after, err := Splice(sample.name, content, 0, change)
			if err != nil {
				t.Fatalf("%q = %s: %v in\n%s", change.Path, change.Value, err, content)
			}
			checkOutcome(t, old, rootOf(t, sample.name, after), change)
			text := string(after)
			if strings.HasSuffix(sample.name, ".json") && text != "" && !jsontext.Value(text).IsValid() {
				t.Fatalf("no longer strict JSON:\n%s", text)
			}
			if crlf && strings.Contains(string(content), "\n") && strings.Count(text, "\n") != strings.Count(text, "\r\n") {
				t.Fatalf("mixed line ends: %q", text)
			}
			for _, comment := range []string{"// top", "// bottom", "# top", "# bottom"} {
				if strings.Contains(sample.text, comment) && !strings.Contains(text, comment) {
					t.Fatalf("%q is lost:\n%s", comment, text)
				}
			}
			content = after
		}
	})
}

// checkOutcome states what a change means, without the code that makes it.
func checkOutcome(t *rapid.T, old, got *document.Node, change Change) {
	scope := change.Path
	parent := scope[:len(scope)-1]
	if list := old.Get(parent...); change.Value == nil && list.Is(document.Array) && old.Get(scope...) != nil {
		index := list.Index(scope[len(scope)-1])
		if !slices.EqualFunc(slices.Delete(slices.Clone(list.Children), index, index+1), got.Get(parent...).Children, document.Equal) {
			t.Fatalf("item %d of %s was not removed: %s", index, list.JSON(), got.JSON())
		}
		scope = parent
	} else if !document.Equal(got.Get(scope...), rootOf(t, "value.json", change.Value)) {
		t.Fatalf("%q is %s, want %s", scope, got.Get(scope...).JSON(), change.Value)
	}
	var prefix string
	for _, key := range scope {
		prefix += strconv.Quote(key)
	}
	was, is := leaves(old, "", map[string]string{}), leaves(got, "", map[string]string{})
	for _, side := range []map[string]string{was, is} {
		for path := range side {
			if !strings.HasPrefix(path, prefix) && !strings.HasPrefix(prefix, path) && was[path] != is[path] {
				t.Fatalf("%s went from %s to %s", path, was[path], is[path])
			}
		}
	}
}

func TestAddingAndRemovingAMemberRestoresTheBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sample := rapid.SampledFrom(samples).Filter(func(s struct{ name, text string }) bool { return s.text != "" }).Draw(t, "sample")
		path := rapid.SampledFrom([]string{"new", "a.new"}).Filter(func(path string) bool { return path == "new" || sample.name != "anchors.yaml" }).Draw(t, "path")
		added, err := Splice(sample.name, []byte(sample.text), 0, set(path, values(2).Draw(t, "value")))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Splice(sample.name, added, 0, unset(path)); err != nil || string(got) != sample.text {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

// FuzzSplice holds the measuring of arbitrary text to two outcomes: the intended value, or a refusal.
func FuzzSplice(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.text, document.IsYAML(sample.name), "a.b", `{"c":[1]}`)
		f.Add(sample.text, document.IsYAML(sample.name), "a", "")
	}
	f.Fuzz(func(t *testing.T, text string, yaml bool, path, value string) {
		name := "a.json"
		if yaml {
			name = "a.yaml"
		}
		change := set(strings.ToValidUTF8(path, ""), strings.ToValidUTF8(value, ""))
		after, err := Splice(name, []byte(text), 0, change)
		if err != nil {
			return
		}
		want, _ := document.ParseJSON5("", string(change.Value))
		if got := rootOf(t, name, after).Get(change.Path...); want != nil && !document.Equal(got, want) {
			t.Fatalf("got %s in %q", got.JSON(), after)
		}
	})
}
