package redact

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// commandLineKeys are the keys whose lists are read like a command line.
// Other tools take a command, variables and headers as lists too, so people write them that way here.
var commandLineKeys = []string{"args", "command", "env", "headers"}

// variableMapKeys are the keys whose objects hold variables or headers.
var variableMapKeys = []string{"env", "vars", "headers", "http_headers"}

// JSON replaces the literal secrets in any part of a config with mask. References
// stay as written. What is not valid JSON is masked whole.
func JSON(value jsontext.Value, mask string) jsontext.Value { return JSONAt(nil, value, mask) }

// JSONAt is like JSON, for the value at a path of the config. The last keys of the path can make the value a secret.
func JSONAt(path []string, value jsontext.Value, mask string) jsontext.Value {
	root, err := document.ParseJSON5("", string(value))
	if err != nil {
		return jsontext.Value(document.Quote(mask))
	}
	if root == nil {
		return nil
	}
	var parentKey, key string
	if len(path) >= 1 {
		key = path[len(path)-1]
	}
	if len(path) >= 2 {
		parentKey = path[len(path)-2]
	}
	maskWith(mask).node(root, parentKey, key)
	return root.JSON()
}

// node redacts n in place. n is the value of key, in an object that is itself the value of parentKey.
func (r redactor) node(n *document.Node, parentKey, key string) {
	switch n.Kind {
	case document.Null, document.Bool:
	case document.Number, document.String:
		r.scalarNode(n, parentKey, key)
	case document.Object:
		for _, member := range n.Children {
			r.node(member, key, member.Key)
		}
	case document.Array:
		r.listNode(n, parentKey, key)
	}
}

func (r redactor) scalarNode(n *document.Node, parentKey, key string) {
	if key == "clientKey" || key == "client_key" {
		// This is the path of a file.
		return
	}
	if parentKey == "pins" {
		// The key is the name of a tool, which does not make its digest a secret.
		// The value is still judged by its form, because a server may be named pins too.
		key = ""
	}
	redact := r.value
	if slices.Contains(variableMapKeys, parentKey) {
		redact = r.variable
	}
	if redacted := redact(key, n.Text); redacted != n.Text {
		setString(n, redacted)
	}
}

func (r redactor) listNode(n *document.Node, parentKey, key string) {
	if !slices.Contains(commandLineKeys, key) {
		for _, item := range n.Children {
			r.node(item, parentKey, key)
		}
		return
	}
	args := make([]string, len(n.Children))
	for i, item := range n.Children {
		args[i] = item.Text
	}
	for i, redacted := range r.args(args) {
		item := n.Children[i]
		if redacted != item.Text {
			setString(item, redacted)
		} else if item.Children != nil {
			r.node(item, parentKey, key)
		}
	}
}

func setString(n *document.Node, text string) {
	n.Kind = document.String
	n.Text = text
}

// embeddedJSON redacts a JSON object that is given as a string, as some servers take their headers.
// An object without secrets keeps its formatting.
func (r redactor) embeddedJSON(text string) string {
	root, err := document.ParseJSON5("", text)
	if err != nil {
		return text
	}
	before := root.JSON()
	r.node(root, "", "")
	after := root.JSON()
	if bytes.Equal(before, after) {
		return text
	}
	return string(after)
}
