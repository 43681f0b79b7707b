package faulty

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Server is one scripted MCP server. As an http.Handler it answers on every path.
type Server struct {
	options Options
	builtin map[string]tool
	// exit ends the process. It is nil for a server that is a guest in another program.
	exit func(status int)
	// shared is the session of stdio, and of HTTP requests that name none.
	shared *session

	frozen, deaf atomic.Bool
	token        atomic.Pointer[string]
	oneAtATime   sync.Mutex
	results      sync.Map // large results by their arguments
	tasks        sync.Map // task id -> *task
	lastTask     atomic.Int64

	mu        sync.Mutex // guards the rest
	stats     Stats
	listed    []definition
	wholeList string
	sessions  map[string]*session
	listeners map[*listener]bool
}

// Stats counts what a server has seen. The stats tool returns it too.
type Stats struct {
	// Handshakes counts initialize and server/discover; Lists counts pages of tools.
	Handshakes int `json:"handshakes"`
	Lists      int `json:"lists"`
	Pings      int `json:"pings"`
	Calls      int `json:"calls"`
	Cancelled  int `json:"cancelled"`
	// Active calls are running now, and Peak is the most that ran at once. Neither counts stats.
	Active int `json:"active"`
	Peak   int `json:"peak"`
	// Counted is the number of calls to count.
	Counted int `json:"counted"`
	// Refused counts the HTTP requests that lacked the token.
	Refused int `json:"refused"`
	// Listeners counts the open streams that notifications go to.
	Listeners int `json:"listeners"`
}

// New returns a server that behaves as the options say.
func New(options Options) *Server {
	options.Resources = options.Resources || options.Apps
	s := &Server{
		options: options, builtin: map[string]tool{}, shared: new(session),
		sessions: map[string]*session{}, listeners: map[*listener]bool{},
	}
	s.SetToken(options.Token)
	s.fillCatalog()
	if options.FreezeAfter > 0 {
		time.AfterFunc(options.FreezeAfter, func() { s.Freeze(true) })
	}
	return s
}

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Listeners = len(s.listeners)
	return stats
}

// Freeze makes the server leave every new request unanswered, or answer again.
func (s *Server) Freeze(frozen bool) { s.frozen.Store(frozen) }

// SetToken changes the bearer token that HTTP requests need. Empty means none.
func (s *Server) SetToken(token string) { s.token.Store(&token) }

func (s *Server) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// exchange is a request being answered.
type exchange struct {
	*message
	server  *Server
	session *session
	send    sink
	// drop breaks the connection that the request came on.
	drop func()
	// done is closed when the request is cancelled. It is nil unless the request waits.
	done <-chan struct{}
}

// receive parses a message and acts on it unless it is a request, which is left to the transport.
func (s *Server) receive(from *session, data []byte) (*message, error) {
	if s.options.Trace != "" {
		appendLine(s.options.Trace, string(data))
	}
	m, err := parse(data)
	switch {
	case err != nil:
	case m.Method == "":
		from.deliver(m)
	case m.Method == "notifications/cancelled":
		from.cancel(m.params.RequestID)
	}
	return m, err
}

// waits reports whether answering may block or disturb the connection.
func (x *exchange) waits() bool {
	if x.Method != "tools/call" {
		return x.Method == "subscriptions/listen" || x.Method == "tasks/result"
	}
	return x.server.builtin[x.params.Name].waits || x.params.Name == x.server.options.Drop
}

// begin makes the request cancellable, and returns the function that answers it.
func (x *exchange) begin(ctx context.Context) func() {
	ctx, cancel := context.WithCancel(ctx)
	x.done = ctx.Done()
	x.session.running.Store(string(x.ID), &cancel)
	return func() {
		defer cancel()
		defer x.session.running.CompareAndDelete(string(x.ID), &cancel)
		x.answer()
	}
}

func (x *exchange) answer() {
	s := x.server
	if s.frozen.Load() || slices.Contains(s.options.Hang, x.Method) {
		return
	}
	if s.options.Busy && x.Method != "subscriptions/listen" {
		s.oneAtATime.Lock()
		defer s.oneAtATime.Unlock()
	}
	r := x.checkEra()
	if r.failure == "" {
		r = x.route()
	}
	x.send.reply(x.message, r)
}

// checkEra refuses a revision that the server does not speak. Like a real one, a legacy server
// does not look at _meta.
func (x *exchange) checkEra() reply {
	era := x.server.options.Era
	switch {
	case era != Modern && era != Both:
		x.params.Meta.Version = ""
	case x.params.Meta.Version > modernVersion, era == Modern && !x.isModern():
		return reply{failure: fmt.Sprintf(`{"code":%d,"message":"unsupported protocol version","data":{"supported":[%q],"requested":%s}}`,
			codeUnsupportedVersion, modernVersion, quote(max(x.params.Meta.Version, x.params.ProtocolVersion)))}
	}
	return reply{}
}

func (x *exchange) route() reply {
	s, modern := x.server, x.isModern()
	switch {
	case x.Method == "tools/call":
		return x.call()
	case x.Method == "tools/list":
		return s.page(x.params.Cursor)
	case x.Method == "initialize" && !modern, x.Method == "server/discover" && modern:
		return x.introduce()
	case x.Method == "ping" && !modern:
		s.locked(func() { s.stats.Pings++ })
		return result("{}")
	case x.Method == "logging/setLevel" && !modern:
		return result("{}")
	case x.Method == "subscriptions/listen" && modern:
		return x.listen()
	case strings.HasPrefix(x.Method, "tasks/") && s.options.Tasks:
		return x.serveTask()
	}
	if r, known := x.feature(); known || s.options.IgnoreUnknown {
		return r
	}
	return failure(codeMethodNotFound, "method not found: "+x.Method)
}

func (x *exchange) introduce() reply {
	const info = `{"name":"faulty","version":"1"}`
	s := x.server
	s.locked(func() { s.stats.Handshakes++ })
	offer := `"capabilities":{"tools":{"listChanged":true},"logging":{}`
	if s.options.Resources {
		offer += `,"resources":{"subscribe":true,"listChanged":true}`
	}
	if s.options.Prompts {
		offer += `,"prompts":{"listChanged":true}`
	}
	if s.options.Resources || s.options.Prompts {
		offer += `,"completions":{}`
	}
	var extensions []string
	if s.options.Tasks && x.isModern() {
		extensions = append(extensions, quote(tasksExtension)+":{}")
	} else if s.options.Tasks {
		offer += "," + legacyTasksCapability
	}
	if s.options.Apps {
		extensions = append(extensions, appsExtension)
	}
	if extensions != nil {
		offer += `,"extensions":{` + strings.Join(extensions, ",") + "}"
	}
	offer += "}"
	if s.options.Instructions != "" {
		offer += `,"instructions":` + quote(s.options.Instructions)
	}
	if x.isModern() {
		return result(`{"supportedVersions":[%q],%s,"_meta":{"io.modelcontextprotocol/serverInfo":%s}}`, modernVersion, offer, info)
	}
	x.session.capabilities.Store(&x.params.Capabilities)
	version := s.options.Version
	if version == "" {
		version = min(x.params.ProtocolVersion, lastLegacyVersion)
	}
	return result(`{"protocolVersion":%s,%s,"serverInfo":%s}`, quote(version), offer, info)
}

// clientCapabilities returns what the caller declared, or nil.
func (x *exchange) clientCapabilities() jsontext.Value {
	if declared := x.session.capabilities.Load(); declared != nil && !x.isModern() {
		return *declared
	}
	return x.params.Meta.Capabilities
}
