package clients

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// source is a client's file, with what the client's other files say of its servers.
type source struct {
	File
	root *document.Node
	// project is the folder in which the client starts the servers, if that is known.
	project string
	entries []*candidate
	notes   []string
}

// candidate is an entry on its way from a client's form to ours.
type candidate struct {
	*source
	name  string
	entry *document.Node
	// folder is the source's project, or that of a Claude Code entry of local scope.
	folder string
	// private holds the keys of env that came from an env file, and so stay out of the config whatever they look like.
	private map[string]bool
	notes   []string
	// fault says why the entry cannot be imported.
	fault error
}

func (c *candidate) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.notes, text) {
		c.notes = append(c.notes, text)
	}
}

func (c *candidate) disable(reason string) {
	put(c.entry, &document.Node{Kind: document.Bool, Text: "false"}, "enabled")
	c.note("disabled, because %s", reason)
}

func readText(path string) (string, error) {
	content, err := load.ReadFile(path)
	if err != nil {
		return "", err
	}
	return document.Decode(path, content)
}

// readObject parses a file that holds one object. An empty file gives nil.
func readObject(path string, isTOML bool) (*document.Node, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	if isTOML {
		return parseTOML(path, text)
	}
	documents, err := document.Parse(path, text)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	if len(documents) > 1 || !documents[0].Is(document.Object) {
		return nil, spec.Problem{Position: documents[0].Position, Message: "expected one object", Remedy: `put the entries under "mcpServers"`}
	}
	return documents[0], nil
}

func parseTOML(path, text string) (*document.Node, error) {
	var file struct {
		// The values are of any kind until the entry is validated.
		Servers any `toml:"mcp_servers" json:"mcp_servers"`
	}
	err := toml.Unmarshal([]byte(text), &file)
	var data []byte
	if err == nil {
		data, err = json.Marshal(file, json.Deterministic(true))
	}
	if err != nil {
		problem := spec.Problem{Position: spec.Position{File: path}, Message: err.Error(), Remedy: "correct it; Codex cannot read it either"}
		if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
			problem.Line, problem.Column = fault.Position()
		}
		return nil, problem
	}
	return document.ParseJSON5(path, string(data))
}

// read returns the entries of a file, in our form.
func read(file File) (*source, error) {
	s := &source{File: file, project: projectOf(file.Path)}
	s.Client = cmp.Or(s.Client, clientOfPath(s.Path))
	var err error
	if s.root, err = readObject(s.Path, s.Client == Codex); err != nil {
		return nil, err
	}
	s.Client = cmp.Or(s.Client, clientOfContent(s.root))
	s.addProjects()
	for _, path := range [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}, {"mcp.servers"}, {"mcp_servers"}} {
		servers := s.root.Get(path...)
		if !servers.Absent() && !servers.Is(document.Object) {
			return nil, spec.Problem{Position: spec.Position{File: s.Path}, Key: load.FormatPath(path), Message: "expected an object, found " + servers.Kind.String(), Remedy: "give each entry under its name"}
		}
		s.add(servers, s.project)
	}
	for _, c := range s.entries {
		c.translate()
	}
	return s, s.restrict()
}

func (s *source) add(servers *document.Node, folder string) {
	for _, entry := range children(servers) {
		s.entries = append(s.entries, &candidate{source: s, name: entry.Key, entry: entry, folder: folder, private: map[string]bool{}})
	}
}

// addProjects adds the servers that Claude Code keeps for the working folder, which win over the user's, and points out those of other folders.
func (s *source) addProjects() {
	here, _ := os.Stat(".") // SameFile refuses nil.
	for _, project := range children(s.root.Get("projects")) {
		servers := project.Get("mcpServers")
		if folder, err := os.Stat(project.Key); err == nil && os.SameFile(here, folder) {
			s.add(servers, project.Key)
			for _, server := range children(servers) {
				take(s.root.Get("mcpServers"), server.Key)
			}
		} else if len(children(servers)) > 0 {
			s.notes = append(s.notes, fmt.Sprintf("the project %s has servers of its own; to import them, run this in that folder", project.Key))
		}
	}
}

// readEnvFile adds the variables of the entry's envFile to its env.
func (c *candidate) readEnvFile() {
	file := take(c.entry, "envFile")
	if textOf(file) == "" {
		return
	}
	path := c.absolute(rewrite(file.Text, func(run string) string { return run }, func(ref spec.Reference) string { return cmp.Or(os.Getenv(ref.Name), spell(ref)) }))
	text, err := readText(path)
	if err != nil {
		c.fault = fmt.Errorf("its envFile cannot be read: %w", err)
		return
	}
	variables := map[string]string{}
	for _, line := range load.ParseDotenv(text, variables) {
		c.note("%s:%d is ignored, since it is not NAME=value", path, line)
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if c.entry.Get("env", name) == nil {
			put(c.entry, stringNode(escape(variables[name])), "env", name)
			c.private[name] = true
		}
	}
	c.note("the variables of %s are copied; later changes to that file have no effect here", path)
}

// absolute anchors a path in the project, or else beside the file.
func (c *candidate) absolute(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(cmp.Or(c.folder, filepath.Dir(c.Path)), path)
}
