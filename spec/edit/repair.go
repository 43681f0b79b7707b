package edit

import (
	"slices"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// Repairs returns the changes that turn other clients' spellings in an entry into ours, one for each key concerned.
// An entry in a file of another client's own format needs none.
func Repairs(server *spec.Server) []Change {
	isForeignSpelling := func(warning spec.Problem) bool { return warning.Kind == spec.ForeignSpelling }
	if !slices.ContainsFunc(server.Warnings, isForeignSpelling) {
		return nil
	}
	old, err := document.ParseJSON5("", string(server.Raw))
	if err != nil {
		return nil
	}
	want := load.Respell(old)
	pathOf := func(key string) []string { return []string{"mcp", "servers", server.Name, key} }

	var changes []Change
	for _, member := range want.Children {
		if !document.Equal(old.Get(member.Key), member) {
			changes = append(changes, Change{Path: pathOf(member.Key), Value: member.JSON()})
		}
	}
	for _, member := range old.Children {
		if want.Get(member.Key) == nil {
			changes = append(changes, Change{Path: pathOf(member.Key)})
		}
	}
	return changes
}
