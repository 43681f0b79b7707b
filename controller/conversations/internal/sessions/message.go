package sessions

import (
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

// Attachment is a file that came with a message, in place or by reference. Its URL is never fetched.
type Attachment struct {
	MIMEType string `json:"mimeType,omitempty"`
	FileName string `json:"fileName,omitempty"`
	URL      string `json:"url,omitempty"`
	Data     []byte `json:"data,omitempty"`
}

// block is one part of a message's content.
type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	Attachment
	Descriptor jsontext.Value `json:"descriptor,omitzero"`
}

// body is what the store keeps of a message beside its columns.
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
	own := stored.Without("content").With("id", wire.Quote(message.ID)).With("seq", wire.Encode(message.Seq))
	return wire.Object{}.With("role", wire.Quote(message.Role)).With("content", stored.Get("content")).
		With("timestamp", wire.Encode(message.Time.UnixMilli())).With("__openclaw", own.JSON()).JSON(), nil
}
