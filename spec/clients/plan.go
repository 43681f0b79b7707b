package clients

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// importPlan is what an import will do, as decided against one reading of the config.
type importPlan struct {
	options Import
	// cfg is a copy of that reading, whose Env also holds the secrets that have been planned so far.
	cfg spec.Config
	// accepted holds the entries, by name, that this import has added or found unchanged so far.
	accepted map[string]*document.Node

	changes []edit.Change
	// secrets holds the variables to add to the .env file.
	secrets  map[string]string
	outcomes []Outcome
}

func newImportPlan(options Import, cfg *spec.Config, candidates []*candidate) *importPlan {
	p := &importPlan{
		options:  options,
		cfg:      *cfg,
		accepted: map[string]*document.Node{},
		secrets:  map[string]string{},
	}
	p.cfg.Env = maps.Clone(cfg.Env)
	for _, c := range candidates {
		p.outcomes = append(p.outcomes, p.decide(c))
	}
	return p
}

// decide works out what becomes of a candidate, and adds it to the plan if it is to be written.
func (p *importPlan) decide(c *candidate) Outcome {
	notWritten := func(action Action, notes ...string) Outcome {
		return Outcome{Name: c.name, Action: action, Notes: notes}
	}
	server := load.Entry(&p.cfg, c.name, c.entry.JSON())
	if p.pointsAtUs(server.Launch) {
		return notWritten(Skipped, "it points at openclaw itself")
	}
	if problems := blockingProblems(server); len(problems) > 0 {
		return notWritten(Invalid, describeEntryProblems(c.name, problems)...)
	}
	if c.err != nil {
		return notWritten(Invalid, c.err.Error())
	}

	c.normalize()
	entry, secrets, err := c.extractSecrets(p.cfg.Env)
	if err != nil {
		return notWritten(Invalid, err.Error())
	}
	if p.alreadyHas(c, entry, secrets) {
		p.accepted[c.name] = entry
		return notWritten(Unchanged)
	}
	if reason := p.conflictReason(c); reason != "" {
		return notWritten(Conflict, reason)
	}

	p.add(c.name, entry, secrets)
	action := Added
	if p.cfg.Servers[c.name] != nil {
		action = Replaced
	}
	return Outcome{
		Name:      c.name,
		Action:    action,
		Entry:     redact.JSON(entry.JSON(), redact.Mask),
		Variables: slices.Sorted(maps.Keys(secrets)),
		Notes:     slices.Concat(c.notes, p.advice(server, entry)),
	}
}

func (p *importPlan) add(name string, entry *document.Node, secrets map[string]string) {
	maps.Copy(p.secrets, secrets)
	maps.Copy(p.cfg.Env, secrets)
	p.accepted[name] = entry
	p.changes = append(p.changes, edit.Change{Path: serverPath(name), Value: entry.JSON()})
}

func serverPath(name string) []string { return []string{"mcp", "servers", name} }

// blockingProblems returns what is wrong with an entry wherever it runs. An unset variable does not count,
// because it may be set where the server runs.
func blockingProblems(server *spec.Server) []spec.Problem {
	isUnsetVariable := func(problem spec.Problem) bool { return problem.Kind == spec.UnsetVariable }
	return slices.DeleteFunc(slices.Clone(server.Problems), isUnsetVariable)
}

// describeEntryProblems returns one line for each problem, with keys that are relative to the entry.
func describeEntryProblems(name string, problems []spec.Problem) []string {
	keyPrefix := load.FormatPath(serverPath(name)) + "."
	text := strings.ReplaceAll(spec.Describe(problems), keyPrefix, "")
	return strings.Split(text, "\n")
}

// alreadyHas reports whether the candidate equals an earlier entry of this import, or else the one in the config.
// withReferences is the candidate's entry with its secrets extracted. The config may have either form.
func (p *importPlan) alreadyHas(c *candidate, withReferences *document.Node, secrets map[string]string) bool {
	if earlier := p.accepted[c.name]; earlier != nil {
		return document.Equal(earlier, withReferences)
	}
	server := p.cfg.Servers[c.name]
	if server == nil {
		return false
	}
	existing, err := document.ParseJSON5("", string(server.Raw))
	if err != nil || !existing.Is(document.Object) {
		return false
	}
	existing = load.Respell(existing)
	if document.Equal(existing, c.entry) {
		return true
	}
	return document.Equal(existing, withReferences) && p.allSet(secrets)
}

// allSet reports whether each of the variables already has a value.
func (p *importPlan) allSet(variables map[string]string) bool {
	for name := range variables {
		if cmp.Or(p.cfg.Env[name], os.Getenv(name)) == "" {
			return false
		}
	}
	return true
}

// conflictReason says why the candidate cannot have its name. It returns "" if it can.
func (p *importPlan) conflictReason(c *candidate) string {
	switch existing := p.cfg.Servers[c.name]; {
	case p.accepted[c.name] != nil:
		return "an earlier entry of this import has the name; rename the one in " + c.source.path
	case existing == nil:
		return ""
	case existing.Origin.Fixed != "":
		return "a different entry has the name, and cannot be replaced: " + existing.Origin.Fixed
	case !p.options.Overwrite:
		return fmt.Sprintf("a different entry at %s has the name, and stays; --overwrite replaces it", existing.Origin)
	default:
		return ""
	}
}

// advice says what the user must still do for a server to run as it did.
func (p *importPlan) advice(server *spec.Server, entry *document.Node) []string {
	var notes []string
	for _, problem := range slices.Concat(server.Problems, server.Warnings) {
		if problem.Kind == spec.UnsetVariable {
			notes = appendUnique(notes, problem.Message+"; "+problem.Remedy)
		}
	}
	launch := server.Launch
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		if p.options.Withheld != nil && p.options.Withheld(name) {
			notes = append(notes, "env."+name+" is not passed to servers, since it changes which code they run; "+
				"set it in a wrapper script")
		}
	}
	if holdsSecret(entry.JSON()) {
		notes = append(notes, "a secret stays in the entry, as the default of a variable; "+
			"move it to the state folder's .env")
	}
	switch {
	case launch.OAuth != nil:
		notes = append(notes, "logins are not imported; run: "+spec.Command("login", server.Name))
	case launch.URL != "" && len(launch.Headers) == 0:
		notes = append(notes, "if it asks for a login, run: "+spec.Command("configure --auth oauth", server.Name))
	}
	return notes
}

// pointsAtUs reports whether an entry starts this program, or connects to the controller. The controller's URL
// may also be among the arguments, as it is for a relay.
func (p *importPlan) pointsAtUs(launch spec.Launch) bool {
	parts := append([]string{launch.URL, launch.Command}, launch.Args...)
	return slices.ContainsFunc(parts, p.isControllerURL) || startsOurServer(parts)
}

// startsOurServer reports whether a command line runs "openclaw mcp proxy" or "openclaw mcp serve".
// The program need not come first, and a single argument may hold a whole shell command.
func startsOurServer(commandLine []string) bool {
	// If this fails, the program is recognized only by its usual name.
	executable, _ := os.Executable()
	isOurProgram := func(word string) bool {
		// A package runner takes name@version.
		name, _, _ := strings.Cut(filepath.Base(word), "@")
		return name == "openclaw" || name == filepath.Base(executable)
	}
	words := strings.Fields(strings.Join(commandLine, " "))
	program := slices.IndexFunc(words, isOurProgram)
	if program < 0 {
		return false
	}
	words = words[program:]
	return slices.Contains(words, "mcp") && (slices.Contains(words, "proxy") || slices.Contains(words, "serve"))
}

func (p *importPlan) isControllerURL(text string) bool {
	address, err := url.Parse(text)
	if err != nil {
		return false
	}
	port := address.Port()
	isOurPort := port == strconv.Itoa(p.cfg.Gateway.Port) || strings.HasSuffix(p.options.ControllerURL, ":"+port)
	ip := net.ParseIP(address.Hostname())
	isLocal := address.Hostname() == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
	isMCPPath := address.Path == "/mcp" || strings.HasPrefix(address.Path, "/mcp/")
	return isOurPort && isLocal && isMCPPath
}
