package edit

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// style describes how a file is written, so that new text looks like the old.
type style struct {
	isYAML bool
	// newline ends a line.
	newline string
	// indentUnit is one level of indentation.
	indentUnit string
	// space follows a colon or a comma. It is empty in a minified file.
	space string

	// These are features of JSON5. A file that is strict JSON uses none of them, and so stays strict.
	bareKeys       bool
	singleQuotes   bool
	trailingCommas bool
}

// defaultStyle returns the style of ordinary, indented JSON, with the line ending of the first line of text.
func defaultStyle(text string) style {
	return style{
		newline:    detectNewline(text),
		indentUnit: "  ",
		space:      " ",
	}
}

func detectNewline(text string) string {
	switch index := strings.IndexAny(text, lineBreaks); {
	case index < 0, text[index] == '\n':
		return "\n"
	case strings.HasPrefix(text[index:], "\r\n"):
		return "\r\n"
	default:
		return "\r"
	}
}

// detectJSON5Style sets the style from the first and last members of root, and from its first string.
func (w *rewriter) detectJSON5Style(root *document.Node) {
	w.style = defaultStyle(w.text)
	if !root.Is(document.Object) || len(root.Children) == 0 {
		return
	}
	first := root.Children[0]
	if w.startsLine(first.KeyStart) {
		w.style.indentUnit = cmp.Or(w.indentAt(first.KeyStart), w.style.indentUnit)
	}
	if w.text[first.Start-1] == ':' {
		w.style.space = ""
	}
	keyOpener := w.text[first.KeyStart]
	w.style.bareKeys = keyOpener != '"' && keyOpener != '\''

	last := root.Children[len(root.Children)-1]
	_, w.style.trailingCommas = w.skipComma(last.End)

	if sample := firstString(root); sample != nil {
		w.style.singleQuotes = w.text[sample.Start] == '\''
	}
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

// detectYAMLIndent sets the indentation from the first block mapping directly under root, if there is one.
func (w *rewriter) detectYAMLIndent(root *span) {
	for _, child := range root.children {
		if child.isBlock && child.node.Kind == yaml.MappingNode {
			width := w.column(child.body) - w.column(root.body)
			w.style.indentUnit = strings.Repeat(" ", max(1, width))
			return
		}
	}
}
