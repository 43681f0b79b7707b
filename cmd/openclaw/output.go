package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// outputFormat is the value of -o. The zero value is text for people.
type outputFormat string

const (
	asJSON outputFormat = "json"
	asYAML outputFormat = "yaml"
)

func (f *outputFormat) String() string { return string(*f) }
func (f *outputFormat) Type() string   { return "json|yaml" }

func (f *outputFormat) Set(value string) error {
	format := outputFormat(strings.ToLower(value))
	if format != asJSON && format != asYAML {
		return errors.New("use json or yaml")
	}
	*f = format
	return nil
}

// withOutput gives a read command --json and -o.
func (a *app) withOutput(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().VarP(&a.output, "output", "o", "print for programs")
	cmd.Flags().BoolFunc("json", "the same as -o json", func(value string) error {
		if value != "false" {
			a.output = asJSON
		}
		return nil
	})
	return cmd
}

// render prints value as --json or -o ask, and otherwise calls text.
func render[T any](a *app, value T, text func()) error {
	if a.output == "" {
		text()
		return nil
	}
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "),
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))
	data = append(data, '\n')
	if err == nil && a.output == asYAML {
		data, err = yaml.JSONToYAML(data)
	}
	if err == nil {
		_, err = a.stdout.Write(data)
	}
	return err
}

// configError is a failure that comes down to problems in the config.
type configError []spec.Problem

func (e configError) Error() string { return spec.Describe(e) }

// printError reports a failure on stderr, and under --json or -o also on stdout, in OpenClaw's shape.
func (a *app) printError(err error) {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	issues, _ := errors.AsType[configError](err)
	_ = render(a, struct {
		OK     bool           `json:"ok"`
		Error  detail         `json:"error"`
		Issues []spec.Problem `json:"issues,omitempty"`
	}{Error: detail{"cli_error", err.Error()}, Issues: issues}, func() {})
	fmt.Fprintln(a.stderr, paint(a.stderr, red, "error:"), err)
}

type colour string

const (
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// paint colours text that is bound for a terminal, unless NO_COLOR is set.
func paint(to *os.File, c colour, text string) string {
	if os.Getenv("NO_COLOR") != "" || !isTerminal(to) {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// printable keeps a user's or a server's text from acting on the terminal.
func printable(text string) string { return redact.Printable(text) }

// indented is printable for text of several lines, which it sets under the first.
func indented(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n    ")
}

func orDash(text string) string { return cmp.Or(text, "-") }
