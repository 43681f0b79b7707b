package upstream

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/openclaw-go/openclaw-mcp/runtime/mcphttp"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// suggestsExpiry reports whether servers use a status for a session that they do not know.
// MCP prescribes 404, but the others are common too.
func suggestsExpiry(status int) bool {
	return status == http.StatusNotFound || status == http.StatusBadRequest || status == http.StatusGone
}

// checkSession finds out whether a request was turned away for its session, and so did not run.
// If so, it takes the connection down and returns the request's error. Otherwise it returns nil.
//
// The status alone is no proof, since a server may also use it for a tool that ran and failed.
// The proof is a ping that is turned away in the same manner. to and header are those of the request.
func (e *endpoint) checkSession(ctx context.Context, to *url.URL, header http.Header, refusal *StatusError) error {
	if !suggestsExpiry(refusal.Code) || isUnknownMethod(refusal) {
		return nil
	}
	// The ping does not go through the Conn, which takes no requests once it is down or draining.
	ping := &wire.Message{ID: wire.Encode(e.conn.newID()), Method: "ping"}
	response, err := e.do(ctx, http.MethodPost, to, header, ping.JSON())
	if err != nil {
		return nil
	}
	defer mcphttp.Discard(response)
	if !suggestsExpiry(response.StatusCode) {
		return nil
	}
	_, pingRefusal := e.readError(response)
	if isUnknownMethod(pingRefusal) {
		return nil
	}
	expired := fmt.Errorf("the session has expired: %w", pingRefusal)
	e.conn.markDown(expired)
	if !sameRefusal(refusal, pingRefusal) {
		return nil // The session may have ended after the request ran.
	}
	return Unsent.because(expired)
}

func isUnknownMethod(status *StatusError) bool {
	return status.reply != nil && status.reply.Code == wire.CodeMethodNotFound
}

// sameRefusal reports whether two HTTP errors have the same status, and the same JSON-RPC error or none.
// Other bodies are not compared, since error pages often hold the time or the id of a trace.
func sameRefusal(a, b *StatusError) bool {
	if a.Code != b.Code {
		return false
	}
	if a.reply == nil || b.reply == nil {
		return a.reply == b.reply
	}
	return a.reply.Code == b.reply.Code && a.reply.Message == b.reply.Message
}
