package file

import (
	"maps"
	"slices"
	"testing"
)

func TestMacOSWatchesNeitherTheHomeFolderNorThoseAboveIt(t *testing.T) {
	paths := pathSet{}
	paths.addWithAncestors("/Users/ann/.openclaw/openclaw.json", false)
	paths.addWithAncestors("/users/Ann/token", false)
	paths.add("/Users/an/servers", true)
	for goos, want := range map[string][]string{
		"darwin": {"/Users/an", "/Users/an/servers", "/Users/ann/.openclaw"},
		"linux": {
			"/", "/Users", "/Users/an", "/Users/an/servers", "/Users/ann", "/Users/ann/.openclaw",
			"/users", "/users/Ann",
		},
	} {
		if got := slices.Sorted(maps.Keys(paths.folders(goos, "/Users/ann"))); !slices.Equal(got, want) {
			t.Errorf("%s watches %q", goos, got)
		}
	}
}
