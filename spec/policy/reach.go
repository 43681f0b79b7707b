package policy

import "strings"

// Reaches reports whether the rules could allow a tool of a server whose tools are not known.
// prefix begins all that server's pooled names.
func (r *Rules) Reaches(prefix, plugin string) bool {
	allows := func(own string) bool { return r.Check(Tool{Name: prefix + own, OwnName: own, Plugin: plugin}).Allowed }
	// No rule spells this name out, so it stands for every tool that only a wildcard could match.
	if allows("\x00") {
		return true
	}
	for _, l := range r.layers {
		if allow, ok := l.(allowLayer); ok {
			for _, rule := range allow.rules {
				if own, named := strings.CutPrefix(rule.pattern, fold(prefix)); named && allows(strings.ReplaceAll(own, "*", "\x00")) {
					return true
				}
			}
		}
	}
	return false
}
