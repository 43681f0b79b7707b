package redact

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

// JSON replaces the literal secrets in any part of a config with mask. References
// stay as written. What is not valid JSON is masked whole.
func JSON(value jsontext.Value, mask string) jsontext.Value { return JSONAt(nil, value, mask) }

// JSONAt is JSON for the value at a path of the config, whose last keys can make it a secret.
func JSONAt(path []string, value jsontext.Value, mask string) jsontext.Value {
	root, err := document.ParseJSON5("", string(value))
	if err != nil {
		return jsontext.Value(document.Quote(mask))
	}
	if root != nil {
		keys := append([]string{"", ""}, path...)
		masking(mask).tree(root, keys[len(keys)-2], keys[len(keys)-1])
	}
	return root.JSON()
}

// tree hides the secrets of n, which is the value of key within parent, in place.
func (h hider) tree(n *document.Node, parent, key string) {
	switch n.Kind {
	case document.Null, document.Bool:
	case document.Number, document.String:
		if key == "clientKey" || key == "client_key" {
			return
		} else if parent == "pins" {
			key = "" // A tool's name makes no secret of its digest, but a server may be named pins too.
		}
		if hidden := h.value(key, n.Text); hidden != n.Text {
			n.Kind, n.Text = document.String, hidden
		}
	case document.Object:
		for _, child := range n.Children {
			h.tree(child, key, child.Key)
		}
	case document.Array:
		h.list(n, parent, key)
	}
}

func (h hider) list(n *document.Node, parent, key string) {
	// Other tools take a command, variables and headers as lists too, so people write them so here.
	if !slices.Contains([]string{"args", "command", "env", "headers"}, key) {
		for _, child := range n.Children {
			h.tree(child, parent, key)
		}
		return
	}
	args := make([]string, len(n.Children))
	for i, child := range n.Children {
		args[i] = child.Text
	}
	for i, hidden := range h.args(args) {
		if child := n.Children[i]; hidden != child.Text {
			child.Kind, child.Text = document.String, hidden
		} else if child.Children != nil {
			h.tree(child, parent, key)
		}
	}
}

// embedded hides the secrets of a JSON object that is given as a string, as some servers take their headers.
func (h hider) embedded(text string) string {
	root, err := document.ParseJSON5("", text)
	if err != nil {
		return text
	}
	before := string(root.JSON())
	if h.tree(root, "", ""); string(root.JSON()) == before {
		return text
	}
	return string(root.JSON())
}
