package edit

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// The methods in this file format new values. Where one takes an indent, it is that of the line on which the
// result begins, and the caller has already written it. Where one takes a kind, it is that of the collection
// that the member belongs to.

const (
	// maxInlineList is the length of the longest list of scalars that is written on one line.
	maxInlineList = 80
	// listItemIndent lines up the later lines of a YAML list item with the text after its dash.
	listItemIndent = "  "
)

// fitsOneLine reports whether a value is a scalar, an empty collection, or a short list of scalars.
func (s style) fitsOneLine(n *document.Node) bool {
	if len(n.Children) == 0 {
		return true
	}
	isFlatList := n.Kind == document.Array && !slices.ContainsFunc(n.Children, isCollection)
	return isFlatList && len(s.inline(n)) <= maxInlineList
}

// inline formats a value on one line.
func (s style) inline(n *document.Node) string {
	if n.Kind == document.String {
		return s.quote(n.Text)
	}
	if !isCollection(n) {
		return string(n.JSON())
	}
	members := make([]string, len(n.Children))
	for i, child := range n.Children {
		members[i] = s.inlineMember(n.Kind, child)
	}
	return inBrackets(n.Kind, strings.Join(members, ","+s.space))
}

// multiline formats a JSON5 value with one member on each line.
func (s style) multiline(n *document.Node, indent string) string {
	if s.fitsOneLine(n) {
		return s.inline(n)
	}
	innerIndent := indent + s.indentUnit
	lines := make([]string, len(n.Children))
	for i, child := range n.Children {
		lines[i] = s.newline + innerIndent + s.multilineMember(n.Kind, child, innerIndent)
	}
	text := strings.Join(lines, ",")
	if s.trailingCommas {
		text += ","
	}
	return inBrackets(n.Kind, text+s.newline+indent)
}

// inlineMember formats a member of a flow collection on one line.
func (s style) inlineMember(kind document.Kind, member *document.Node) string {
	return s.keyPrefix(kind, member) + s.inline(member)
}

// multilineMember formats a member of a flow collection that starts a line of its own.
// In JSON5 its value may take further lines, and in YAML it does not.
func (s style) multilineMember(kind document.Kind, member *document.Node, indent string) string {
	if s.isYAML {
		return s.inlineMember(kind, member)
	}
	return s.keyPrefix(kind, member) + s.multiline(member, indent)
}

// keyPrefix returns the key and colon of a member of an object, and nothing for an item of a list.
func (s style) keyPrefix(kind document.Kind, member *document.Node) string {
	if kind != document.Object {
		return ""
	}
	return s.key(member.Key) + ":" + s.space
}

func inBrackets(kind document.Kind, members string) string {
	if kind == document.Array {
		return "[" + members + "]"
	}
	return "{" + members + "}"
}

// blockValue formats a YAML value, as a block unless it fits on one line.
func (s style) blockValue(n *document.Node, indent string) string {
	if s.fitsOneLine(n) {
		return s.inline(n)
	}
	members := make([]string, len(n.Children))
	for i, child := range n.Children {
		members[i] = s.blockMember(n.Kind, child, indent)
	}
	return strings.Join(members, s.newline+indent)
}

// blockMember formats a member of a YAML block, starting with its key or dash.
func (s style) blockMember(kind document.Kind, member *document.Node, indent string) string {
	if kind == document.Array {
		return "- " + s.blockValue(member, indent+listItemIndent)
	}
	if s.fitsOneLine(member) {
		return s.key(member.Key) + ": " + s.inline(member)
	}
	innerIndent := indent + s.indentUnit
	return s.key(member.Key) + ":" + s.newline + innerIndent + s.blockValue(member, innerIndent)
}

func (s style) key(key string) string {
	if s.bareKeys && isIdentifier(key) {
		return key
	}
	return s.quote(key)
}

// isIdentifier reports whether key is an ASCII identifier, which JSON5 allows without quotes.
func isIdentifier(key string) bool {
	const (
		letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$"
		digits  = "0123456789"
	)
	startsWithLetter := strings.IndexAny(key, letters) == 0
	return startsWithLetter && strings.Trim(key, letters+digits) == ""
}

// quote formats a string. In YAML it leaves out the quotes where that is safe.
func (s style) quote(text string) string {
	switch {
	case s.isYAML && isSafePlainYAML(text):
		return text
	case s.isYAML:
		// Every escape that Go writes is also an escape in YAML.
		return strconv.Quote(text)
	case s.singleQuotes && !strings.ContainsAny(text, `"'`):
		quoted := document.Quote(text)
		return "'" + quoted[1:len(quoted)-1] + "'"
	default:
		return document.Quote(text)
	}
}

// yamlKeywords are the words that YAML 1.1 or 1.2 reads as a boolean or as null.
var yamlKeywords = []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}

// isSafePlainYAML reports whether text, written without quotes, is read as the same string by both YAML 1.1 and
// 1.2, in a block as well as in brackets. It admits ordinary words, flags, paths and URLs.
func isSafePlainYAML(text string) bool {
	withoutDashes := strings.TrimPrefix(strings.TrimPrefix(text, "-"), "-")
	isWordOrFlag := strings.IndexFunc(withoutDashes, unicode.IsLetter) == 0
	isPath := strings.HasPrefix(text, "/") || strings.HasPrefix(text, "./")
	if !isWordOrFlag && !isPath {
		return false
	}
	if slices.Contains(yamlKeywords, strings.ToLower(text)) {
		return false
	}
	// A colon is allowed only before a slash, as in a URL.
	withoutURLColons := strings.ReplaceAll(text, ":/", "/")
	return !strings.ContainsFunc(withoutURLColons, needsYAMLQuotes)
}

func needsYAMLQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./@+=*", r)
}
