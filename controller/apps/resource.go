package apps

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MIMEType is the only type of resource that is shown.
	MIMEType = "text/html;profile=mcp-app"
	// MaxHTML bounds an app's document.
	MaxHTML = 2 << 20
)

// resourceContent is one item in the result of resources/read.
type resourceContent struct {
	URI      string `json:"uri"`
	MIMEType string `json:"mimeType"`
	Text     string `json:"text"`
	Blob     []byte `json:"blob"`
	Meta     struct {
		UI struct {
			CSP Domains `json:"csp"`
		} `json:"ui"`
	} `json:"_meta"`
}

// parseResource finds an app's document, and the domains that it declares, in the result of resources/read.
func parseResource(result jsontext.Value, uri string) (html string, declared Domains, err error) {
	var parsed struct {
		Contents []resourceContent `json:"contents"`
	}
	if err := json.Unmarshal(result, &parsed, wire.Lenient); err != nil {
		return "", Domains{}, fmt.Errorf("its resource is malformed: %w", err)
	}
	for _, content := range parsed.Contents {
		if content.URI == uri {
			html, err := content.html()
			return html, content.Meta.UI.CSP, err
		}
	}
	return "", Domains{}, errors.New("the server answered with no content of that URI")
}

// html returns the content as an app's document, or an error if its type or size is wrong for one.
func (c resourceContent) html() (string, error) {
	html := c.Text
	if html == "" {
		html = string(c.Blob)
	}
	switch {
	case c.MIMEType != MIMEType:
		return "", fmt.Errorf("its type is %.200q, and must be exactly %s", c.MIMEType, MIMEType)
	case len(html) > MaxHTML:
		return "", fmt.Errorf("it has %d bytes, and may have at most %d MiB", len(html), MaxHTML>>20)
	case html == "":
		return "", errors.New("it is empty")
	}
	return html, nil
}
