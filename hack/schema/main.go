// Command schema writes the JSON Schemas of the config file and of an MCPServer manifest.
//
//	go run ./hack/schema manifests/schema
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "schema:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("give the folder to write to")
	}
	files, err := generate()
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(args[0], name), content, 0o644))
	}
	return err
}

// generate returns the content of each schema file by name.
func generate() (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, root := range map[string]*jsonschema.Schema{"openclaw.schema.json": config(), "mcpserver.schema.json": manifest()} {
		root.Schema = "https://json-schema.org/draft/2020-12/schema"
		if err := defineEntry(root); err != nil {
			return nil, err
		}
		content, err := json.Marshal(root, jsontext.WithIndent("  "))
		if err != nil {
			return nil, err
		}
		files[name] = append(content, '\n')
	}
	return files, nil
}
