package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// portable returns an entry as written, except for what would read otherwise in another file: relative paths, and numbers that stand for text.
func portable(cfg *spec.Config, server *spec.Server) (*document.Node, error) {
	entry, err := document.ParseJSON5("", string(server.Raw))
	if err != nil {
		return nil, err
	}
	// Only inline JSON has a relative name, which gives the working folder.
	folder, err := filepath.Abs(filepath.Dir(server.Origin.File))
	if err != nil {
		return nil, err
	}
	anchorPaths(entry, folder, cfg.Env)
	quoteScalars(entry)
	return entry, nil
}

// anchorPaths makes absolute each path of an entry that we would take to start at its file's folder.
func anchorPaths(entry *document.Node, folder string, env map[string]string) {
	anchor := func(n *document.Node) {
		expanded := rewrite(textOf(n), func(run string) string { return run }, func(ref spec.Reference) string {
			// An unset variable is taken to hold an absolute path.
			return cmp.Or(os.Getenv(ref.Name), env[ref.Name], ref.Default, "/")
		})
		if n.Is(document.String) && expanded != "" && !filepath.IsAbs(expanded) && !strings.HasPrefix(expanded+"/", "~/") {
			n.Text = filepath.Join(escape(folder), n.Text)
		}
	}
	for _, key := range []string{"cwd", "workingDirectory", "clientCert", "clientKey", "client_cert", "client_key"} {
		anchor(entry.Get(key))
	}
	for _, hook := range children(entry.Get("hooks")) {
		if strings.Contains(textOf(hook.Get("command")), "/") {
			anchor(hook.Get("command"))
		}
	}
	eachSecretRef(entry, func(source spec.SecretSource, id *document.Node) {
		if source == spec.FromFile || source == spec.FromExec && strings.Contains(id.Text, "/") {
			anchor(id)
		}
	})
}

// eachSecretRef visits the {source, id} objects below n.
func eachSecretRef(n *document.Node, visit func(source spec.SecretSource, id *document.Node)) {
	for _, child := range children(n) {
		if id := child.Get("id"); id != nil && child.Key != "env" && child.Key != "headers" {
			visit(spec.SecretSource(textOf(child.Get("source"))), id)
		}
		eachSecretRef(child, visit)
	}
}

// quoteScalars makes strings of the arguments, variables and headers at and below n.
func quoteScalars(n *document.Node) {
	holdsText := n.Key == "args" || n.Key == "env" || n.Key == "headers" || n.Key == "http_headers"
	for _, child := range n.Children {
		if holdsText && (child.Kind == document.Number || child.Kind == document.Bool) {
			child.Kind = document.String
		}
		quoteScalars(child)
	}
}
