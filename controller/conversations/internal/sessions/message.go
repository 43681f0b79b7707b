package sessions

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/transcripts"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// The roles of messages.
const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleTool      = "toolResult"
)

// Attachment is a file that came with a message, either as Data or as a URL. The URL is never fetched.
type Attachment struct {
	MIMEType string `json:"mimeType,omitempty"`
	FileName string `json:"fileName,omitempty"`
	URL      string `json:"url,omitempty"`
	Data     []byte `json:"data,omitempty"`
}

// blockType returns the type of the block that holds the attachment.
func (a Attachment) blockType() string {
	mediaType, _, _ := strings.Cut(a.MIMEType, "/")
	switch mediaType {
	case "image", "audio", "video":
		return mediaType
	}
	return "file"
}

// block is one part of a message's content.
type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	Attachment
	// Descriptor is set in the block of an MCP App's view.
	Descriptor jsontext.Value `json:"descriptor,omitzero"`
}

// body is the JSON that the store keeps for a message, in addition to its id, role, time and sequence number.
type body struct {
	Content       []block `json:"content"`
	SenderID      string  `json:"senderId,omitempty"`
	SenderName    string  `json:"senderName,omitempty"`
	SenderIsOwner bool    `json:"senderIsOwner,omitzero"`
}

// render returns a stored message in OpenClaw's shape.
func render(message transcripts.Message) (jsontext.Value, error) {
	stored, err := wire.ParseObject(message.Body)
	if err != nil {
		return nil, err
	}
	metadata := stored.Without("content").
		With("id", wire.Quote(message.ID)).
		With("seq", wire.Encode(message.Seq))
	rendered := wire.Object{}.
		With("role", wire.Quote(message.Role)).
		With("content", stored.Get("content")).
		With("timestamp", wire.Encode(message.Time.UnixMilli())).
		With("__openclaw", metadata.JSON())
	return rendered.JSON(), nil
}
