package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// portableEntry returns a server's entry as written, but in a form that means the same in any other file.
// Relative paths become absolute, and the numbers and booleans that stand for text become strings.
func portableEntry(cfg *spec.Config, server *spec.Server) (*document.Node, error) {
	entry, err := document.ParseJSON5("", string(server.Raw))
	if err != nil {
		return nil, err
	}
	// Only inline JSON has a relative file name, so its paths start at the working folder.
	folder, err := filepath.Abs(filepath.Dir(server.Origin.File))
	if err != nil {
		return nil, err
	}
	makePathsAbsolute(entry, folder, cfg.Env)
	quoteScalars(entry)
	return entry, nil
}

// makePathsAbsolute joins folder to each path of an entry that we would resolve against the folder of its file.
// env holds variables that the paths may use, besides those of the process.
func makePathsAbsolute(entry *document.Node, folder string, env map[string]string) {
	makeAbsolute := func(path *document.Node) {
		if path.Is(document.String) && expandsToRelativePath(path.Text, env) {
			path.Text = filepath.Join(escapeReferences(folder), path.Text)
		}
	}
	for _, key := range []string{"cwd", "workingDirectory", "clientCert", "clientKey", "client_cert", "client_key"} {
		makeAbsolute(entry.Get(key))
	}
	makeAbsolute(entry.Get("caFile"))
	for _, project := range children(entry.Get("projects")) {
		makeAbsolute(project)
	}
	// The name of a program is a path only if it has a slash. Otherwise it is looked up in PATH.
	for _, hook := range children(entry.Get("hooks")) {
		if command := hook.Get("command"); strings.Contains(textOf(command), "/") {
			makeAbsolute(command)
		}
	}
	walkSecretRefs(entry, func(source spec.SecretSource, id *document.Node) {
		isProgramPath := source == spec.FromExec && strings.Contains(id.Text, "/")
		if source == spec.FromFile || isProgramPath {
			makeAbsolute(id)
		}
	})
}

func expandsToRelativePath(written string, env map[string]string) bool {
	path := expandReferences(written, func(ref spec.Reference) string {
		// An unset variable is taken to hold an absolute path.
		return cmp.Or(os.Getenv(ref.Name), env[ref.Name], ref.Default, "/")
	})
	startsAtHome := path == "~" || strings.HasPrefix(path, "~/")
	return path != "" && !filepath.IsAbs(path) && !startsAtHome
}

// walkSecretRefs visits the secret references below n, which are objects of the form {source, id}.
// It skips those that name a provider.
func walkSecretRefs(n *document.Node, visit func(source spec.SecretSource, id *document.Node)) {
	for _, child := range children(n) {
		// Directly within env and headers, id is just the name of a variable or a header.
		holdsNames := child.Key == "env" || child.Key == "headers"
		// A provider gives the id a meaning of its own, which is not a path.
		hasProvider := child.Get("provider") != nil && textOf(child.Get("provider")) != "default"
		if id := child.Get("id"); id != nil && !holdsNames && !hasProvider {
			visit(spec.SecretSource(textOf(child.Get("source"))), id)
		}
		walkSecretRefs(child, visit)
	}
}

// quoteScalars turns the numbers and booleans among arguments, variables and headers into strings, at and below n.
func quoteScalars(n *document.Node) {
	holdsText := slices.Contains([]string{"args", "env", "headers", "http_headers"}, n.Key)
	for _, child := range n.Children {
		if holdsText && (child.Kind == document.Number || child.Kind == document.Bool) {
			child.Kind = document.String
		}
		quoteScalars(child)
	}
}
