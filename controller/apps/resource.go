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

// parseResource finds an app's document, and the domains that it declares, in the result of resources/read.
func parseResource(result jsontext.Value, uri string) (html string, declared Domains, err error) {
	var read struct {
		Contents []struct {
			URI      string `json:"uri"`
			MIMEType string `json:"mimeType"`
			Text     string `json:"text"`
			Blob     []byte `json:"blob"`
			Meta     struct {
				UI struct {
					CSP Domains `json:"csp"`
				} `json:"ui"`
			} `json:"_meta"`
		} `json:"contents"`
	}
	if err := json.Unmarshal(result, &read, wire.Lenient); err != nil {
		return "", Domains{}, fmt.Errorf("its resource is malformed: %w", err)
	}
	for _, content := range read.Contents {
		if content.URI != uri {
			continue
		}
		if html = content.Text; html == "" {
			html = string(content.Blob)
		}
		switch {
		case content.MIMEType != MIMEType:
			return "", Domains{}, fmt.Errorf("its type is %.200q, and must be exactly %s", content.MIMEType, MIMEType)
		case len(html) > MaxHTML:
			return "", Domains{}, fmt.Errorf("it has %d bytes, and may have at most %d MiB", len(html), MaxHTML>>20)
		case html == "":
			return "", Domains{}, errors.New("it is empty")
		}
		return html, content.Meta.UI.CSP, nil
	}
	return "", Domains{}, errors.New("the server answered with no content of that URI")
}
