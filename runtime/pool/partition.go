package pool

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/openclaw-go/openclaw-mcp/runtime/call"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// partitionOf returns the partition of the instance that serves a caller, whose agent and session key are filled in.
func (e *Entry) partitionOf(origin *call.Origin, caller policy.Caller) string {
	switch {
	case e.Sharing == spec.SharingSession && origin.Session != nil:
		return origin.Session.Key()
	case e.Sharing == spec.SharingSession:
		// The protocol gives no way to tell apart two callers without a session who agree in all of this.
		workspace := origin.Workspace.Key(e.InheritEnv)
		return digest("caller-", caller.Principal, caller.Agent, caller.SessionKey, origin.Client, workspace)
	case e.Sharing == spec.SharingProject:
		return digest("project-", caller.Principal, origin.Workspace.Key(e.InheritEnv))
	}
	return ""
}

// digest returns a short name that differs for any two lists of parts.
func digest(prefix string, parts ...string) string {
	var room [256]byte
	text := room[:0]
	for _, part := range parts {
		text = binary.AppendUvarint(text, uint64(len(part)))
		text = append(text, part...)
	}
	sum := sha256.Sum256(text)
	return string(hex.AppendEncode(append(room[:0], prefix...), sum[:16]))
}
