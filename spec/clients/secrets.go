package clients

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec/atomicfile"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// marker stands for a secret while its place is being found.
const marker = "\uE000"

// mover takes the literal secrets out of one entry.
type mover struct {
	*candidate
	// known are the variables that have a value already, and moved those that this entry needs.
	known, moved map[string]string
}

// moveSecrets returns a copy of the entry with references in place of its literal secrets, and the variables that they name.
func (c *candidate) moveSecrets(known map[string]string) (*document.Node, map[string]string, error) {
	raw := c.entry.JSON()
	entry, err := document.ParseJSON5("", string(raw))
	masked, maskErr := document.ParseJSON5("", string(redact.JSON(raw, marker)))
	if err := cmp.Or(err, maskErr); err != nil {
		return nil, nil, err
	}
	for name := range c.private {
		put(masked, stringNode(marker), "env", name)
	}
	var masks []string
	walk(masked, "", func(n *document.Node, _ string) { masks = append(masks, n.Text) })
	m := mover{c, known, map[string]string{}}
	walk(entry, "", func(n *document.Node, key string) {
		if masks[0] != n.Text && key != "description" {
			n.Kind, n.Text = document.String, m.move(key, n.Text, masks[0])
		}
		masks = masks[1:]
	})
	return entry, m.moved, nil
}

// move replaces the part of text from its first secret to its last, so that the rest stays readable.
func (m mover) move(key, text, masked string) string {
	var before, after string
	if first, last := strings.Index(masked, marker), strings.LastIndex(masked, marker); first >= 0 {
		before, after = masked[:first], masked[last+len(marker):]
	}
	if len(before)+len(after) > len(text) || !strings.HasPrefix(text, before) || !strings.HasSuffix(text, after) || !canCut(text, len(before)) || !canCut(text, len(text)-len(after)) {
		before, after = "", ""
	}
	secret := text[len(before) : len(text)-len(after)]
	for _, scheme := range []string{"Bearer ", "Basic "} {
		if rest, ok := strings.CutPrefix(secret, scheme); ok {
			before, secret = before+scheme, rest
		}
	}
	return before + rewrite(secret, func(run string) string {
		if run == "" {
			return ""
		}
		return "${" + m.variable(key, run) + "}"
	}, spell) + after
}

// canCut reports whether a reference may begin or end at an offset: not within another, and not after a $, which would escape it.
func canCut(text string, offset int) bool {
	before := text[:offset]
	return !strings.HasSuffix(before, "$") && strings.LastIndex(before, "${") <= strings.LastIndex(before, "}")
}

// variable returns the first name that is free, or holds this value already.
func (m mover) variable(key, value string) string {
	base := variableName("MCP", m.name, key)
	for name, n := base, 2; ; name, n = base+"_"+strconv.Itoa(n), n+1 {
		if cmp.Or(m.moved[name], m.known[name], value) == value && cmp.Or(os.Getenv(name), value) == value {
			m.moved[name] = value
			return name
		}
	}
}

// appendVariables adds to a .env file those of the variables that it lacks, and makes it private.
func appendVariables(path string, variables map[string]string) (undo func() error, err error) {
	undo = func() error { return nil }
	if len(variables) == 0 {
		return undo, nil
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	old, err := load.ReadFile(path)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return nil, err
	}
	text, err := document.Decode(path, old)
	if err != nil {
		return nil, err
	}
	if text, err = withVariables(text, variables); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	content, err := document.Encode(text, old)
	if err != nil || bytes.Equal(content, old) {
		return undo, err
	}
	if !edit.Writable(path) {
		return nil, fmt.Errorf("%s is %w, so the secrets have no place; make it writable", path, edit.ErrReadOnly)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return func() error {
		if missing {
			return os.Remove(path)
		}
		return atomicfile.WritePrivate(path, old)
	}, atomicfile.WritePrivate(path, content)
}

// withVariables returns the text of a .env file with more variables, having checked that each reads back and no other changes.
func withVariables(text string, variables map[string]string) (string, error) {
	want, got := map[string]string{}, map[string]string{}
	load.ParseDotenv(text, want)
	end := "\n"
	if strings.Contains(text, "\r\n") {
		end = "\r\n"
	}
	var added strings.Builder
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if want[name] != variables[name] {
			want[name] = variables[name]
			added.WriteString(name + "=" + quoteVariable(variables[name]) + end)
		}
	}
	if added.Len() > 0 && text != "" && !strings.HasSuffix(text, "\n") {
		text += end
	}
	text += added.String()
	if load.ParseDotenv(text, got); !maps.Equal(got, want) {
		return "", errors.New("a line leaves a quote open, which would swallow the new variables; close it")
	}
	return text, nil
}

// quoteVariable prefers single quotes, within which a shell that reads the file expands nothing either.
func quoteVariable(value string) string {
	if !strings.ContainsAny(value, "'\r\n") {
		return "'" + value + "'"
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(value) + `"`
}
