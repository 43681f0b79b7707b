package tools_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/inproc"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// everyMix runs a check for each way of an agent against each kind of server.
func everyMix(t *testing.T, more string, check func(t *testing.T, a *agent, server string)) {
	servers := everyUpstream(t)
	for name, entry := range servers {
		servers[name] = entry.With(more)
	}
	c := inproc.Start(t, servers.Config())
	for _, w := range everyWay {
		for server := range servers {
			t.Run(w.String()+" to "+server, func(t *testing.T) {
				check(t, attach(t, c, w, control.Attachment{}, "ada", askable), server)
			})
		}
	}
}

func TestArgumentsAndResultsKeepTheirBytes(t *testing.T) {
	const odd = `{"z":9007199254740993, "a":1.10,"e":1e400,"s":"\u00e9<\ud83d>日本"}`
	everyMix(t, "", func(t *testing.T, a *agent, server string) {
		contains(t, a.call(server+"__mirror", odd), `"name":"mirror","arguments":`+odd)
		members := `"content":[{"type":"hologram","n":9007199254740993}], "x-unknown":` + odd + `}`
		got := string(a.request("tools/call", callOf(server+"__raw", `{"result":`+string(wire.Quote("{"+members))+`}`)).Result)
		if want := map[bool]string{false: "{", true: `{"resultType":"complete",`}[a.modern] + members; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		failed := a.request("tools/call", callOf(server+"__error", `{"code":-32099,"data":`+odd+`}`))
		contains(t, string(failed.JSON()), `-32099`, `"data":`+odd)
	})
}

func TestInputRequestsAreBridgedAcrossEras(t *testing.T) {
	everyMix(t, "", func(t *testing.T, a *agent, server string) {
		contains(t, a.call(server+"__elicit", `{}`), `"name":"ada"`)
		contains(t, a.call(server+"__sample", `{}`), `"text":"ada"`)
		if got := a.call(server+"__roots", `{}`); strings.Contains(got, "ada") || a.asked.Load() != 2 {
			t.Errorf("a shared server got at the roots: %s", got)
		}
	})
}

func TestRootsReachAServerOfTheAgentsOwn(t *testing.T) {
	everyMix(t, `{"sharing":"session"}`, func(t *testing.T, a *agent, server string) {
		contains(t, a.call(server+"__roots", `{}`), `"name":"ada"`)
	})
}

func TestProgressCarriesTheAgentsTokenAndComesBeforeTheResult(t *testing.T) {
	everyMix(t, "", func(t *testing.T, a *agent, server string) {
		a.result("tools/call", `{"name":"`+server+`__progress","arguments":{"steps":3},"_meta":{"progressToken":9007199254740993}}`)
		if len(a.notes) != 3 {
			t.Fatalf("got %d notifications", len(a.notes))
		}
		contains(t, string(a.note("notifications/progress").JSON()), `"progressToken":9007199254740993,"progress":1`)
	})
}

func TestLogsReachTheCallerFromItsLevelUp(t *testing.T) {
	everyMix(t, "", func(t *testing.T, a *agent, server string) {
		// With no level set, only the older revisions let a server log.
		if a.call(server+"__log", `{"text":"unasked","level":"alert"}`); !a.modern && !strings.HasPrefix(server, "new") {
			contains(t, a.note("notifications/message").Text("data"), "unasked")
		}
		meta := `{"` + wire.MetaLogLevel + `":"warning"}`
		if !a.modern {
			meta = `{}`
			a.result("logging/setLevel", `{"level":"warning"}`)
		}
		for _, level := range []string{"info", "error"} {
			a.result("tools/call", `{"name":"`+server+`__log","arguments":{"level":"`+level+`"},"_meta":`+meta+`}`)
		}
		if got := a.note("notifications/message").Text("level"); got != "error" {
			t.Errorf("the first log has level %s", got)
		}
	})
}

func TestCancellationReachesTheServer(t *testing.T) {
	everyMix(t, "", func(t *testing.T, a *agent, server string) {
		stat := func(name string) string { return string(object(a.call(server+"__stats", `{}`)).Get(name)) }
		before := stat("cancelled")
		response, cancel := a.start("tools/call", object(callOf(server+"__sleep", `{"ms":60000}`)))
		eventually(t, "the call runs", func() bool { return stat("active") == "1" })
		cancel()
		eventually(t, "the call is cancelled", func() bool { return stat("cancelled") != before && stat("active") == "0" })
		if len(response) > 0 {
			t.Error("a cancelled request was answered")
		}
	})
}

func TestAChangedToolListIsAnnouncedAndServed(t *testing.T) {
	everyMix(t, "", func(t *testing.T, a *agent, server string) {
		a.listen()
		name := "added-" + strings.ReplaceAll(a.way.String(), " ", "-")
		a.call(server+"__add_tool", `{"name":"`+name+`"}`)
		for a.note("notifications/tools/list_changed"); !slices.Contains(a.names("tools/list", "tools", "name"), server+"__"+name); {
			a.note("notifications/tools/list_changed")
		}
		contains(t, a.call(server+"__"+name, `{}`), name)
	})
}

func TestEqualURIsStayApartAndLinksResolve(t *testing.T) {
	everyMix(t, "", func(t *testing.T, a *agent, server string) {
		uri := "mcp://" + server + "/" + faulty.NoteURI
		if listed := a.names("resources/list", "resources", "uri"); len(listed) != 10 || !slices.Contains(listed, uri) {
			t.Errorf("listed %v", listed)
		}
		contains(t, string(a.result("tools/call", callOf(server+"__link", `{}`)).JSON()), `"uri":"`+uri+`"`)
		contains(t, string(a.result("resources/read", `{"uri":"`+uri+`"}`).JSON()), `"uri":"`+uri+`"`, `"text":"note"`)

		template := "mcp://" + server + "/" + faulty.ItemPrefix + "{id}"
		contains(t, strings.Join(a.names("resources/templates/list", "resourceTemplates", "uriTemplate"), " "), template)
		contains(t, string(a.result("resources/read", `{"uri":"`+strings.Replace(template, "{id}", "7", 1)+`"}`).JSON()), "item 7")
		contains(t, string(a.result("completion/complete", `{"ref":{"type":"ref/resource","uri":"`+template+`"},"argument":{"name":"id","value":"x"}}`).JSON()), `"x1"`)

		want := map[bool]int64{false: wire.CodeResourceNotFound, true: wire.CodeInvalidParams}[a.modern]
		if missing := a.request("resources/read", `{"uri":"`+faulty.NoteURI+`"}`); missing.Error == nil || missing.Error.Code != want {
			t.Errorf("a URI that five servers have gave %s", missing.JSON())
		}
	})
}

func TestResourceUpdatesReachSubscribers(t *testing.T) {
	everyMix(t, "", func(t *testing.T, a *agent, server string) {
		uri := "mcp://" + server + "/" + faulty.ItemPrefix + strings.ReplaceAll(a.way.String(), " ", "-")
		a.listen(uri)
		// A modern server's stream is reopened in the background.
		eventually(t, "an update arrives", func() bool {
			a.call(server+"__touch", `{"uri":"`+strings.TrimPrefix(uri, "mcp://"+server+"/")+`"}`)
			time.Sleep(time.Millisecond)
			return len(a.notes) > 0
		})
		if update := a.note("notifications/resources/updated"); update.Text("uri") != uri || update.Object("_meta").Has(wire.MetaSubscriptionID) != a.modern {
			t.Errorf("got %s", update.JSON())
		}
	})
}

func TestPromptsAndUtilityTools(t *testing.T) {
	everyMix(t, "", func(t *testing.T, a *agent, server string) {
		contains(t, strings.Join(a.names("prompts/list", "prompts", "name"), " "), server+"__greet")
		contains(t, string(a.result("prompts/get", `{"name":"`+server+`__greet","arguments":{"name":"you"}}`).JSON()), "hello you")
		contains(t, a.call(server+"__prompts_list", `{}`), `"name":"greet"`)
		contains(t, a.call(server+"__prompts_get", `{"name":"greet","arguments":{"name":"me"}}`), "hello me")
		contains(t, a.call(server+"__resources_list", `{}`), faulty.NoteURI)
		contains(t, a.call(server+"__resources_read", `{"uri":"`+faulty.NoteURI+`"}`), `"text":"note"`)
	})
}
