package tools_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// rewriting serves a scripted server, but answers one method with the member that reply returns, unless it is empty.
func rewriting(t *testing.T, options faulty.Options, method string, reply func() string) harness.Entry {
	server := faulty.New(options)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if m, _ := wire.Parse(wire.Frame{Bytes: body}); m.Method == method {
			if member := reply(); member != "" {
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.ID, member)
				return
			}
		}
		server.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	return harness.Entry{URL: web.URL, Transport: "streamable-http"}
}

func TestElicitationPassesThroughTwoControllers(t *testing.T) {
	servers := taskUpstreams(t)
	inner := inproc.Start(t, servers.Config())
	link := harness.Entry{
		URL:       inner.URL() + "/mcp",
		Transport: "streamable-http",
		Headers:   map[string]string{"Authorization": "Bearer " + inner.Token},
	}
	links := harness.Servers{
		"new": link.With(`{"protocolVersion":"` + wire.Modern + `"}`),
		"old": link.With(`{"protocolVersion":"` + wire.LastLegacy + `"}`),
	}
	outer := inproc.Start(t, links.Config())
	for _, w := range everyWay {
		for link := range links {
			t.Run(w.String()+" through "+link, func(t *testing.T) {
				a := attach(t, outer, w, control.Attachment{Server: link}, "ada", askable)
				for server := range servers {
					contains(t, a.call(server+"__elicit", `{}`), `"name":"ada"`)
					contains(t, a.call(server+"__task", `{"name":"Who?"}`), `"name":"ada"`)
				}
				if asked := int(a.asked.Load()); asked != 2*len(servers) {
					t.Errorf("the agent was asked %d times", asked)
				}
			})
		}
	}
}

func TestAModernAgentIsAskedToOpenTheURLThatALegacyServerRequires(t *testing.T) {
	const address = "https://example.com/connect"
	var (
		connected atomic.Bool
		calls     atomic.Int32
	)
	entry := rewriting(t, faulty.Options{}, "tools/call", func() string {
		calls.Add(1)
		if connected.Load() {
			return ""
		}
		return `"error":{"code":-32042,"message":"connect first","data":{"elicitations":[` +
			`{"mode":"url","elicitationId":"e","message":"Connect","url":"` + address + `"}]}}`
	})
	c := inproc.Start(t, harness.Servers{"s": entry}.Config())
	call := object(callOf("s__echo", `{"text":"hi"}`))
	a := attach(t, c, way{modern: true}, control.Attachment{}, "ada", `{"elicitation":{"url":{}}}`)
	answer := func(question *wire.Message, action string) *wire.Message {
		request := question.Fields.Object("inputRequests")[0]
		contains(t, string(request.Value), `"elicitation/create"`, `{"mode":"url","message":"Connect","url":"`+address)
		responses := wire.Object{}.With(string(request.Name), []byte(`{"action":"`+action+`"}`))
		retry := call.With("inputResponses", responses.JSON()).With("requestState", question.Fields.Get("requestState"))
		return a.once("tools/call", retry)
	}

	contains(t, string(answer(a.once("tools/call", call), "decline").JSON()), "did not agree")
	if calls.Load() != 1 {
		t.Errorf("a declined call was sent %d times", calls.Load())
	}

	unable := attach(t, c, way{modern: true}, control.Attachment{}, "bob", askable)
	contains(t, string(unable.once("tools/call", call).JSON()), "-32021", address, "requiredCapabilities")
	legacy := attach(t, c, way{}, control.Attachment{}, "eve", `{"elicitation":{"url":{}}}`)
	contains(t, string(legacy.once("tools/call", call).JSON()), "-32042", `"elicitationId":"e"`)

	askedAgain := answer(a.once("tools/call", call), "accept")
	connected.Store(true)
	contains(t, string(answer(askedAgain, "accept").JSON()), `"text":"hi"`)
}

func TestNoSharedCacheMayKeepARead(t *testing.T) {
	for fields, ttl := range map[string]string{
		`"resultType":"complete","ttlMs":500,"cacheScope":"public",`: "500",
		`"cacheScope":"public",`:                                     "0",
		`"ttlMs":500,`:                                               "500",
		``:                                                           "0",
	} {
		entry := rewriting(t, faulty.Options{Resources: true}, "resources/read", func() string {
			return `"result":{` + fields + `"contents":[]}`
		})
		c := inproc.Start(t, harness.Servers{"s": entry}.Config())
		a := attach(t, c, way{modern: true}, control.Attachment{Server: "s"}, "ada", `{}`)
		read := a.result("resources/read", `{"uri":"`+faulty.NoteURI+`"}`)
		contains(t, string(read.JSON()), `"cacheScope":"private"`, `"ttlMs":`+ttl, `"resultType":"complete"`)
		if err := read.CheckUnique(); err != nil {
			t.Error(err)
		}
	}
}

func TestAToolsOwnHeaderMismatchDoesNotInviteTheAgentToResend(t *testing.T) {
	c := inproc.Start(t, harness.Servers{"s": inproc.Faulty()}.Config())
	a := attach(t, c, way{modern: true, http: true}, control.Attachment{}, "ada", `{}`)
	got := string(a.request("tools/call", callOf("s__error", `{"code":-32020}`)).JSON())
	if strings.Contains(got, "-32020") || !strings.Contains(got, "error on purpose") {
		t.Errorf("got %s", got)
	}
}
