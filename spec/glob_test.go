package spec

import "testing"

func TestOnlyTheStarIsSpecialInAGlob(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"read", "read", true}, {"read", "Read", false}, {"read", "reader", false},
		{"*", "", true}, {"read_*", "read_", true}, {"*_file", "read_file", true},
		{"a*b*c", "a/b/b/c", true}, {"a*a", "a", false}, {"a*b*b", "ab", false}, {"**", "x", true},
		{"a?", "ab", false}, {"[a]", "a", false}, {"a.b", "axb", false},
	} {
		if got := Match(c.pattern, c.name); got != c.want || MatchAny([]string{"other", c.pattern}, c.name) != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.name, got)
		}
	}
}
