package clients

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec/atomicfile"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/edit"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// appendToDotenv adds to a .env file those of the variables that it lacks, and makes the file private.
// It returns a function that restores the file's content.
func appendToDotenv(path string, variables map[string]string) (undo func() error, err error) {
	nothingToUndo := func() error { return nil }
	if len(variables) == 0 {
		return nothingToUndo, nil
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	old, err := load.ReadFile(path)
	wasMissing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !wasMissing {
		return nil, err
	}
	content, err := dotenvWithVariables(path, old, variables)
	if err != nil {
		return nil, err
	}
	if bytes.Equal(content, old) {
		return nothingToUndo, nil
	}
	if err := writeDotenv(path, content); err != nil {
		return nil, err
	}
	undo = func() error {
		if wasMissing {
			return os.Remove(path)
		}
		return atomicfile.WritePrivate(path, old)
	}
	return undo, nil
}

func writeDotenv(path string, content []byte) error {
	if !edit.Writable(path) {
		return fmt.Errorf("%s is %w, so the secrets have no place; make it writable", path, edit.ErrReadOnly)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.WritePrivate(path, content)
}

// dotenvWithVariables returns the content of a .env file with the variables added, in the encoding that it had.
// It checks that each new variable reads back correctly, and that no other variable changes.
func dotenvWithVariables(path string, content []byte, variables map[string]string) ([]byte, error) {
	text, err := document.Decode(path, content)
	if err != nil {
		return nil, err
	}
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}

	want := parseDotenv(text)
	var added strings.Builder
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if value := variables[name]; want[name] != value {
			want[name] = value
			added.WriteString(name + "=" + quoteDotenvValue(value) + newline)
		}
	}
	lastLineIsOpen := text != "" && !strings.HasSuffix(text, "\n")
	if added.Len() > 0 && lastLineIsOpen {
		text += newline
	}
	text += added.String()

	if !maps.Equal(parseDotenv(text), want) {
		return nil, fmt.Errorf("%s: a line leaves a quote open, which would swallow the new variables; close it", path)
	}
	return document.Encode(text, content)
}

func parseDotenv(text string) map[string]string {
	variables := map[string]string{}
	load.ParseDotenv(text, variables)
	return variables
}

// quoteDotenvValue prefers single quotes, because a shell that reads the file expands nothing within them.
func quoteDotenvValue(value string) string {
	if !strings.ContainsAny(value, "'\r\n") {
		return "'" + value + "'"
	}
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	return `"` + escaper.Replace(value) + `"`
}
