package auth

import (
	"strings"
	"sync"
)

// maxRemembered bounds each cache of verified agents and users. Past it, requests only cost more.
const maxRemembered = 1024

// memo is a bounded cache that keeps repeated requests from allocating. The zero value is ready for use.
type memo[V any] struct {
	mu     sync.RWMutex
	values map[string]V
}

func (m *memo[V]) get(key string) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	value, ok := m.values[key]
	return value, ok
}

func (m *memo[V]) put(key string, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || len(m.values) >= maxRemembered {
		m.values = map[string]V{}
	}
	m.values[strings.Clone(key)] = value
}
