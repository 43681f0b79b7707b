package ui

import (
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/controller/apps"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

//go:embed page.html assets
var files embed.FS

var pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.ParseFS(files, "page.html")) })

// pagePolicy lacks only the source of frames. Trusted Types make the browser refuse any string as markup.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'; frame-src "

// WantsPage reports whether a request is a person's, who has come with a browser rather than an MCP client.
func WantsPage(r *http.Request) bool {
	if r.Method != http.MethodGet {
		return false
	}
	accept := r.Header.Get("Accept")
	return strings.Contains(accept, "text/html") && !strings.Contains(accept, "text/event-stream")
}

// page serves the same page to everyone. Its status says whether it will ask for the secret.
func (u *UI) page(w http.ResponseWriter, r *http.Request) {
	sandbox, _ := u.Apps.Origin(originOf(r)) // Running a tool says why there is none.
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", pagePolicy+cmp.Or(sandbox, "'none'"))
	header.Set("Permissions-Policy", apps.Permissions)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	if _, refusal := u.Gate.Authenticate(r); refusal != nil && u.sessions.of(r) == nil {
		header.Set("WWW-Authenticate", `Bearer realm="openclaw"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
	// A failed write means that the browser has gone.
	_ = pageTemplate().Execute(w, struct {
		Root, Version, Sandbox   string
		Password, GeneratedToken bool
	}{Root, u.Controller.Info().Version, sandbox, u.Gate.Mode() != spec.AuthToken, u.Gate.GeneratedTokenPath() != ""})
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, files, "assets/"+r.PathValue("file"))
}

// originOf returns that of the page behind a request. Only a browser's Origin header can tell of TLS that ends at a proxy.
func originOf(r *http.Request) string {
	scheme := "http://"
	if r.TLS != nil {
		scheme = "https://"
	}
	return strings.ToLower(cmp.Or(r.Header.Get("Origin"), scheme+r.Host))
}
