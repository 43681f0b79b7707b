package clients

import (
	"cmp"
	"errors"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// serverSections are the paths under which the clients keep their servers.
var serverSections = [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}, {"mcp.servers"}, {"mcp_servers"}}

// sourceFile is a client's config file that is being imported.
type sourceFile struct {
	path   string
	client Client
	root   *document.Node
	// projectFolder is the folder in which the client starts the servers. It is empty if that is not known.
	projectFolder string
	candidates    []*candidate
	// notes are for the user, and concern the file as a whole.
	notes []string
}

// readSource reads a client's file, and translates its entries into our form.
func readSource(file File) (*sourceFile, error) {
	client := cmp.Or(file.Client, clientOfPath(file.Path))
	read := readObject
	if client == Codex {
		read = readCodexTOML
	}
	root, err := read(file.Path)
	if err != nil {
		return nil, err
	}
	s := &sourceFile{
		path:          file.Path,
		client:        cmp.Or(client, clientOfContent(root)),
		root:          root,
		projectFolder: projectFolderOf(file.Path),
	}

	s.addClaudeProjects()
	if err := s.addServerSections(); err != nil {
		return nil, err
	}
	for _, c := range s.candidates {
		c.translate()
	}
	if err := s.applyRestrictions(); err != nil {
		return nil, err
	}
	return s, nil
}

// addClaudeProjects adds the servers that Claude Code keeps for the working folder. They replace user-level
// servers of the same name. The servers of other projects only get a note.
func (s *sourceFile) addClaudeProjects() {
	for _, project := range children(s.root.Get("projects")) {
		folder := project.Key
		servers := project.Get("mcpServers")
		if len(children(servers)) == 0 {
			continue
		}
		if !isWorkingFolder(folder) {
			note := "the project " + folder + " has servers of its own; to import them, run this in that folder"
			s.notes = append(s.notes, note)
			continue
		}
		s.addServers(servers, folder)
		for _, server := range servers.Children {
			take(s.root.Get("mcpServers"), server.Key)
		}
	}
}

func isWorkingFolder(path string) bool {
	working, err := os.Stat(".")
	if err != nil {
		return false
	}
	folder, err := os.Stat(path)
	return err == nil && os.SameFile(working, folder)
}

func (s *sourceFile) addServerSections() error {
	for _, path := range serverSections {
		servers := s.root.Get(path...)
		if !servers.Absent() && !servers.Is(document.Object) {
			return spec.Problem{
				Position: spec.Position{File: s.path},
				Key:      load.FormatPath(path),
				Message:  "expected an object, found " + servers.Kind.String(),
				Remedy:   "give each entry under its name",
			}
		}
		s.addServers(servers, s.projectFolder)
	}
	return nil
}

func (s *sourceFile) addServers(servers *document.Node, projectFolder string) {
	for _, entry := range children(servers) {
		s.candidates = append(s.candidates, &candidate{
			source:        s,
			name:          entry.Key,
			entry:         entry,
			projectFolder: projectFolder,
		})
	}
}

func readText(path string) (string, error) {
	content, err := load.ReadFile(path)
	if err != nil {
		return "", err
	}
	return document.Decode(path, content)
}

// readObject parses a JSON5 or YAML file that holds one object. It returns nil for an empty file.
func readObject(path string) (*document.Node, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	documents, err := document.Parse(path, text)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	root := documents[0]
	if len(documents) > 1 || !root.Is(document.Object) {
		return nil, spec.Problem{
			Position: root.Position,
			Message:  "expected one object",
			Remedy:   `put the entries under "mcpServers"`,
		}
	}
	return root, nil
}

// readOptionalObject is like readObject, but returns nil for a file that does not exist.
func readOptionalObject(path string) (*document.Node, error) {
	if !exists(path) {
		return nil, nil
	}
	return readObject(path)
}

// readCodexTOML parses Codex's config file into an object that holds only its servers.
func readCodexTOML(path string) (*document.Node, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		// The values may be of any kind until the entries are validated.
		Servers any `toml:"mcp_servers" json:"mcp_servers"`
	}
	if err := toml.Unmarshal([]byte(text), &file); err != nil {
		return nil, tomlProblem(path, err)
	}
	data, err := json.Marshal(file, json.Deterministic(true))
	if err != nil {
		return nil, tomlProblem(path, err)
	}
	return document.ParseJSON5(path, string(data))
}

func tomlProblem(path string, err error) spec.Problem {
	problem := spec.Problem{
		Position: spec.Position{File: path},
		Message:  err.Error(),
		Remedy:   "correct it; Codex cannot read it either",
	}
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		problem.Line, problem.Column = decodeErr.Position()
	}
	return problem
}
