// Package wire frames and splits JSON-RPC messages without decoding their payloads.
// A message is scanned once, and its values are slices of the bytes that arrived.
package wire
