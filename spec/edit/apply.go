package edit

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// ErrReadOnly is the error for a file or an entry that cannot be edited here.
var ErrReadOnly = errors.New("read-only")

var errChanged = errors.New("another program keeps changing the config; try again")

// attempts is how often an edit is made afresh when a program that takes no lock writes meanwhile.
const attempts = 3

// InvalidError refuses an edit that would bring new faults, or one to a file that cannot be parsed.
type InvalidError struct {
	Problems []spec.Problem
}

// Error lists the problems, one a line.
func (e *InvalidError) Error() string { return spec.Describe(e.Problems) }

// Apply loads the config under a lock, asks plan what to change, and writes the result.
// Paths are those of the merged main config: the path of a server is mcp.servers.<name>,
// wherever it is defined. It returns the file that was written, or the main one if nothing differs.
// An error of plan is returned as it is. plan runs again if a file changes under it, and should be quick.
func Apply(src load.Sources, plan func(*spec.Config) ([]Change, error)) (file string, err error) {
	return ApplyWith(src, plan, func() (func() error, error) { return func() error { return nil }, nil })
}

// Companion writes something that an edit depends on, and returns the way to take that back.
type Companion func() (undo func() error, err error)

// ApplyWith is Apply with a companion. That runs under the lock, once the edit has passed every
// check and before it is written, and is undone if the write fails all the same.
func ApplyWith(src load.Sources, plan func(*spec.Config) ([]Change, error), companion Companion) (file string, err error) {
	unlock, err := lock(src)
	if err != nil {
		return "", err
	}
	defer unlock()
	for range attempts {
		var d *draft
		if d, _, err = prepare(src, plan); err == nil {
			if err = d.write(companion); err == nil {
				return cmp.Or(d.first, src.Config), nil
			}
		}
		if !errors.Is(err, errChanged) {
			break
		}
	}
	return "", err
}

// Preview returns the Config that Apply would leave, or the fault that it would find. It writes nothing.
// With ErrReadOnly for a file, it returns the Config too.
func Preview(src load.Sources, plan func(*spec.Config) ([]Change, error)) (*spec.Config, error) {
	d, after, err := prepare(src, plan)
	if err != nil {
		return nil, err
	}
	return after, d.writable()
}

func prepare(src load.Sources, plan func(*spec.Config) ([]Change, error)) (*draft, *spec.Config, error) {
	d := &draft{src: src, after: map[string][]byte{}, merged: map[string]*document.Node{}}
	var before *spec.Config
	before, d.before = load.Snapshot(src)
	if _, err := d.root(src.Config); err != nil {
		return nil, nil, err
	}
	changes, err := plan(before)
	if err == nil {
		err = d.change(before, changes)
	}
	if err != nil {
		return nil, nil, err
	}
	after := load.With(src, d.overlay())
	if problems := introduced(before, after); problems != nil {
		return nil, nil, &InvalidError{Problems: problems}
	}
	maps.DeleteFunc(d.after, func(file string, content []byte) bool { return bytes.Equal(content, d.before[file]) })
	return d, after, nil
}

// overlay returns the files as they would be after the edit.
func (d *draft) overlay() map[string][]byte {
	files := maps.Clone(d.before)
	maps.Copy(files, d.after)
	return files
}

// introduced returns the faults that an edit brings. A variable may be set where the
// controller runs, and an entry may be built up key by key, so those two do not count.
func introduced(before, after *spec.Config) (problems []spec.Problem) {
	// Positions, and the messages that hold them, shift with any edit.
	identity := func(p spec.Problem) spec.Problem {
		return spec.Problem{Position: spec.Position{File: p.File}, Key: p.Key, Remedy: p.Remedy}
	}
	known := map[spec.Problem]bool{}
	for _, problem := range allProblems(before) {
		known[identity(problem)] = true
	}
	for _, problem := range allProblems(after) {
		if !known[identity(problem)] && problem.Kind != spec.UnsetVariable && problem.Kind != spec.NoTransport {
			// The lines are those of a file that is never written.
			problem.Line, problem.Column = 0, 0
			problems = append(problems, problem)
		}
	}
	return problems
}

func allProblems(cfg *spec.Config) []spec.Problem {
	problems := slices.Clone(cfg.Problems)
	for _, name := range cfg.Names() {
		problems = append(problems, cfg.Servers[name].Problems...)
	}
	return problems
}

// Repairs returns the changes that turn an entry's foreign spellings into ours, one for each key concerned.
// An entry in another client's own format needs none.
func Repairs(server *spec.Server) (changes []Change) {
	if !slices.ContainsFunc(server.Warnings, func(p spec.Problem) bool { return p.Kind == spec.ForeignSpelling }) {
		return nil
	}
	old, err := document.ParseJSON5("", string(server.Raw))
	if err != nil {
		return nil
	}
	want := load.Respell(old)
	for _, member := range want.Children {
		if !document.Equal(old.Get(member.Key), member) {
			changes = append(changes, Change{[]string{"mcp", "servers", server.Name, member.Key}, member.JSON()})
		}
	}
	for _, member := range old.Children {
		if want.Get(member.Key) == nil {
			changes = append(changes, Change{Path: []string{"mcp", "servers", server.Name, member.Key}})
		}
	}
	return changes
}
