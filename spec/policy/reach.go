package policy

import "strings"

// unspelledName is text that no rule spells out, so only a wildcard can match it.
const unspelledName = "\x00"

// Reaches reports whether the rules could allow any tool of a server whose tools are not known.
// All the pooled names of that server begin with prefix.
//
// It checks made-up tools: one that only wildcards match, and one for each allow rule that starts with the prefix.
func (r *Rules) Reaches(prefix, plugin string) bool {
	allows := func(ownName string) bool {
		tool := Tool{
			Name:    prefix + ownName,
			OwnName: ownName,
			Plugin:  plugin,
		}
		return r.Check(tool).Allowed
	}
	if allows(unspelledName) {
		return true
	}
	normalizedPrefix := normalize(prefix)
	for _, layer := range r.layers {
		allow, ok := layer.(allowLayer)
		if !ok {
			continue
		}
		for _, rule := range allow.rules {
			ownPattern, namesServer := strings.CutPrefix(rule.pattern, normalizedPrefix)
			if namesServer && allows(strings.ReplaceAll(ownPattern, "*", unspelledName)) {
				return true
			}
		}
	}
	return false
}
