package faulty

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	lastLegacyVersion = "2025-11-25"
	modernVersion     = "2026-07-28"
)

// JSON-RPC error codes.
const (
	codeServer             = -32000
	codeResourceNotFound   = -32002
	codeHeaderMismatch     = -32020
	codeUnsupportedVersion = -32022
	codeMethodNotFound     = -32601
	codeInvalidParams      = -32602
	codeParse              = -32700
)

// message is any JSON-RPC message.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`

	params params
}

// params holds the parameters of every method.
type params struct {
	Meta struct {
		ProgressToken jsontext.Value `json:"progressToken"`
		Version       string         `json:"io.modelcontextprotocol/protocolVersion"`
		Capabilities  jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
		LogLevel      string         `json:"io.modelcontextprotocol/logLevel"`
	} `json:"_meta"`
	ProtocolVersion string         `json:"protocolVersion"`
	Capabilities    jsontext.Value `json:"capabilities"`
	Name            string         `json:"name"`
	Arguments       jsontext.Value `json:"arguments"`
	Cursor          string         `json:"cursor"`
	URI             string         `json:"uri"`
	RequestID       jsontext.Value `json:"requestId"`
	RequestState    string         `json:"requestState"`
	Task            jsontext.Value `json:"task"`
	TaskID          string         `json:"taskId"`
	InputResponses  struct {
		Input jsontext.Value `json:"input"`
	} `json:"inputResponses"`
	Notifications filter `json:"notifications"`
	Argument      struct {
		Value string `json:"value"`
	} `json:"argument"`
}

// filter is what a modern client listens for.
type filter struct {
	Tools     bool     `json:"toolsListChanged,omitzero"`
	Prompts   bool     `json:"promptsListChanged,omitzero"`
	Resources bool     `json:"resourcesListChanged,omitzero"`
	URIs      []string `json:"resourceSubscriptions,omitempty"`
}

// lenient lets mirror report whatever a proxy lets through.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func parse(data []byte) (*message, error) {
	m := new(message)
	err := json.Unmarshal(data, m, lenient)
	if err == nil && m.Params != nil {
		err = json.Unmarshal(m.Params, &m.params, lenient)
	}
	return m, err
}

func (m *message) isRequest() bool { return m.ID != nil && m.Method != "" }

func (m *message) isModern() bool { return m.params.Meta.Version >= modernVersion }

// reply is the outcome of a request. The zero value sends nothing.
type reply struct {
	result, failure string
	// verbatim keeps the result free of the members that the modern era adds.
	verbatim bool
}

func result(format string, args ...any) reply { return reply{result: fmt.Sprintf(format, args...)} }

func failure(code int, text string) reply {
	return reply{failure: fmt.Sprintf(`{"code":%d,"message":%s}`, code, quote(text))}
}

func textResult(text string) reply { return quotedResult(quote(text)) }

func quotedResult(quoted string) reply {
	return reply{result: `{"content":[{"type":"text","text":` + quoted + `}]}`}
}

func toolError(text string) reply {
	return result(`{"content":[{"type":"text","text":%s}],"isError":true}`, quote(text))
}

// sink sends one message, given in parts so that a large result is never copied.
type sink func(parts ...string)

func (send sink) notify(method, params string) {
	send(`{"jsonrpc":"2.0","method":"`, method, `","params":`, params, "}")
}

func (send sink) reply(m *message, r reply) {
	const head = `{"jsonrpc":"2.0","id":`
	switch {
	case r.failure != "":
		send(head, string(m.ID), `,"error":`, r.failure, "}")
	case r.result == "":
	case r.verbatim || !m.isModern():
		send(head, string(m.ID), `,"result":`, r.result, "}")
	case m.Method == "tools/call" || m.Method == "prompts/get" || m.Method == "completion/complete":
		send(head, string(m.ID), `,"result":{"resultType":"complete",`, r.result[1:], "}")
	default:
		send(head, string(m.ID), `,"result":{"resultType":"complete","ttlMs":0,"cacheScope":"private",`, r.result[1:], "}")
	}
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return string(quoted)
}

// decode reads as much of a value as fits.
func decode[T any](data jsontext.Value, into *T) { _ = json.Unmarshal(data, into, lenient) }

func encode[T any](value T) string {
	data, err := json.Marshal(value, lenient, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(data)
}
