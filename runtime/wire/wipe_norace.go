//go:build !race

package wire

// wipeOnRelease is off outside the race detector, since it costs time on large messages.
const wipeOnRelease = false
