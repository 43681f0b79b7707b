package tools

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// ServeHTTP serves one request of streamable HTTP, of either era, from an agent that has been authenticated.
func (b *Bridge) ServeHTTP(w http.ResponseWriter, r *http.Request, access Access) {
	out := &httpSink{w: w, r: r}
	defer out.close()
	version, key := first(r.Header[wire.HeaderVersion]), first(r.Header[wire.HeaderSession])
	var s *httpSession
	if key != "" && !wire.IsModern(version) {
		if s = b.sessions.use(key, access); s == nil {
			out.refuse(http.StatusNotFound, "the session is unknown or has expired; send initialize again, without Mcp-Session-Id")
			return
		}
		defer s.release()
	}
	switch {
	case r.Method == http.MethodPost:
		b.post(out, s, version, access)
	case r.Method == http.MethodGet && s != nil:
		s.stream(out)
	case r.Method == http.MethodDelete && s != nil:
		s.end()
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Allow", http.MethodPost)
		out.refuse(http.StatusMethodNotAllowed, "use POST; GET and DELETE need a session")
	}
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

func (b *Bridge) post(out *httpSink, in *httpSession, version string, access Access) {
	r := out.r
	frame, err := wire.ReadFrame(r.Body, r.ContentLength, wire.MaxMessage)
	if err != nil {
		out.refuse(wire.StatusOfReadError(err), "cannot read the request: "+err.Error())
		return
	}
	var s *session
	if in != nil {
		s = in.session
	} else {
		s = &session{Access: access, bridge: b}
	}
	if wire.IsBatch(frame.Bytes) && !wire.IsModern(version) {
		out.finish(s.respondToBatch(r.Context(), frame, out), false)
		return
	}

	m, err := wire.Parse(frame)
	if err != nil {
		out.finishWith(http.StatusBadRequest, malformed(m, err))
		return
	}
	if refused := b.checkHeaders(r.Header, version, m, access); refused != nil {
		out.finishWith(http.StatusBadRequest, &wire.Message{ID: m.ID, Error: refused})
		return
	}
	if !m.IsRequest() {
		s.hear(m)
		out.finish(nil, false)
		return
	}
	if m.Method == "initialize" && in == nil && !wire.IsModern(version) {
		if in = b.sessions.open(b, access); in == nil {
			out.refuse(http.StatusServiceUnavailable, "too many sessions are in use")
			return
		}
		defer in.release()
		s = in.session
		out.w.Header().Set(wire.HeaderSession, in.key)
	}

	ctx, finish, refused := s.admit(r.Context(), m)
	if refused != nil {
		out.finishWith(http.StatusServiceUnavailable, refused)
		return
	}
	defer finish()
	response, kept := s.respond(ctx, m, out)
	if response == nil {
		out.open() // A cancelled request gets a stream that ends with no response.
	} else {
		out.finish(response, wire.IsModern(version))
	}
	if response.Release(); !kept {
		m.Release()
	}
}

// checkHeaders holds a request's headers against its body, so that nothing in between can be told one thing and we another.
func (b *Bridge) checkHeaders(header http.Header, version string, m *wire.Message, access Access) *wire.Error {
	stated := m.Params.Object("_meta").Text(wire.MetaVersion)
	switch {
	case stated != "" && stated != version:
		return mismatch(wire.HeaderVersion)
	case version != "" && !slices.Contains(spec.ProtocolVersions, version):
		return unsupportedVersion(version)
	case !wire.IsModern(version) || !m.IsRequest():
		return nil
	case stated == "":
		return errMissingMeta
	case first(header[wire.HeaderMethod]) != m.Method:
		return mismatch(wire.HeaderMethod)
	}
	name, named := wire.NameOf(m)
	if named && !mirrors(header[wire.HeaderName], name, true) {
		return mismatch(wire.HeaderName)
	}
	if view, _, err := b.Pool.ViewOf(&pool.Call{Caller: access.Caller}); err == nil && m.Method == "tools/call" {
		for _, mirrored := range view.Headers(access.Scope, name) {
			if value, present := mirrored.Value(m.Params); !mirrors(header[mirrored.Name], value, present) {
				return mismatch(mirrored.Name)
			}
		}
	}
	return nil
}

func mirrors(header []string, value string, present bool) bool {
	if len(header) != 1 || !present {
		return len(header) == 0 && !present
	}
	decoded, err := wire.DecodeHeader(header[0])
	return err == nil && decoded == value && !strings.ContainsFunc(header[0], func(r rune) bool { return r > '~' })
}

func mismatch(header string) *wire.Error {
	return wire.Errorf(wire.CodeHeaderMismatch, "the %s header is missing, malformed or at odds with the body", header)
}

// stream carries the session's standalone messages. A new stream takes over from the last, which may be half dead.
func (s *httpSession) stream(out *httpSink) {
	ctx, cancel := context.WithCancel(out.r.Context())
	defer cancel()
	if previous := s.endStream.Swap(&cancel); previous != nil {
		(*previous)()
	}
	if !out.open() {
		out.refuse(http.StatusNotAcceptable, "a GET must accept text/event-stream")
		return
	}
	for {
		select {
		case m := <-s.outbox:
			if !out.send(m) {
				return
			}
		case <-ctx.Done():
			return
		case <-s.life.Done():
			return
		}
	}
}

func (h *httpSink) refuse(status int, message string) {
	h.finishWith(status, unreadable(nil, wire.CodeInvalidRequest, errors.New(message)))
}
