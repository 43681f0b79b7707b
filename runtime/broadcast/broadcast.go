// Package broadcast wakes every goroutine that waits for something to change.
package broadcast

import "sync"

// Signal announces changes. The zero value is ready to use, and an announcement costs nothing while nobody waits.
//
// To miss no change, a waiter takes the channel first, then reads the state, and then waits on the channel.
type Signal struct {
	mu sync.Mutex
	// next is nil while nobody waits.
	next chan struct{}
}

// Next returns a channel that the next call of Notify closes.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Notify wakes everyone who has taken a channel since the previous call. It never blocks.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
