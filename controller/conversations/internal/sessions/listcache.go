package sessions

import (
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxCachedLists is how many answers of sessions_list are cached at most.
	maxCachedLists = 32
	// maxCachedArguments is the size, in bytes, of the largest arguments whose answer is cached.
	maxCachedArguments = 1 << 10
)

// listKey holds everything that an answer of sessions_list depends on, apart from the store.
type listKey struct {
	agent     string
	owner     bool
	arguments string
}

// listCache keeps the answers of sessions_list until the next write to the store. The zero value is ready to use.
type listCache struct {
	mu sync.Mutex // guards the fields below
	// revision is the store's revision at which the answers were computed.
	revision uint64
	answers  map[listKey]jsontext.Value
}

// get returns the answer that was cached at a revision, or nil.
func (c *listCache) get(key listKey, revision uint64) jsontext.Value {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.revision != revision {
		return nil
	}
	return c.answers[key]
}

// put caches an answer. It first empties a cache that is full or belongs to another revision.
func (c *listCache) put(key listKey, revision uint64, answer jsontext.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil || c.revision != revision || len(c.answers) >= maxCachedLists {
		c.revision = revision
		c.answers = map[listKey]jsontext.Value{}
	}
	c.answers[key] = answer
}
