package load

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// MaxProblems is the most faults, and the most warnings, that one entry or section reports.
const MaxProblems = 50

// reader turns the values of one entry or section into typed ones, and gathers
// their faults. Its methods return the zero value, or a default, for an absent or faulty value.
type reader struct {
	// root is the entry or section, and prefix its path.
	root   *document.Node
	prefix []string
	// env holds the variables of the config, and pluginRoot the folder of the plugin that is being read.
	env        map[string]string
	pluginRoot string

	problems, warnings []spec.Problem
	secrets            []string
}

func (r *reader) add(list *[]spec.Problem, n *document.Node, kind spec.ProblemKind, message, remedy string) {
	if len(*list) >= MaxProblems {
		return
	}
	problem := spec.Problem{Kind: kind, Message: message, Remedy: remedy, Key: FormatPath(r.prefix)}
	if n != nil {
		path, ok := search(r.root, func(other *document.Node) bool { return other == n })
		if !ok {
			// A respelled value is a copy, which keeps the position of what was written.
			path, _ = search(r.root, func(other *document.Node) bool { return other.Position == n.Position })
		}
		problem.Position, problem.Key = n.Position, FormatPath(slices.Concat(r.prefix, path))
	}
	*list = append(*list, problem)
}

func search(n *document.Node, match func(*document.Node) bool) ([]string, bool) {
	if n == nil || match(n) {
		return nil, n != nil
	}
	for i, child := range n.Children {
		if path, ok := search(child, match); ok {
			return slices.Insert(path, 0, n.Step(i)), true
		}
	}
	return nil, false
}

func (r *reader) fail(n *document.Node, message, remedy string) {
	r.add(&r.problems, n, "", message, remedy)
}

func (r *reader) warn(n *document.Node, message, remedy string) {
	r.add(&r.warnings, n, "", message, remedy)
}

// expect reports whether n is present and of the given kind. Any other kind is a fault.
func (r *reader) expect(n *document.Node, kind document.Kind, remedy string) bool {
	if n != nil && n.Kind != kind {
		if n.Plain && strings.Contains(n.Text, "\u00a0") {
			remedy = "replace the no-break space in it with a plain one"
		}
		r.fail(n, fmt.Sprintf("expected %s, found %s", kind, n.Kind), remedy)
	}
	return n.Is(kind)
}

// object is expect for an object that must not be left without a value.
func (r *reader) object(n *document.Node) bool {
	return r.expect(n, document.Object, "write it as {key: value}, or remove it")
}

// members returns the members of an object for which null means none.
func (r *reader) members(n *document.Node) []*document.Node {
	if n.Absent() || !r.object(n) {
		return nil
	}
	return n.Children
}

// scalar reports whether n is a string, or a number or boolean that can stand for its text.
func (r *reader) scalar(n *document.Node) bool {
	return n.Is(document.Number) || n.Is(document.Bool) || r.expect(n, document.String, `write it as "text"`)
}

// text reads a string and expands its references.
func (r *reader) text(n *document.Node) string {
	if !n.Absent() && n.Plain {
		// YAML gives no type to a word without quotes, and its JSON form must read the same.
		n.Kind = document.String
	}
	if !r.expect(n, document.String, `write it as "text"`) {
		return ""
	}
	return r.expand(n, false)
}

// required reads a string that the object must have.
func (r *reader) required(object *document.Node, key string) string {
	n := object.Get(key)
	if n == nil {
		r.fail(object, key+" is missing", "add it")
	}
	return r.filled(n)
}

// filled reads a string that, if present, must not be blank.
func (r *reader) filled(n *document.Node) string {
	text := r.text(n)
	if n.Is(document.String) && strings.TrimSpace(text) == "" {
		r.fail(n, "the value is blank", "fill it in, or remove it")
	}
	return text
}

func (r *reader) items(n *document.Node) []*document.Node {
	if !r.expect(n, document.Array, `write it as ["one", "two"]`) {
		return nil
	}
	return n.Children
}

// names reads a list of strings, none of them blank.
func (r *reader) names(n *document.Node) (names []string) {
	for _, item := range r.items(n) {
		if name := strings.TrimSpace(r.filled(item)); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// ids reads a list of strings or numbers.
func (r *reader) ids(n *document.Node) (ids []string) {
	for _, item := range r.items(n) {
		if r.scalar(item) {
			ids = append(ids, r.expand(item, false))
		}
	}
	return ids
}

// settleBool turns a plain YAML word such as off into the boolean that it means where one belongs.
func settleBool(n *document.Node) {
	if !n.Is(document.String) || !n.Plain {
		return
	}
	if index := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, strings.ToLower(n.Text)); index >= 0 {
		n.Kind, n.Text = document.Bool, strconv.FormatBool(index < 3)
	}
}

func (r *reader) boolean(n *document.Node, otherwise bool) bool {
	if settleBool(n); !r.expect(n, document.Bool, "write true or false, without quotes") {
		return otherwise
	}
	return n.Text == "true"
}

func (r *reader) number(n *document.Node) (float64, bool) {
	if !r.expect(n, document.Number, "write a plain number, without quotes or a unit") {
		return 0, false
	}
	value, err := strconv.ParseFloat(n.Text, 64)
	if err != nil {
		r.fail(n, "the number is too large", "write a smaller one")
	}
	return value, err == nil
}

func (r *reader) integer(n *document.Node, least, most, otherwise int) int {
	value, ok := r.number(n)
	if ok && (value != math.Trunc(value) || value < float64(least) || value > float64(most)) {
		r.fail(n, n.Text+" is out of range", fmt.Sprintf("write a whole number from %d to %d", least, most))
	} else if ok {
		return int(value)
	}
	return otherwise
}

// duration reads a count of units above zero.
func (r *reader) duration(n *document.Node, unit, otherwise time.Duration) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	value, ok := r.number(n)
	if ok && value <= 0 {
		r.fail(n, n.Text+" is out of range", "write a number above zero")
	} else if ok {
		return time.Duration(min(max(1, math.Round(value*float64(unit))), float64(century)))
	}
	return otherwise
}

// idleTime reads milliseconds, of which zero means never.
func (r *reader) idleTime(n *document.Node, otherwise time.Duration) time.Duration {
	if n.Is(document.Number) && strings.Trim(n.Text, "0.") == "" {
		return 0
	}
	return r.duration(n, time.Millisecond, otherwise)
}

// choice reads one of the given words.
func (r *reader) choice(n *document.Node, choices ...string) string {
	before := len(r.problems)
	text := r.text(n)
	if n == nil || len(r.problems) > before {
		return ""
	}
	if !slices.Contains(choices, text) {
		r.fail(n, "unknown value", "use one of: "+strings.Join(choices, ", "))
		return ""
	}
	return text
}

// path reads the path of a file or folder, and makes it absolute.
func (r *reader) path(n *document.Node) string {
	if n == nil {
		return ""
	}
	return r.resolve(n, r.filled(n))
}

func (r *reader) resolve(n *document.Node, path string) string {
	if r.pluginRoot != "" {
		return resolve(r.pluginRoot+"/", path)
	}
	return resolve(n.File, path)
}

// program reads a command that has no cwd: a bare name is left for PATH, and a path is made absolute.
func (r *reader) program(object *document.Node, key string) string {
	name := r.required(object, key)
	if !strings.Contains(name, "/") {
		return name
	}
	return r.resolve(object.Get(key), name)
}

// address reads a URL with one of the given schemes.
func (r *reader) address(n *document.Node, schemes ...string) string {
	before := len(r.problems)
	if n == nil || !r.expect(n, document.String, `write it as "text"`) {
		return ""
	}
	text := strings.TrimSpace(r.expand(n, true))
	if parsed, err := url.Parse(text); len(r.problems) == before && (err != nil || parsed.Hostname() == "" || !slices.Contains(schemes, parsed.Scheme)) {
		r.fail(n, "expected a URL that starts with "+strings.Join(schemes, ":// or ")+"://", "write the whole address, such as "+schemes[0]+"://example.com/path")
	}
	return text
}

func (r *reader) httpURL(n *document.Node) string { return r.address(n, "https", "http") }
