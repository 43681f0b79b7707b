package faulty

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// tool is a built-in tool.
type tool struct {
	name, description string
	// takes lists the arguments as "name:type", separated by spaces.
	takes string
	waits bool
	run   func(*exchange, *arguments) reply
}

// arguments holds those of every tool. Any call may carry an id for the journal.
type arguments struct {
	ID         string         `json:"id"`
	Text       jsontext.Value `json:"text"`
	Name       string         `json:"name"`
	URI        string         `json:"uri"`
	Level      string         `json:"level"`
	Result     string         `json:"result"`
	Definition jsontext.Value `json:"definition"`
	Data       jsontext.Value `json:"data"`
	Rows       int            `json:"rows"`
	Bytes      int            `json:"bytes"`
	Ms         int            `json:"ms"`
	Steps      int            `json:"steps"`
	Code       int            `json:"code"`
}

func builtinTools() []tool {
	return []tool{
		{"echo", "Returns text.", "text:string", false, func(_ *exchange, a *arguments) reply { return quotedResult(a.quoted("")) }},
		{"mirror", "Returns, as text, the bytes of params as they arrived.", "", false, func(x *exchange, _ *arguments) reply { return textResult(string(x.Params)) }},
		{"raw", "Replies with the bytes of result, valid or not.", "result:string", false, func(_ *exchange, a *arguments) reply { return reply{result: a.Result, verbatim: true} }},
		{"rows", "Returns a table, as text and as structured content: about 200 bytes a row, then last-row.", "rows:integer", false, rows},
		{"image", "Returns an image of this many bytes before base64, then the text image-end.", "bytes:integer", false, image},
		{"sleep", "Waits, unless cancelled, then answers as whoami.", "ms:integer id:string", true, sleep},
		{"progress", "Reports progress after each of steps waits of ms.", "steps:integer ms:integer", true, progress},
		{"whoami", "Returns pid=PID tag=TAG.", "", false, whoami},
		{"env", "Returns one variable, or as JSON the working folder and all variables.", "name:string", false, env},
		{"capabilities", "Returns what the client declared.", "", false, func(x *exchange, _ *arguments) reply { return textResult(string(x.clientCapabilities())) }},
		{"fail", "Returns text as the tool's own error.", "text:string", false, func(_ *exchange, a *arguments) reply {
			return result(`{"content":[{"type":"text","text":%s}],"isError":true}`, a.quoted("failed on purpose"))
		}},
		{"error", "Replies with a JSON-RPC error.", "code:integer text:string data:object", false, rpcError},
		{"crash", "Writes text to stderr and exits with code, with no reply.", "code:integer text:string", true, crash},
		{"count", "Returns how often it has been called.", "id:string", false, count},
		{"stats", "Returns the server's counters as JSON.", "", false, func(x *exchange, _ *arguments) reply { return textResult(encode(x.server.Stats())) }},
		{"log", "Sends text as a log message, and writes it to stderr.", "text:string level:string", false, logMessage},
		{"elicit", "Asks the user for a name, and returns the client's answer as JSON.", "text:string", true, func(x *exchange, a *arguments) reply {
			return x.ask("elicitation/create", `{"message":`+a.quoted("Your name?")+`,"requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}}`)
		}},
		{"sample", "Asks the model, and returns the client's answer as JSON.", "text:string", true, func(x *exchange, a *arguments) reply {
			return x.ask("sampling/createMessage", `{"messages":[{"role":"user","content":{"type":"text","text":`+a.quoted("Hello?")+`}}],"maxTokens":16}`)
		}},
		{"roots", "Asks for the roots, and returns the client's answer as JSON.", "", true, func(x *exchange, _ *arguments) reply { return x.ask("roots/list", "{}") }},
		{"add_tool", "Lists one more tool, by name or whole definition, and announces it.", "name:string definition:object", false, act(func(s *Server, a *arguments) {
			s.AddTool(cmp.Or(string(a.Definition), define(a.Name, "Added while running.", "").json))
		})},
		{"remove_tool", "Takes a tool off the list, and announces it.", "name:string", false, act(func(s *Server, a *arguments) { s.RemoveTool(a.Name) })},
		{"link", "Returns a link to a resource.", "uri:string", false, func(_ *exchange, a *arguments) reply {
			return result(`{"content":[{"type":"resource_link","uri":%s,"name":"link"}]}`, quote(cmp.Or(a.URI, NoteURI)))
		}},
		{"touch", "Tells the subscribers of a resource that it changed.", "uri:string", false, act(func(s *Server, a *arguments) { s.Touch(cmp.Or(a.URI, NoteURI)) })},
		{"expire", "Forgets every HTTP session.", "", false, act(func(s *Server, _ *arguments) { s.ExpireSessions() })},
		{"freeze", "Answers, then leaves every request unanswered.", "", false, act(func(s *Server, _ *arguments) { s.Freeze(true) })},
		{"deafen", "Answers, then stops reading stdin.", "", false, act(func(s *Server, _ *arguments) { s.deaf.Store(true) })},
	}
}

func (t tool) properties() string {
	var members []string
	for argument := range strings.FieldsSeq(t.takes) {
		name, kind, _ := strings.Cut(argument, ":")
		members = append(members, fmt.Sprintf(`%q:{"type":%q}`, name, kind))
	}
	return strings.Join(members, ",")
}

// arguments reads as far as they fit, since mirror and listed tools take anything.
func (x *exchange) arguments() *arguments {
	a := new(arguments)
	decode(x.params.Arguments, a)
	return a
}

// quoted returns the text argument as a JSON string, with its escapes as they came.
func (a *arguments) quoted(fallback string) string {
	if a.Text.Kind() == '"' {
		return string(a.Text)
	}
	return quote(cmp.Or(string(a.Text), fallback))
}

func (x *exchange) call() reply {
	s, name := x.server, x.params.Name
	run := s.builtin[name].run
	if run == nil {
		if !s.lists(name) {
			return failure(codeInvalidParams, "unknown tool: "+name)
		}
		run = func(*exchange, *arguments) reply { return textResult(name) }
	}
	a := x.arguments()
	if a.ID != "" {
		appendLine(s.options.Journal, a.ID)
	}
	if name != "stats" {
		s.locked(func() {
			s.stats.Calls++
			s.stats.Active++
			s.stats.Peak = max(s.stats.Peak, s.stats.Active)
		})
		defer s.locked(func() { s.stats.Active-- })
	}
	r := run(x, a)
	select {
	case <-x.done:
		appendLine(s.options.Journal, strings.TrimSpace("cancelled "+a.ID))
		s.locked(func() { s.stats.Cancelled++ })
		return reply{}
	default:
	}
	if name == s.options.Drop {
		x.drop()
		return reply{}
	}
	return r
}

// act makes a tool of a change to the server.
func act(change func(*Server, *arguments)) func(*exchange, *arguments) reply {
	return func(x *exchange, a *arguments) reply {
		change(x.server, a)
		return textResult("ok")
	}
}

func whoami(x *exchange, _ *arguments) reply {
	return textResult(fmt.Sprintf("pid=%d tag=%s", os.Getpid(), x.server.options.Tag))
}

// pause reports whether the time passed without a cancellation.
func (x *exchange) pause(ms int) bool {
	select {
	case <-time.After(time.Duration(ms) * time.Millisecond):
		return true
	case <-x.done:
		return false
	}
}

func sleep(x *exchange, a *arguments) reply {
	x.pause(a.Ms)
	return whoami(x, a)
}

func progress(x *exchange, a *arguments) reply {
	steps := cmp.Or(a.Steps, 3)
	for step := 1; step <= steps && x.pause(a.Ms); step++ {
		if token := x.params.Meta.ProgressToken; token != nil {
			x.send.notify("notifications/progress", fmt.Sprintf(`{"progressToken":%s,"progress":%d,"total":%d}`, token, step, steps))
		}
	}
	return textResult("done")
}

func env(_ *exchange, a *arguments) reply {
	if a.Name != "" {
		return textResult(os.Getenv(a.Name))
	}
	variables := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	cwd, _ := os.Getwd()
	return textResult(`{"cwd":` + quote(cwd) + `,"env":` + encode(variables) + "}")
}

func rpcError(_ *exchange, a *arguments) reply {
	members := fmt.Sprintf(`"code":%d,"message":%s`, cmp.Or(a.Code, codeServer), a.quoted("error on purpose"))
	if a.Data != nil {
		members += `,"data":` + string(a.Data)
	}
	return reply{failure: "{" + members + "}"}
}

func (a *arguments) printText(fallback string) {
	text, _ := jsontext.AppendUnquote(nil, a.quoted(fallback))
	fmt.Fprintf(os.Stderr, "%s\n", text)
}

func crash(x *exchange, a *arguments) reply {
	if exit := x.server.exit; exit != nil {
		a.printText("crashed on purpose")
		exit(cmp.Or(a.Code, 1))
	}
	x.drop()
	return reply{}
}

func count(x *exchange, _ *arguments) (r reply) {
	s := x.server
	s.locked(func() {
		s.stats.Counted++
		r = textResult(strconv.Itoa(s.stats.Counted))
	})
	return r
}

func logMessage(x *exchange, a *arguments) reply {
	if x.server.exit != nil {
		a.printText("logged")
	}
	if !x.isModern() || x.params.Meta.LogLevel != "" {
		x.send.notify("notifications/message", `{"level":`+quote(cmp.Or(a.Level, "info"))+`,"logger":"faulty","data":`+a.quoted("logged")+"}")
	}
	return textResult("ok")
}

// remembered builds a large result once, so that a benchmark measures its transfer alone.
func (s *Server) remembered(key string, build func() string) reply {
	built, ok := s.results.Load(key)
	if !ok {
		built = build()
		s.results.Store(key, built)
	}
	return reply{result: built.(string)}
}

func rows(x *exchange, a *arguments) reply {
	return x.server.remembered("rows "+strconv.Itoa(a.Rows), func() string {
		lines := make([]string, max(a.Rows, 0))
		for i := range lines {
			lines[i] = fmt.Sprintf(`{"id":%d,"item":"component %06d","price":%d.75,"bins":["x","y"],"stocked":true,"n":null}`, i, i, 3*i)
		}
		table := `{"rows":[` + strings.Join(lines, ",") + `],"end":"last-row"}`
		return `{"content":[{"type":"text","text":` + quote(table) + `}],"structuredContent":` + table + "}"
	})
}

func image(x *exchange, a *arguments) reply {
	return x.server.remembered("image "+strconv.Itoa(a.Bytes), func() string {
		pixels := make([]byte, max(a.Bytes, 1))
		_, _ = rand.NewChaCha8([32]byte{}).Read(pixels)
		return `{"content":[{"type":"image","mimeType":"image/png","data":"` + base64.StdEncoding.EncodeToString(pixels) +
			`"},{"type":"text","text":"image-end"}]}`
	})
}
