package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// colour is the ANSI code of a text colour.
type colour string

const (
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// paint colours text if it will be written to a terminal, unless NO_COLOR is set.
func paint(to *os.File, c colour, text string) string {
	if os.Getenv("NO_COLOR") != "" || !isTerminal(to) {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// printable makes a user's or a server's text safe for a terminal, which would obey its control characters.
func printable(text string) string { return redact.Printable(text) }

// indented is like printable, but keeps line breaks and indents every line after the first.
func indented(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n    ")
}

func orDash(text string) string { return cmp.Or(text, "-") }

// pluralize returns a count with its noun, such as "1 tool" or "2 tools".
func pluralize(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// newTable returns a writer that aligns tab-separated columns, with gap spaces between them. It must be flushed.
func newTable(out io.Writer, gap int) *tabwriter.Writer {
	return tabwriter.NewWriter(out, 0, 0, gap, ' ', 0)
}

// printRow writes one row to a table from newTable.
func printRow(table io.Writer, cells ...string) {
	fmt.Fprintln(table, strings.Join(cells, "\t"))
}
