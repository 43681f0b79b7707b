package ui

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// placeholderPrefix begins what the browser gets in place of a secret. A label and two underscores follow.
const placeholderPrefix = "__REDACTED_"

// section is the mcp section as the editor has it: the main file's, with the editable entries of the other sources among its servers.
type section struct {
	// plain holds the secrets, and shown their placeholders.
	plain, shown *document.Node
	// secrets is keyed by the whole text of each value that holds a placeholder.
	secrets map[string]secret
}

type secret struct {
	value *document.Node
	// masked is what redaction makes of the value where it stands.
	masked string
	// field is the key of the entry under which it stands.
	field string
}

// fitsIn reports whether the secret may stand under a key of an entry. The status and errors quote other keys, such as cwd, as they are.
func (s secret) fitsIn(field string) bool {
	return field == s.field || slices.Contains([]string{"args", "env", "headers", "oauth", "url"}, field)
}

// fieldOf returns the key of the entry under which a node of a section stands, or nothing outside the entries.
func fieldOf(n *document.Node) string {
	if path := n.Path(); len(path) > 2 && path[0] == "servers" {
		return path[2]
	}
	return ""
}

// readSection returns the section of a config that was just loaded. Its error is an *edit.InvalidError.
func readSection(cfg *spec.Config) (*section, error) {
	root, problems := load.Merged(cfg.Path, nil)
	if problems != nil {
		return nil, &edit.InvalidError{Problems: problems}
	}
	plain := root.Get("mcp")
	if plain.Absent() {
		plain = &document.Node{Kind: document.Object}
	}
	if servers := plain.Get("servers"); plain.Is(document.Object) && (servers.Absent() || servers.Is(document.Object)) {
		plain = withMember(plain, editableServers(cfg, servers))
	}
	s := &section{plain: plain, shown: masked(plain), secrets: map[string]secret{}}
	s.label(plain, s.shown)
	return s, nil
}

func editableServers(cfg *spec.Config, own *document.Node) *document.Node {
	all, present := &document.Node{Kind: document.Object, Key: "servers"}, map[string]bool{}
	if own != nil {
		all.Children = slices.Clone(own.Children)
	}
	for _, entry := range all.Children {
		present[entry.Key] = true
	}
	for _, name := range cfg.Names() {
		if server := cfg.Servers[name]; !present[name] && server.Origin.Fixed == "" {
			if entry, _ := document.ParseJSON5("", string(server.Raw)); entry != nil {
				all.Children = append(all.Children, entry.WithKey(name))
			}
		}
	}
	return all
}

func withMember(object, member *document.Node) *document.Node {
	children := slices.Clone(object.Children)
	if i := object.Index(member.Key); i >= 0 {
		children[i] = member
	} else {
		children = append(children, member)
	}
	return object.WithChildren(children)
}

// masked returns a tree of the same shape as n, with placeholderPrefix for each secret.
func masked(n *document.Node) *document.Node {
	out, _ := document.ParseJSON5("", string(redact.JSON(n.JSON(), placeholderPrefix))) // redact.JSON returns JSON.
	return out
}

// label completes the placeholders of shown, so that each value that has any is unlike every other. A label comes
// from the value's place alone, so text that was copied before the config changed cannot pick up another entry's secret.
func (s *section) label(plain, shown *document.Node) {
	if plain.Text != shown.Text {
		hidden := secret{value: plain, masked: shown.Text, field: fieldOf(shown)}
		shown.Text = strings.ReplaceAll(shown.Text, placeholderPrefix, fmt.Sprintf("%s%.6x__", placeholderPrefix, sha256.Sum256(fmt.Appendf(nil, "%q", shown.Path()))))
		s.secrets[shown.Text] = hidden
	}
	for i, child := range shown.Children {
		s.label(plain.Children[i], child)
	}
}

// restore puts the secrets back into an edited section, in place. A value with a placeholder may be moved or
// copied, but neither changed nor put where it would next be shown. Its error is an *edit.InvalidError.
func (s *section) restore(edited *document.Node) error {
	var problems []spec.Problem
	restored := map[*document.Node]secret{}
	walk(edited, edited, func(n, _ *document.Node) {
		if hidden, ok := s.secrets[n.Text]; ok {
			n.Kind, n.Text, restored[n] = hidden.value.Kind, hidden.value.Text, hidden
		} else if strings.Contains(n.Text, placeholderPrefix) {
			problems = append(problems, problemAt(n, "this value was changed, or the hidden secret in it is no longer where it was copied from", "undo the change, or write the whole value, secret included"))
		}
	})
	walk(edited, masked(edited), func(n, next *document.Node) {
		if hidden, ok := restored[n]; ok && (next.Text != hidden.masked || !hidden.fitsIn(fieldOf(n))) {
			problems = append(problems, problemAt(n, "the hidden secret would be shown in this place", "move it back, or write the value out"))
		}
	})
	if problems != nil {
		return &edit.InvalidError{Problems: problems}
	}
	return nil
}

// walk visits the nodes of two trees of one shape in pairs.
func walk(a, b *document.Node, visit func(a, b *document.Node)) {
	visit(a, b)
	for i := range min(len(a.Children), len(b.Children)) {
		walk(a.Children[i], b.Children[i], visit)
	}
}

func problemAt(n *document.Node, message, remedy string) spec.Problem {
	return spec.Problem{Key: load.FormatPath(append([]string{"mcp"}, n.Path()...)), Message: message, Remedy: remedy}
}

// changes returns what turns the section into edited: a change for each entry that differs, since each
// may stand in a file of its own, and one for each other key.
func (s *section) changes(edited *document.Node) []edit.Change {
	if edited.Get("servers").Absent() {
		edited = withMember(edited, &document.Node{Kind: document.Object, Key: "servers"})
	}
	return differences([]string{"mcp"}, s.plain, edited)
}

func differences(path []string, old, edited *document.Node) (changes []edit.Change) {
	if document.Equal(old, edited) {
		return nil
	}
	if !old.Is(document.Object) || !edited.Is(document.Object) || len(path) > 1 && !slices.Equal(path, []string{"mcp", "servers"}) {
		return []edit.Change{{Path: path, Value: edited.JSON()}}
	}
	for _, member := range edited.Children {
		changes = append(changes, differences(append(slices.Clip(path), member.Key), old.Get(member.Key), member)...)
	}
	for _, member := range old.Children {
		if edited.Get(member.Key) == nil {
			changes = append(changes, edit.Change{Path: append(slices.Clip(path), member.Key)})
		}
	}
	return changes
}

// locate returns the place in an edited section of the value that a problem is about, or of what is nearest to it.
// It is zero for a problem outside the section.
func locate(edited *document.Node, problem spec.Problem) spec.Position {
	path, err := load.ParsePath(problem.Key)
	if err != nil || len(path) == 0 || path[0] != "mcp" {
		return spec.Position{}
	}
	for path = path[1:]; edited.Get(path...) == nil; {
		path = path[:len(path)-1]
	}
	return edited.Get(path...).Position
}
