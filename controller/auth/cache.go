package auth

import (
	"strings"
	"sync"
)

// maxCached bounds each cache of verified agents and users. A full cache is emptied, which only makes requests slower.
const maxCached = 1024

// cache is a bounded map that keeps repeated requests from allocating. The zero value is ready for use.
type cache[V any] struct {
	mu     sync.RWMutex
	values map[string]V
}

func (c *cache[V]) get(key string) (V, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	value, ok := c.values[key]
	return value, ok
}

func (c *cache[V]) put(key string, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.values == nil || len(c.values) >= maxCached {
		c.values = map[string]V{}
	}
	// The key is part of a request's header, whose memory the cache must not keep alive.
	c.values[strings.Clone(key)] = value
}
