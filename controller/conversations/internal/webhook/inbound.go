package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/conversations/internal/sessions"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/runtime/transcripts"
)

const (
	// MaxBodyBytes bounds an inbound request.
	MaxBodyBytes = 1 << 20
	// MaxAttachments bounds the files in it.
	MaxAttachments = 16
)

// Inbox records admitted messages.
type Inbox interface {
	Receive(ctx context.Context, in sessions.Inbound) (sessionKey string, err error)
}

type inbound struct {
	ID          string                `json:"id"`
	Sender      string                `json:"sender"`
	SenderName  string                `json:"senderName"`
	Text        string                `json:"text"`
	Thread      string                `json:"thread"`
	Attachments []sessions.Attachment `json:"attachments"`
}

type receipt struct {
	OK         bool   `json:"ok"`
	SessionKey string `json:"sessionKey"`
	MessageID  string `json:"messageId"`
	Duplicate  bool   `json:"duplicate"`
}

// Handler serves POST /channels/webhook. It acknowledges a message only once inbox has it.
func (c *Channel) Handler(inbox Inbox) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		accepted, refusal := c.receive(w, r, inbox)
		if refusal != nil {
			refusal.Write(w)
			return
		}
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		_ = json.MarshalWrite(w, accepted) // A failed write means that the sender has gone.
	})
}

func refuse(status int, kind, message string) *httperr.Error {
	return &httperr.Error{Status: status, Type: kind, Message: message}
}

func (c *Channel) receive(w http.ResponseWriter, r *http.Request, inbox Inbox) (receipt, *httperr.Error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return receipt{}, refuse(http.StatusMethodNotAllowed, "method_not_allowed", "use POST")
	}
	if c.settings.Load() == nil {
		return receipt{}, errOff()
	}
	identity, refusal := c.gate.Authenticate(r)
	if refusal = cmp.Or(refusal, identity.Require(auth.Write)); refusal != nil {
		return receipt{}, refusal
	}
	message, refusal := readMessage(w, r)
	current := c.settings.Load()
	switch {
	case refusal != nil:
		return receipt{}, refusal
	case current == nil:
		return receipt{}, errOff()
	case !current.allows(message.Sender):
		return receipt{}, refuse(http.StatusForbidden, "forbidden", "the sender is not in channels.webhook.allowFrom")
	}
	id := cmp.Or(message.ID, rand.Text())
	key, err := inbox.Receive(r.Context(), sessions.Inbound{
		Route: transcripts.Route{Channel: Name, To: message.Sender, Thread: message.Thread},
		ID:    id, SenderName: message.SenderName, Text: message.Text, Attachments: message.Attachments, FromOwner: current.isOwner(message.Sender),
	})
	duplicate := errors.Is(err, transcripts.ErrDuplicate)
	if err != nil && !duplicate {
		c.log.Error(err, "cannot record a message")
		return receipt{}, refuse(http.StatusServiceUnavailable, "unavailable", "the message was not recorded, and the gateway's log says why; send it again later")
	}
	return receipt{OK: true, SessionKey: key, MessageID: id, Duplicate: duplicate}, nil
}

func errOff() *httperr.Error {
	return refuse(http.StatusNotFound, "not_found", "the webhook channel is off; set channels.webhook with a secret of its own")
}

func readMessage(w http.ResponseWriter, r *http.Request) (message inbound, _ *httperr.Error) {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return message, refuse(http.StatusRequestEntityTooLarge, "payload_too_large",
			fmt.Sprintf("a message may have at most %d bytes; give large attachments by url", MaxBodyBytes))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return message, refuse(http.StatusRequestTimeout, "request_timeout", "the body came too slowly")
	}
	if err == nil {
		// An unknown key is refused, since ignoring a misspelt one would lose what it holds.
		err = json.Unmarshal(data, &message, json.RejectUnknownMembers(true))
	}
	if err != nil {
		err = fmt.Errorf("the body must be {sender, text, id?, senderName?, thread?, attachments?}: %w", err)
	}
	if err = cmp.Or(err, message.validate()); err != nil {
		return message, refuse(http.StatusBadRequest, "invalid_request", err.Error())
	}
	return message, nil
}

func (m inbound) validate() error {
	for _, field := range [][2]string{{"id", m.ID}, {"sender", m.Sender}, {"senderName", m.SenderName}, {"thread", m.Thread}} {
		if value := field[1]; len(value) > sessions.MaxID || strings.ContainsFunc(value, unicode.IsControl) || value != strings.TrimSpace(value) {
			return fmt.Errorf("%s may have at most %d bytes, with no control character and no space at either end", field[0], sessions.MaxID)
		}
	}
	switch {
	case m.Sender == "":
		return errors.New("sender is required")
	case m.Text == "" && len(m.Attachments) == 0:
		return errors.New("a message needs text or an attachment")
	case len(m.Attachments) > MaxAttachments:
		return fmt.Errorf("a message may have at most %d attachments", MaxAttachments)
	}
	for i, attachment := range m.Attachments {
		if attachment.URL == "" && len(attachment.Data) == 0 {
			return fmt.Errorf("attachments[%d] needs a url, or data in base64", i)
		}
	}
	return nil
}
