package ui

import (
	"cmp"
	"embed"
	"html"
	"net/http"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/controller/apps"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

//go:embed assets
var files embed.FS

// pageHTML has no loop, and no text from a server: the script adds that as text nodes. It is filled in without
// html/template, whose use of reflection keeps every method of every type in the binary, 4 MiB in each process.
//
//go:embed page.html
var pageHTML string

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
	secret, hint := "token", "This is <code>gateway.auth.token</code> or <code>OPENCLAW_GATEWAY_TOKEN</code>."
	if u.Gate.Mode() != spec.AuthToken {
		secret, hint = "password", "This is <code>gateway.auth.password</code> or <code>OPENCLAW_GATEWAY_PASSWORD</code>."
	} else if u.Gate.GeneratedTokenPath() != "" {
		hint = "The controller made a token for itself, and <code>openclaw gateway run</code> printed the file that holds it."
	}
	// A failed write means that the browser has gone.
	_, _ = strings.NewReplacer(
		"{{root}}", Root, "{{secret}}", secret, "{{hint}}", hint,
		"{{version}}", html.EscapeString(u.Controller.Info().Version), "{{sandbox}}", html.EscapeString(sandbox),
	).WriteString(w, pageHTML)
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
