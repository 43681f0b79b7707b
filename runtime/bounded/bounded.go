// Package bounded keeps a slice to its most recent items.
package bounded

// Append adds an item to the end of a slice, and drops the oldest items so that at most limit remain.
func Append[T any](items []T, item T, limit int) []T {
	excess := max(0, len(items)+1-limit)
	// The dropped items stay in the backing array, where they must not keep other memory alive.
	clear(items[:excess])
	return append(items[excess:], item)
}
