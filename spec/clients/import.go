package clients

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// Import copies the servers of clients' files into the config. It never writes those files.
type Import struct {
	Sources load.Sources
	Files   []File
	// DryRun writes nothing, and Overwrite replaces the entries whose names are taken.
	DryRun, Overwrite bool
	// ControllerURL is that of the running controller, whose port may not be the config's.
	ControllerURL string
	// Withheld, if set, reports whether a variable of env is kept from servers.
	Withheld func(name string) bool
}

// Action is what an import does with an entry.
type Action string

// The actions.
const (
	Added     Action = "added"
	Replaced  Action = "replaced"
	Unchanged Action = "unchanged"
	// Conflict leaves a different entry of the same name in place.
	Conflict Action = "conflict"
	// Skipped is for an entry that points at us.
	Skipped Action = "skipped"
	Invalid Action = "invalid"
)

// Report is the outcome of an import. It holds no secret.
type Report struct {
	DryRun bool `json:"dryRun"`
	// Config is the file that takes the entries, and EnvFile the one that takes their secrets.
	Config  string    `json:"config"`
	EnvFile string    `json:"envFile"`
	Servers []Outcome `json:"servers"`
	Notes   []string  `json:"notes,omitempty"`
}

// Outcome is what became of one entry.
type Outcome struct {
	Name   string `json:"name"`
	Action Action `json:"action"`
	// Entry is what was written, and Variables are the names that its secrets were given.
	Entry     jsontext.Value `json:"entry,omitzero"`
	Variables []string       `json:"variables,omitempty"`
	Notes     []string       `json:"notes,omitempty"`
}

// Count returns how many entries had one of the actions.
func (r Report) Count(actions ...Action) (count int) {
	for _, server := range r.Servers {
		if slices.Contains(actions, server.Action) {
			count++
		}
	}
	return count
}

// Run imports every entry that it can. An error means that the config and .env are as they were.
func (i Import) Run() (Report, error) {
	var entries []*candidate
	var notes, paths []string
	for _, file := range i.Files {
		s, err := read(file)
		if err != nil {
			return Report{}, err
		}
		entries, notes, paths = append(entries, s.entries...), append(notes, s.notes...), append(paths, file.Path)
	}
	if len(entries) == 0 {
		return Report{}, errors.New(strings.Join(append([]string{"no servers are under mcpServers, servers or mcp_servers in " + strings.Join(paths, " or ")}, notes...), "; "))
	}
	var p *plan
	report := Report{DryRun: i.DryRun, Config: i.Sources.Config, EnvFile: filepath.Join(i.Sources.StateDir, ".env"), Notes: notes}
	decide := func(cfg *spec.Config) ([]edit.Change, error) {
		p = i.plan(cfg, entries)
		return p.changes, nil
	}
	after, err := edit.Preview(i.Sources, decide)
	switch {
	case after == nil || len(p.changes) == 0:
	case i.DryRun:
		name, _, _ := load.SplitServerPath(p.changes[0].Path)
		report.Config = after.Servers[name].Origin.File
		if err != nil {
			// The file is read-only, but the entries are of use to whoever edits its source.
			report.Notes, err = append(report.Notes, err.Error()), nil
		}
	case err == nil:
		// The secrets go first, so that no entry ever lacks its variables.
		report.Config, err = edit.ApplyWith(i.Sources, decide, func() (func() error, error) { return appendVariables(report.EnvFile, p.secrets) })
	}
	if err != nil {
		return Report{}, err
	}
	report.Servers = p.outcomes
	return report, nil
}

// plan is an import as decided against one reading of the config.
type plan struct {
	Import
	// cfg is that reading, with the secrets so far among its variables.
	cfg      spec.Config
	taken    map[string]*document.Node
	changes  []edit.Change
	secrets  map[string]string
	outcomes []Outcome
}

func (i Import) plan(cfg *spec.Config, entries []*candidate) *plan {
	p := &plan{Import: i, cfg: *cfg, taken: map[string]*document.Node{}, secrets: map[string]string{}}
	p.cfg.Env = maps.Clone(cfg.Env)
	for _, c := range entries {
		p.outcomes = append(p.outcomes, p.decide(c))
	}
	return p
}

func (p *plan) decide(c *candidate) Outcome {
	leave := func(action Action, notes ...string) Outcome {
		return Outcome{Name: c.name, Action: action, Notes: notes}
	}
	server := load.Entry(&p.cfg, c.name, c.entry.JSON())
	if p.isOurs(server.Launch) {
		return leave(Skipped, "it points at openclaw itself")
	}
	if faults := faultsOf(server); len(faults) > 0 {
		return leave(Invalid, strings.Split(strings.ReplaceAll(spec.Describe(faults), load.FormatPath([]string{"mcp", "servers", c.name})+".", ""), "\n")...)
	}
	c.tidy()
	entry, secrets, err := c.moveSecrets(p.cfg.Env)
	if err = cmp.Or(c.fault, err); err != nil {
		return leave(Invalid, err.Error())
	}
	action := Added
	switch earlier, old := p.taken[c.name], p.cfg.Servers[c.name]; {
	case document.Equal(earlier, entry), earlier == nil && old != nil && p.matches(old, c.entry, entry, secrets):
		p.taken[c.name] = entry
		return leave(Unchanged)
	case earlier != nil:
		return leave(Conflict, "an earlier entry of this import has the name; rename the one in "+c.Path)
	case old != nil && old.Origin.Fixed != "":
		return leave(Conflict, "a different entry has the name, and cannot be replaced: "+old.Origin.Fixed)
	case old != nil && !p.Overwrite:
		return leave(Conflict, fmt.Sprintf("a different entry at %s has the name, and stays; --overwrite replaces it", old.Origin))
	case old != nil:
		action = Replaced
	}
	maps.Copy(p.secrets, secrets)
	maps.Copy(p.cfg.Env, secrets)
	p.taken[c.name] = entry
	p.changes = append(p.changes, edit.Change{Path: []string{"mcp", "servers", c.name}, Value: entry.JSON()})
	return Outcome{c.name, action, redact.JSON(entry.JSON(), redact.Mask), slices.Sorted(maps.Keys(secrets)), slices.Concat(c.notes, p.advice(server, entry))}
}

// faultsOf returns what is wrong with an entry wherever it runs. A variable may be set where it does.
func faultsOf(server *spec.Server) []spec.Problem {
	return slices.DeleteFunc(slices.Clone(server.Problems), func(p spec.Problem) bool { return p.Kind == spec.UnsetVariable })
}

// matches reports whether an existing entry is the imported one, with its secrets in place or moved.
func (p *plan) matches(old *spec.Server, literal, moved *document.Node, secrets map[string]string) bool {
	written, err := document.ParseJSON5("", string(old.Raw))
	if err != nil || !written.Is(document.Object) {
		return false
	}
	written = load.Respell(written)
	for name := range secrets {
		if cmp.Or(p.cfg.Env[name], os.Getenv(name)) == "" {
			return document.Equal(written, literal)
		}
	}
	return document.Equal(written, literal) || document.Equal(written, moved)
}

// advice says what the user must still do for a server to run as it did.
func (p *plan) advice(server *spec.Server, entry *document.Node) (notes []string) {
	for _, problem := range slices.Concat(server.Problems, server.Warnings) {
		if note := problem.Message + "; " + problem.Remedy; problem.Kind == spec.UnsetVariable && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(server.Launch.Env)) {
		if p.Withheld != nil && p.Withheld(name) {
			notes = append(notes, "env."+name+" is not passed to servers, since it changes which code they run; set it in a wrapper script")
		}
	}
	if holdsSecret(entry.JSON()) {
		notes = append(notes, "a secret stays in the entry, as the default of a variable; move it to the state folder's .env")
	}
	if server.Launch.OAuth != nil {
		notes = append(notes, "logins are not imported; run: "+spec.Command("login", server.Name))
	} else if server.Launch.URL != "" && len(server.Launch.Headers) == 0 {
		notes = append(notes, "if it asks for a login, run: "+spec.Command("configure --auth oauth", server.Name))
	}
	return notes
}

func holdsSecret(entry jsontext.Value) bool {
	return !slices.Equal(redact.JSON(entry, "a"), redact.JSON(entry, "b"))
}

// isOurs reports whether an entry starts this program, or reaches the controller's port, directly or through a relay.
func (p *plan) isOurs(launch spec.Launch) bool {
	words := append([]string{launch.URL, launch.Command}, launch.Args...)
	if slices.ContainsFunc(words, p.isOurURL) {
		return true
	}
	self, _ := os.Executable() // Without it, the name alone tells.
	words = strings.Fields(strings.Join(words, " "))
	program := slices.IndexFunc(words, func(word string) bool {
		name, _, _ := strings.Cut(filepath.Base(word), "@")
		return name == "openclaw" || name == filepath.Base(self)
	})
	if program < 0 {
		return false
	}
	words = words[program:]
	return slices.Contains(words, "mcp") && (slices.Contains(words, "proxy") || slices.Contains(words, "serve"))
}

func (p *plan) isOurURL(text string) bool {
	address, err := url.Parse(text)
	if err != nil || address.Port() != strconv.Itoa(p.cfg.Gateway.Port) && !strings.HasSuffix(p.ControllerURL, ":"+address.Port()) {
		return false
	}
	ip := net.ParseIP(address.Hostname())
	return (address.Hostname() == "localhost" || ip.IsLoopback() || ip.IsUnspecified()) && strings.HasPrefix(address.Path+"/", "/mcp/")
}
