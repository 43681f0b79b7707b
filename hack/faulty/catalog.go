package faulty

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// The resources and the prompt that Options.Resources and Options.Prompts turn on.
const (
	// NoteURI is a text resource that reads "note TAG".
	NoteURI = "faulty://note"
	// BlobURI is a binary resource.
	BlobURI = "faulty://blob"
	// ItemPrefix begins the URIs of the template faulty://item/{id}, which read "item ID TAG".
	ItemPrefix = "faulty://item/"
	// PromptName is a prompt that takes "name" and says "hello NAME TAG".
	PromptName = "greet"
)

// definition is an entry of the tool list.
type definition struct{ name, json string }

func define(name, description, properties string) definition {
	return definition{name, fmt.Sprintf(`{"name":%s,"description":%s,"inputSchema":{"type":"object","properties":{%s}}}`,
		quote(name), quote(description), properties)}
}

// defineRaw lists any JSON. Only a definition with a name can be called.
func defineRaw(text string) definition {
	var named struct {
		Name string `json:"name"`
	}
	_ = json.Unmarshal([]byte(text), &named, lenient)
	return definition{named.Name, text}
}

func (s *Server) fillCatalog() {
	for _, t := range builtinTools() {
		if len(s.options.Only) == 0 || slices.Contains(s.options.Only, t.name) {
			s.builtin[t.name] = t
			s.listed = append(s.listed, define(t.name, t.description, t.properties()))
		}
	}
	if s.options.Tasks {
		s.builtin[taskTool] = tool{run: startTask}
		s.listed = append(s.listed, defineRaw(taskToolDefinition))
	}
	if s.options.Apps {
		s.addAppTools()
	}
	properties := tool{takes: "text:string rows:integer ms:integer"}.properties()
	for i := range s.options.Fillers {
		name := "filler_" + strconv.Itoa(i)
		s.listed = append(s.listed, define(name, strings.Repeat("Lengthens a list as "+name+". ", 8), properties))
	}
	for _, text := range s.options.ExtraTools {
		s.listed = append(s.listed, defineRaw(text))
	}
}

// AddTool lists a JSON tool definition, in place of any of the same name, and tells the listeners.
func (s *Server) AddTool(definitionJSON string) {
	added := defineRaw(definitionJSON)
	s.changeCatalog(added.name, added)
}

// RemoveTool takes a tool off the list and tells the listeners.
func (s *Server) RemoveTool(name string) { s.changeCatalog(name) }

func (s *Server) changeCatalog(without string, with ...definition) {
	s.locked(func() {
		s.listed = append(slices.DeleteFunc(s.listed, func(d definition) bool { return d.name == without }), with...)
		s.wholeList = ""
	})
	s.announceTools()
}

func (s *Server) lists(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.listed, func(d definition) bool { return d.name == name })
}

// page answers tools/list. A cursor is the index of a page.
func (s *Server) page(cursor string) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.Lists++
	index, err := strconv.Atoi(cmp.Or(cursor, "0"))
	switch {
	case err != nil || index < 0:
		return failure(codeInvalidParams, "bad cursor")
	case index+1 == s.options.HangPage:
		return reply{}
	case index == 0 && s.wholeList != "":
		return reply{result: s.wholeList}
	}
	size := cmp.Or(s.options.PageSize, len(s.listed))
	from, to := min(index*size, len(s.listed)), min((index+1)*size, len(s.listed))
	items := make([]string, 0, to-from)
	for _, d := range s.listed[from:to] {
		items = append(items, d.json)
	}
	tools := `{"tools":[` + strings.Join(items, ",") + "]"
	switch {
	case to < len(s.listed) || s.options.EndlessCursors:
		return result(`%s,"nextCursor":"%d"}`, tools, index+1)
	case s.options.RepeatCursor:
		return result(`%s,"nextCursor":"%d"}`, tools, index)
	case index == 0:
		s.wholeList = tools + "}"
	}
	return reply{result: tools + "}"}
}

// feature answers the methods of resources, prompts and completion, where they are on.
func (x *exchange) feature() (r reply, known bool) {
	options := &x.server.options
	switch area, _, _ := strings.Cut(x.Method, "/"); {
	case area == "resources" && options.Resources:
		r = x.resources()
	case area == "prompts" && options.Prompts:
		r = x.prompts()
	case x.Method == "completion/complete" && (options.Resources || options.Prompts):
		typed := x.params.Argument.Value
		r = result(`{"completion":{"values":%s}}`, encode([]string{typed + "1", typed + "2"}))
	}
	return r, r != reply{}
}

func (x *exchange) resources() reply {
	switch {
	case x.Method == "resources/list":
		return result(`{"resources":[{"uri":%q,"name":"note","mimeType":"text/plain"},{"uri":%q,"name":"blob"}]}`, NoteURI, BlobURI)
	case x.Method == "resources/templates/list":
		return result(`{"resourceTemplates":[{"uriTemplate":"%s{id}","name":"item"}]}`, ItemPrefix)
	case x.Method == "resources/read":
		return x.read(x.params.URI)
	case x.Method == "resources/subscribe" && !x.isModern():
		x.session.subscribed.Store(x.params.URI, true)
		return result("{}")
	case x.Method == "resources/unsubscribe" && !x.isModern():
		x.session.subscribed.Delete(x.params.URI)
		return result("{}")
	}
	return reply{}
}

func (x *exchange) read(uri string) reply {
	text := "note"
	switch id, isItem := strings.CutPrefix(uri, ItemPrefix); {
	case uri == BlobURI:
		return result(`{"contents":[{"uri":%q,"blob":"AAEC/w=="}]}`, uri)
	case uri == AppURI && x.server.options.Apps:
		return x.readApp()
	case isItem:
		text = "item " + id
	case uri != NoteURI && x.isModern():
		return failure(codeInvalidParams, "no resource "+uri)
	case uri != NoteURI:
		return failure(codeResourceNotFound, "no resource "+uri)
	}
	return result(`{"contents":[{"uri":%s,"mimeType":"text/plain","text":%s}]}`, quote(uri), x.tagged(text))
}

func (x *exchange) prompts() reply {
	switch x.Method {
	case "prompts/list":
		return result(`{"prompts":[{"name":%q,"arguments":[{"name":"name"}]}]}`, PromptName)
	case "prompts/get":
		if x.params.Name != PromptName {
			return failure(codeInvalidParams, "no prompt "+x.params.Name)
		}
		return result(`{"messages":[{"role":"user","content":{"type":"text","text":%s}}]}`, x.tagged("hello "+x.arguments().Name))
	}
	return reply{}
}

func (x *exchange) tagged(text string) string {
	return quote(strings.TrimSpace(text + " " + x.server.options.Tag))
}
