package bounded_test

import (
	"slices"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/runtime/bounded"
)

func TestAppendKeepsTheMostRecentItems(t *testing.T) {
	var items []int
	for i, want := range [][]int{{0}, {0, 1}, {0, 1, 2}, {1, 2, 3}, {2, 3, 4}} {
		items = bounded.Append(items, i, 3)
		if !slices.Equal(items, want) {
			t.Fatalf("after appending %d the slice is %v, want %v", i, items, want)
		}
	}
}
