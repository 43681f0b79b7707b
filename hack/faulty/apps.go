package faulty

// AppURI is the MCP App that Options.Apps turns on. It reads "app TAG". As MCP Apps allows, no list holds it.
const AppURI = "ui://faulty/app.html"

const appsExtension = `"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}`

// addAppTools lists a tool that links to the app, one that only the app may call, and one that only a model may.
// Each answers as whoami.
func (s *Server) addAppTools() {
	for _, t := range []struct{ name, meta string }{
		{"show", `{"ui":{"resourceUri":"` + AppURI + `"},"ui/resourceUri":"` + AppURI + `"}`},
		{"refresh", `{"ui":{"visibility":["app"]}}`},
		{"think", `{"ui":{"visibility":["model"]}}`},
	} {
		s.builtin[t.name] = tool{run: whoami}
		definition := `{"name":"` + t.name + `","inputSchema":{"type":"object"},"_meta":` + t.meta + `}`
		s.listed = append(s.listed, defineRaw(definition))
	}
}

func (x *exchange) readApp() reply {
	const format = `{"contents":[{"uri":%q,"mimeType":"text/html;profile=mcp-app","text":%s}]}`
	return result(format, AppURI, x.tagged("app"))
}
