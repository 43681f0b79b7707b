package sessions

import (
	"fmt"
	"testing"
)

func TestTheCacheOfListsStartsAfreshPastItsLimit(t *testing.T) {
	var cache listCache
	nth := func(i int) listKey { return listKey{arguments: fmt.Sprint(i)} }
	for i := range maxCachedLists {
		cache.put(nth(i), 1, []byte("{}"))
	}
	if cache.get(nth(0), 1) == nil {
		t.Error("an answer was dropped at the limit")
	}
	cache.put(nth(maxCachedLists), 1, []byte("{}"))
	if len(cache.answers) != 1 || cache.get(nth(maxCachedLists), 1) == nil {
		t.Errorf("%d answers are kept, want just the last", len(cache.answers))
	}
}
