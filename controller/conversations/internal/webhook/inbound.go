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

// inbound is the body of a request.
type inbound struct {
	ID          string                `json:"id"`
	Sender      string                `json:"sender"`
	SenderName  string                `json:"senderName"`
	Text        string                `json:"text"`
	Thread      string                `json:"thread"`
	Attachments []sessions.Attachment `json:"attachments"`
}

// receipt is the body of a successful response.
type receipt struct {
	OK         bool   `json:"ok"`
	SessionKey string `json:"sessionKey"`
	MessageID  string `json:"messageId"`
	// Duplicate says that the session already had a message with this id, so nothing was added.
	Duplicate bool `json:"duplicate"`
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
		// A failed write means that the sender has gone, so there is nobody to tell.
		_ = json.MarshalWrite(w, accepted)
	})
}

func (c *Channel) receive(w http.ResponseWriter, r *http.Request, inbox Inbox) (receipt, *httperr.Error) {
	if refusal := c.admit(w, r); refusal != nil {
		return receipt{}, refusal
	}
	message, refusal := readMessage(w, r)
	if refusal != nil {
		return receipt{}, refusal
	}
	// The settings are loaded only now, since the config may have changed while the body was being read.
	current := c.settings.Load()
	if current == nil {
		return receipt{}, channelOff()
	}
	if !current.allows(message.Sender) {
		return receipt{}, httperr.Forbidden("the sender is not in channels.webhook.allowFrom")
	}

	id := cmp.Or(message.ID, rand.Text())
	sessionKey, err := inbox.Receive(r.Context(), sessions.Inbound{
		Route: transcripts.Route{
			Channel: Name,
			To:      message.Sender,
			Thread:  message.Thread,
		},
		ID:          id,
		SenderName:  message.SenderName,
		Text:        message.Text,
		Attachments: message.Attachments,
		FromOwner:   current.isOwner(message.Sender),
	})
	duplicate := errors.Is(err, transcripts.ErrDuplicate)
	if err != nil && !duplicate {
		c.log.Error(err, "cannot record a message")
		return receipt{}, &httperr.Error{
			Status:  http.StatusServiceUnavailable,
			Type:    "unavailable",
			Message: "the message was not recorded, and the gateway's log says why; send it again later",
		}
	}
	return receipt{
		OK:         true,
		SessionKey: sessionKey,
		MessageID:  id,
		Duplicate:  duplicate,
	}, nil
}

// admit makes the checks that must pass before the body is read.
func (c *Channel) admit(w http.ResponseWriter, r *http.Request) *httperr.Error {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return &httperr.Error{
			Status:  http.StatusMethodNotAllowed,
			Type:    "method_not_allowed",
			Message: "use POST",
		}
	}
	if c.settings.Load() == nil {
		return channelOff()
	}
	identity, refusal := c.gate.Authenticate(r)
	if refusal != nil {
		return refusal
	}
	return identity.Require(auth.Write)
}

func channelOff() *httperr.Error {
	return httperr.NotFound("the webhook channel is off; set channels.webhook with a secret of its own")
}

// readMessage reads and validates the body of a request.
func readMessage(w http.ResponseWriter, r *http.Request) (inbound, *httperr.Error) {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBodyBytes))
	if err != nil {
		return inbound{}, bodyError(err)
	}
	var message inbound
	// An unknown key is refused, since ignoring a misspelled one would lose what it holds.
	if err := json.Unmarshal(data, &message, json.RejectUnknownMembers(true)); err != nil {
		return inbound{}, bodyError(err)
	}
	if err := message.validate(); err != nil {
		return inbound{}, httperr.BadRequest(err.Error())
	}
	return message, nil
}

// bodyError returns the response to a body that could not be read or decoded.
func bodyError(err error) *httperr.Error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &httperr.Error{
			Status:  http.StatusRequestEntityTooLarge,
			Type:    "payload_too_large",
			Message: fmt.Sprintf("a message may have at most %d bytes; give large attachments by url", MaxBodyBytes),
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return &httperr.Error{
			Status:  http.StatusRequestTimeout,
			Type:    "request_timeout",
			Message: "the body came too slowly",
		}
	}
	const shape = "{sender, text, id?, senderName?, thread?, attachments?}"
	return httperr.BadRequest("the body must be " + shape + ": " + err.Error())
}

func (m inbound) validate() error {
	err := cmp.Or(
		validateName("id", m.ID),
		validateName("sender", m.Sender),
		validateName("senderName", m.SenderName),
		validateName("thread", m.Thread),
	)
	switch {
	case err != nil:
		return err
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

// validateName checks a field that identifies a message, a sender or a thread. It may be empty.
func validateName(field, value string) error {
	hasControl := strings.ContainsFunc(value, unicode.IsControl)
	hasOuterSpace := value != strings.TrimSpace(value)
	if len(value) > sessions.MaxID || hasControl || hasOuterSpace {
		return fmt.Errorf("%s may have at most %d bytes, with no control character and no space at either end",
			field, sessions.MaxID)
	}
	return nil
}
