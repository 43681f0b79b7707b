//go:build race

package wire

// wipeOnRelease makes a race build overwrite each buffer that it recycles.
// Code that keeps such a buffer by mistake then fails its tests at once, and not only under load.
const wipeOnRelease = true
