package faulty

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// ServeHTTP speaks streamable HTTP, or with Options.LegacySSE the HTTP+SSE transport.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if token := *s.token.Load(); token != "" && r.Header.Get("Authorization") != "Bearer "+token {
		s.locked(func() { s.stats.Refused++ })
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
		http.Error(w, "bad token", http.StatusUnauthorized)
		return
	}
	id := r.Header.Get(sessionHeader)
	if s.options.LegacySSE {
		id = r.URL.Query().Get("session")
	}
	from := s.shared
	if id != "" {
		s.locked(func() { from = s.sessions[id] })
	}
	switch {
	case from == nil:
		http.Error(w, "unknown session", http.StatusNotFound)
	case r.Method == http.MethodPost && (id != "" || !s.options.LegacySSE):
		s.post(w, r, from)
	case r.Method == http.MethodGet && !s.options.NoStream && s.options.Era != Modern:
		s.get(w, r, from)
	case r.Method == http.MethodDelete && id != "":
		s.locked(func() { delete(s.sessions, id) })
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

func (s *Server) open(created *session) (id string) {
	id = rand.Text()
	s.locked(func() { s.sessions[id] = created })
	return id
}

func (s *Server) get(w http.ResponseWriter, r *http.Request, from *session) {
	out := newStream(w)
	first := ": open\n\n"
	if s.options.LegacySSE {
		from = &session{stream: out}
		id := s.open(from)
		defer s.locked(func() { delete(s.sessions, id) })
		first = "event: endpoint\ndata: " + r.URL.EscapedPath() + "?session=" + id + "\n\n"
	}
	defer s.addListener(&listener{send: out.event, session: from, end: out.drop})()
	out.write(first)
	out.hold(r)
}

func (s *Server) post(w http.ResponseWriter, r *http.Request, from *session) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	m, err := s.receive(from, body)
	if err != nil {
		refuse(w, &message{ID: jsontext.Value("null")}, failure(codeParse, err.Error()))
		return
	}
	x := &exchange{message: m, server: s, session: from}
	switch {
	case !m.isRequest():
		w.WriteHeader(http.StatusAccepted)
	case from.stream != nil:
		w.WriteHeader(http.StatusAccepted)
		x.send, x.drop = from.stream.event, from.stream.drop
		go x.begin(context.Background())()
	default:
		if refusal := x.checkHTTP(r.Header); refusal.failure != "" {
			refuse(w, m, refusal)
			return
		}
		if m.Method == "initialize" && s.options.Sessions {
			x.session = new(session)
			w.Header().Set(sessionHeader, s.open(x.session))
		}
		x.respond(w, r)
	}
}

func (x *exchange) checkHTTP(header http.Header) reply {
	if refusal := x.checkEra(); refusal.failure != "" {
		return refusal
	}
	version := header.Get(versionHeader)
	switch {
	case x.isModern():
		if version != x.params.Meta.Version || header.Get("Mcp-Method") != x.Method ||
			decodeHeader(header.Get("Mcp-Name")) != cmp.Or(x.params.Name, x.params.URI, x.params.TaskID) {
			return failure(codeHeaderMismatch, "the headers do not match the body")
		}
	case version > lastLegacyVersion:
		return failure(codeServer, "unsupported protocol version "+version)
	case x.server.options.Sessions && x.session == x.server.shared && x.Method != "initialize":
		return failure(codeServer, "no session id")
	}
	return reply{}
}

func decodeHeader(value string) string {
	if encoded, ok := strings.CutPrefix(value, "=?base64?"); ok {
		decoded, _ := base64.StdEncoding.DecodeString(strings.TrimSuffix(encoded, "?="))
		return string(decoded)
	}
	return value
}

func refuse(w http.ResponseWriter, m *message, r reply) {
	sink(func(parts ...string) { writeJSON(w, http.StatusBadRequest, parts) }).reply(m, r)
}

func writeJSON(w http.ResponseWriter, status int, parts []string) {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(size))
	w.WriteHeader(status)
	for _, part := range parts {
		_, _ = io.WriteString(w, part)
	}
}

// respond answers with JSON, unless other messages may come first or the options ask for events.
func (x *exchange) respond(w http.ResponseWriter, r *http.Request) {
	if !x.waits() && x.params.Name != "log" && !x.server.options.SSEReplies {
		answered := false
		x.send = func(parts ...string) {
			answered = true
			writeJSON(w, http.StatusOK, parts)
		}
		if x.answer(); !answered {
			<-r.Context().Done()
		}
		return
	}
	ctx := r.Context()
	if !x.isModern() {
		ctx = context.WithoutCancel(ctx) // only a notification cancels in the legacy era
	}
	out := newStream(w)
	x.send, x.drop = out.event, out.drop
	answer := x.begin(ctx)
	go func() {
		answer()
		out.finish()
	}()
	out.hold(r)
}

// stream is an event stream that any goroutine may write to, even after its handler has returned.
type stream struct {
	// ended takes true for a dropped connection and false for a finished reply.
	ended chan bool

	mu      sync.Mutex // guards the rest
	w       http.ResponseWriter
	started bool
}

func newStream(w http.ResponseWriter) *stream {
	w.Header().Set("Content-Type", "text/event-stream")
	return &stream{w: w, ended: make(chan bool, 1)}
}

func (s *stream) write(parts ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w == nil {
		return
	}
	s.started = true
	for _, part := range parts {
		_, _ = io.WriteString(s.w, part)
	}
	_ = http.NewResponseController(s.w).Flush()
}

func (s *stream) event(parts ...string) {
	lines := []string{"event: message\ndata: "}
	for _, part := range parts {
		lines = append(lines, strings.ReplaceAll(part, "\n", "\ndata: "))
	}
	s.write(append(lines, "\n\n")...)
}

func (s *stream) end(dropped bool) {
	select {
	case s.ended <- dropped:
	default:
	}
}

func (s *stream) drop() { s.end(true) }

// finish ends a stream that has said something. A silent one hangs until the client leaves.
func (s *stream) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.started {
		s.end(false)
	}
}

// hold keeps the handler open until the stream ends or the client leaves.
func (s *stream) hold(r *http.Request) {
	dropped := false
	select {
	case dropped = <-s.ended:
	case <-r.Context().Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = nil
	if dropped {
		panic(http.ErrAbortHandler)
	}
}
