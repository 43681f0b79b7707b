package spec

import (
	"slices"
	"strings"
	"testing"
)

func TestReferencesHaveUpperCaseNames(t *testing.T) {
	for text, want := range map[string][]Reference{
		"a${B}${env:C_1}":                   {{Start: 1, End: 5, Name: "B"}, {Start: 5, End: 15, Name: "C_1"}},
		"${A:-x y}}":                        {{End: 9, Name: "A", Default: "x y", HasDefault: true}},
		"$${A}":                             {{End: 5, Name: "A", Escaped: true}},
		"$A ${a} ${1} ${} ${A-b} ${A:-b ${": nil,
	} {
		if got := References(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func FuzzReferences(f *testing.F) {
	f.Add("a${B}$${C:-d}${env:E}")
	f.Fuzz(func(t *testing.T, text string) {
		offset := 0
		for _, ref := range References(text) {
			if written := text[ref.Start:ref.End]; ref.Start < offset || written[0] != '$' || !strings.HasSuffix(written, ref.Default+"}") || !strings.Contains(written, ref.Name) {
				t.Fatalf("%+v", ref)
			}
			offset = ref.End
		}
	})
}
