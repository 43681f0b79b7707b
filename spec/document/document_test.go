package document

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/titanous/json5"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

var readable = []struct{ name, text, want string }{
	{"a.json", "// c\n{a: 'x', /* c */ \"b\": [1, null,], é_$1: true,\u00a0}", `{"a":"x","b":[1,null],"é_$1":true}`},
	{"a.json", `[0xFF, -0x1, +1, .5, 5., 5.e1, 1.10, 9007199254740993, -Infinity]`, `[255,-1,1,0.5,5,5e1,1.10,9007199254740993,"-Infinity"]`},
	{"a.json", "{\\u0061: '\\x41\\u00e9\\ud83d\\ude00\\'\\q\\t a\\\r\nb'}", `{"a":"Aé😀'q\t ab"}`},
	{"a.yaml", "a: off\nb: 0755\nc: 1.10\nN: '1'\nd: True\ne: ~\nf: 2025-11-25\ng: !!str true\nh: false", `{"a":"off","b":"0755","c":1.10,"N":"1","d":"True","e":null,"f":"2025-11-25","g":"true","h":false}`},
	{"a.YML", "a: &a {x: 1, y: 2}\nb: {<<: [*a, {x: 0, z: 3}], y: 4}\nc: *a", `{"a":{"x":1,"y":2},"b":{"y":4,"x":1,"z":3},"c":{"x":1,"y":2}}`},
}

func TestValuesAreKeptAsTyped(t *testing.T) {
	for _, c := range readable {
		if roots, err := Parse(c.name, c.text); err != nil || string(roots[0].JSON()) != c.want {
			t.Errorf("%s: %v", c.text, err)
		}
	}
}

func TestAFaultNamesItsPlaceAndQuotesNoValue(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.json", "{\r\n é: 1,\r\n é: 2}", `a.json:3:2: the key "é" is repeated (first on line 2)`},
		{"a.json", "{a:1,b:1,c:1,d:1,e:1,f:1,g:1,h:1,i:1,j:1,k:1,l:1,m:1,a:2}", `a.json:1:54: the key "a" is repeated`},
		{"a.json", "{é: 1\n b: 2}", "a.json:2:2: expected a comma or }"},
		{"a.json", "{é: hunter2}", "a.json:1:5: expected a value"},
		{"a.json", "{“a”: 1}", "a.json:1:2: expected a key"},
		{"a.json", "{a: 'hunter2\n}", "a.json:1:13: the string is not closed"},
		{"a.json", `{a: 'C:\users'}`, "a.json:1:8: this is not a valid escape"},
		{"a.json", "{a: [1,", "ends in the middle"},
		{"a.json", "{} /* x", "a.json:1:4: this comment never ends"},
		{"a.json", "{}}", "a.json:1:3: there is more text"},
		{"a.json", "[01]", "expected a value"},
		{"a.yaml", "a: 1\nb:\n  c: 1\n  c: 2", `a.yaml:4:3: the key "c" is repeated`},
		{"a.yaml", "a: 1\nb: x: hunter2", "a.yaml:2: invalid YAML"},
		{"a.yaml", "a: 1\nb: *hunter2", "a.yaml:2: invalid YAML: an alias has no anchor"},
		{"a.yaml", "a: x: hunter2\nb: 1\n", "a.yaml:1: invalid YAML"},
		{"a.yaml", "\ta: 1\nb: 1\n", "a.yaml:1: invalid YAML"},
		{"a.yaml", "a: 'hunter2\nb: 1\nc: 1\n", "a.yaml:1: invalid YAML"},
		{"a.yaml", "a: 1\nb: \x1b\nc: 1\n", "a.yaml:2: invalid YAML: control characters"},
		{"a.yaml", "a: 1\nb: [x, y\nc: 1\n", "a.yaml:2: invalid YAML"},
		{"a.yaml", "a:\r\n  b:\r\n    c: 1\r\n    d: 1\r\n   e: 1\r\nf: 1\r\n", "a.yaml:5: invalid YAML"},
		{"a.yaml", "# *x\na: [\n 1]\nb:\n  c: 1\n  - d\n", "a.yaml:6: invalid YAML"},
		{"a.yaml", "a: x: 1\n" + strings.Repeat("#", maxBisectSize-8), "a.yaml:1: invalid YAML"},
		{"a.yaml", "\na: x: 1\n" + strings.Repeat("#", maxBisectSize-8), "a.yaml:2: invalid YAML"},
		{"a.yaml", "a: 1\nb:\u00a02\nc: 1\n", "the no-break space on line 2"},
		{"a.yaml", "a: !hunter2", "a.yaml:1:1: a value that starts with !"},
		{"a.yaml", "a: {{ value }}", "a key must be plain text"},
		{"a.yaml", "a: {<<: 1}", "<< merges a number"},
		{"a.yaml", "a: &a [*a]", "nested more than"},
	} {
		_, err := Parse(c.name, c.text)
		if problem, ok := errors.AsType[spec.Problem](err); !ok || problem.Remedy == "" || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestLimitsAdmitTheirValueAndRefuseOneMore(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for _, c := range []struct {
		name  string
		limit int
		text  func(int) string
	}{
		{"depth.json", MaxDepth, nested},
		{"depth.yaml", MaxDepth, nested},
		{"size.json", MaxSize, func(n int) string { return strings.Repeat(" ", n) }},
		{"values.json", MaxValues, func(n int) string { return "[" + strings.Repeat("'',", n-1) + "]" }},
		{"aliases.yaml", MaxAliased, func(n int) string {
			return "[&one 1, &many [" + strings.Repeat("1,", 999) + "]," + strings.Repeat("*many,", n/1000) + strings.Repeat("*one,", n%1000) + "]"
		}},
	} {
		for _, n := range []int{c.limit, c.limit + 1} {
			text, err := Decode(c.name, []byte(c.text(n)))
			if err == nil {
				_, err = Parse(c.name, text)
			}
			if (err == nil) != (n == c.limit) {
				t.Errorf("%s at %d: %v", c.name, n, err)
			}
		}
	}
}

func TestTextComesFromUTF8OrAByteOrderMark(t *testing.T) {
	for _, content := range []string{"é", "\uFEFFé", "\xff\xfe\xe9\x00", "\xfe\xff\x00\xe9"} {
		text, err := Decode("a", []byte(content))
		back, _ := Encode(text, []byte(content))
		if text != "é" || err != nil || !bytes.Equal(back, []byte(content)) {
			t.Errorf("%q: got %q, %q, %v", content, text, back, err)
		}
	}
	for _, content := range []string{"a\n\xe9", "a\nb\x00", "\uFEFFa\n\xe9"} {
		if _, err := Decode("a", []byte(content)); !strings.HasPrefix(fmt.Sprint(err), "a:2: the file is not UTF-8") {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

// FuzzJSON5 compares the scanner with two other parsers, each on the texts that it reads.
func FuzzJSON5(f *testing.F) {
	for _, c := range readable {
		f.Add(c.text)
		f.Add(c.want)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		root, err := ParseJSON5("", text)
		strict := jsontext.Value(text).IsValid()
		if root == nil {
			if strict && strings.Count(text, "[")+strings.Count(text, "{") <= MaxDepth {
				t.Fatalf("refused strict JSON: %v", err)
			}
			return
		}
		if again, err := ParseJSON5("", text[root.Start:root.End]); !root.JSON().IsValid() || !Equal(root, again) {
			t.Fatalf("%s: %v", root.JSON(), err)
		}
		var ours, theirs any
		if json.Unmarshal(root.JSON(), &ours) != nil {
			return
		}
		if strict {
			err = json.Unmarshal([]byte(text), &theirs)
		} else if strings.ContainsAny(text, "IN\\\u2028\u2029") {
			// That library has other readings of Infinity, NaN, escapes and line separators.
			return
		} else {
			err = json5.Unmarshal([]byte(text), &theirs)
		}
		if err == nil && !reflect.DeepEqual(ours, theirs) {
			t.Fatalf("got %v, want %v", ours, theirs)
		}
	})
}

func TestAHexadecimalNumberIsBounded(t *testing.T) {
	for digits, refused := range map[int]bool{maxHexDigits: false, maxHexDigits + 1: true} {
		if _, err := ParseJSON5("a.json", "[0x"+strings.Repeat("f", digits)+"]"); (err != nil) != refused {
			t.Errorf("%d digits: %v", digits, err)
		}
	}
}
