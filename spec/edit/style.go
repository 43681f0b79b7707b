package edit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// lineWidth is the longest list of scalars that is written on one line.
const lineWidth = 80

// style is how a file is written, so that new text looks like the old.
type style struct {
	yaml bool
	// newline ends a line, unit is one level of indentation, and space follows a colon or comma.
	newline, unit, space string
	// These are habits of JSON5, which a strict JSON file never shows.
	bareKeys, singleQuotes, trailingCommas bool
}

func (w *rewriter) plainStyle() style {
	s := style{newline: "\n", unit: "  ", space: " "}
	if rest := w.text[w.lineEnd(0):]; strings.HasPrefix(rest, "\r\n") {
		s.newline = "\r\n"
	} else if strings.HasPrefix(rest, "\r") {
		s.newline = "\r"
	}
	return s
}

// json5Style takes its habits from the first member and the first string of a file.
func (w *rewriter) json5Style(root *document.Node) style {
	s := w.plainStyle()
	if !root.Is(document.Object) || len(root.Children) == 0 {
		return s
	}
	first, last := root.Children[0], root.Children[len(root.Children)-1]
	if w.startsLine(first.KeyStart) {
		s.unit = cmp.Or(w.indentAt(first.KeyStart), s.unit)
	}
	if w.text[first.Start-1] == ':' {
		s.space = ""
	}
	s.bareKeys = !strings.ContainsRune(`"'`, rune(w.text[first.KeyStart]))
	_, s.trailingCommas = w.comma(&span{end: last.End})
	if text := firstString(root); text != nil {
		s.singleQuotes = w.text[text.Start] == '\''
	}
	return s
}

func firstString(n *document.Node) *document.Node {
	if n.Kind == document.String {
		return n
	}
	for _, child := range n.Children {
		if found := firstString(child); found != nil {
			return found
		}
	}
	return nil
}

// member writes a member of a collection in brackets, on one line or spread over several.
func (s style) member(kind document.Kind, n *document.Node, indent string, spread bool) string {
	var key string
	if kind == document.Object {
		key = s.key(n.Key) + ":" + s.space
	}
	if spread && !s.yaml {
		return key + s.spread(n, indent)
	}
	return key + s.inline(n)
}

func (s style) inline(n *document.Node) string {
	switch n.Kind {
	case document.Null, document.Bool, document.Number:
		return string(n.JSON())
	case document.String:
		return s.quote(n.Text)
	case document.Array, document.Object:
	}
	members := make([]string, len(n.Children))
	for i, child := range n.Children {
		members[i] = s.member(n.Kind, child, "", false)
	}
	return enclose(n.Kind, strings.Join(members, ","+s.space))
}

func enclose(kind document.Kind, members string) string {
	if kind == document.Array {
		return "[" + members + "]"
	}
	return "{" + members + "}"
}

// short reports whether a value reads best on one line.
func (s style) short(n *document.Node) bool {
	nested := slices.ContainsFunc(n.Children, func(child *document.Node) bool { return child.Kind >= document.Array })
	return len(n.Children) == 0 || n.Kind == document.Array && !nested && len(s.inline(n)) <= lineWidth
}

// spread writes JSON5 with a member on each line.
func (s style) spread(n *document.Node, indent string) string {
	if s.short(n) {
		return s.inline(n)
	}
	members := make([]string, len(n.Children))
	for i, child := range n.Children {
		members[i] = s.newline + indent + s.unit + s.member(n.Kind, child, indent+s.unit, true)
	}
	text := strings.Join(members, ",")
	if s.trailingCommas {
		text += ","
	}
	return enclose(n.Kind, text+s.newline+indent)
}

// blockMember writes a member of a YAML block, from its key or dash on.
func (s style) blockMember(kind document.Kind, n *document.Node, indent string) string {
	switch {
	case kind == document.Array:
		return "- " + s.blockValue(n, indent+"  ")
	case s.short(n):
		return s.key(n.Key) + ": " + s.inline(n)
	}
	return s.key(n.Key) + ":" + s.newline + indent + s.unit + s.blockValue(n, indent+s.unit)
}

// blockValue writes a YAML value whose first line is already indented.
func (s style) blockValue(n *document.Node, indent string) string {
	if s.short(n) {
		return s.inline(n)
	}
	members := make([]string, len(n.Children))
	for i, child := range n.Children {
		members[i] = s.blockMember(n.Kind, child, indent)
	}
	return strings.Join(members, s.newline+indent)
}

func (s style) key(key string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$"
	if s.bareKeys && key != "" && strings.IndexByte(letters, key[0]) >= 0 && strings.Trim(key, letters+"0123456789") == "" {
		return key
	}
	return s.quote(key)
}

func (s style) quote(text string) string {
	switch {
	case s.yaml && plainYAML(text):
		return text
	case s.yaml:
		// Every escape of Go is one of YAML too.
		return strconv.Quote(text)
	case s.singleQuotes && !strings.ContainsAny(text, `"'`):
		quoted := document.Quote(text)
		return "'" + quoted[1:len(quoted)-1] + "'"
	}
	return document.Quote(text)
}

// plainYAML reports whether text is a string without quotes to readers of YAML 1.1 and 1.2, in brackets or out.
func plainYAML(text string) bool {
	word := strings.TrimPrefix(strings.TrimPrefix(text, "-"), "-")
	starts := strings.IndexFunc(word, unicode.IsLetter) == 0 || strings.HasPrefix(text, "/") || strings.HasPrefix(text, "./")
	return starts && !slices.Contains([]string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}, strings.ToLower(text)) &&
		!strings.ContainsFunc(strings.ReplaceAll(text, ":/", "/"), func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./@+=*", r)
		})
}
