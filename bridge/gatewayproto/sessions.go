package gatewayproto

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The methods, other than those of an ApprovalKind.
const (
	MethodConnect    = "connect"
	MethodSubscribe  = "sessions.subscribe"
	MethodList       = "sessions.list"
	MethodDescribe   = "sessions.describe"
	MethodMessages   = "sessions.get"
	MethodGetMessage = "chat.message.get"
	MethodSend       = "send"
	// MethodListRouted is our extension. It is like MethodList, but returns only the sessions that have a route,
	// and can filter them by ListParams.Channel.
	MethodListRouted = "sessions.listRouted"
)

// The events, other than those of an ApprovalKind.
const (
	EventChallenge = "connect.challenge"
	EventTick      = "tick"
	EventShutdown  = "shutdown"
	EventMessage   = "session.message"
)

// ListParams asks for the most recently updated sessions.
type ListParams struct {
	Limit  int    `json:"limit,omitzero"`
	Search string `json:"search,omitempty"`
	// Channel is for MethodListRouted only.
	Channel string `json:"channel,omitempty"`
	Include
}

// Include asks for the fields of a Row that come from its transcript.
type Include struct {
	DerivedTitles bool `json:"includeDerivedTitles,omitzero"`
	LastMessage   bool `json:"includeLastMessage,omitzero"`
}

// ListResult holds sessions, newest first.
type ListResult struct {
	Sessions []Row `json:"sessions"`
}

// DescribeParams asks for one session.
type DescribeParams struct {
	Key string `json:"key"`
	Include
}

// DescribeResult holds one session. Session is nil for an unknown key.
type DescribeResult struct {
	Session *Row `json:"session"`
}

// MessagesParams asks for the last messages of a transcript.
type MessagesParams struct {
	Key   string `json:"key"`
	Limit int    `json:"limit,omitzero"`
}

// MessagesResult holds messages, oldest first.
type MessagesResult struct {
	Messages []jsontext.Value `json:"messages"`
	// Truncated is our extension. It means that older messages within the limit were left out because of their size.
	Truncated bool `json:"truncated,omitzero"`
}

// GetMessageParams asks for one message.
type GetMessageParams struct {
	SessionKey string `json:"sessionKey"`
	MessageID  string `json:"messageId"`
}

// GetMessageResult holds a message, or the reason why there is none.
type GetMessageResult struct {
	OK                bool           `json:"ok"`
	Message           jsontext.Value `json:"message,omitzero"`
	UnavailableReason string         `json:"unavailableReason,omitempty"`
}

// SendParams asks for a message to be delivered.
type SendParams struct {
	Route
	Message        string `json:"message"`
	SessionKey     string `json:"sessionKey"`
	IdempotencyKey string `json:"idempotencyKey"`
}

// SendResult confirms a delivery.
type SendResult struct {
	RunID     string `json:"runId"`
	MessageID string `json:"messageId"`
	Channel   string `json:"channel"`
}

// ThreadID names a thread. Some channels number theirs, so it is read from a string or a number.
type ThreadID string

// UnmarshalJSONFrom keeps a number's digits as they were written.
func (t *ThreadID) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	if value.Kind() == jsontext.KindNumber {
		*t = ThreadID(value)
		return nil
	}
	text, err := Decode[string](value)
	*t = ThreadID(text)
	return err
}

// Route is where replies to a session go.
type Route struct {
	Channel   string   `json:"channel,omitempty"`
	To        string   `json:"to,omitempty"`
	AccountID string   `json:"accountId,omitempty"`
	ThreadID  ThreadID `json:"threadId,omitempty"`
}

// LastRoute is a Route under the field names that rows and events use at their top level.
type LastRoute struct {
	Channel   string   `json:"lastChannel,omitempty"`
	To        string   `json:"lastTo,omitempty"`
	AccountID string   `json:"lastAccountId,omitempty"`
	ThreadID  ThreadID `json:"lastThreadId,omitempty"`
}

// Origin is where a session began.
type Origin struct {
	Provider  string   `json:"provider,omitempty"`
	AccountID string   `json:"accountId,omitempty"`
	ThreadID  ThreadID `json:"threadId,omitempty"`
}

// Titles are the names by which people know a session.
type Titles struct {
	Label              string `json:"label,omitempty"`
	DisplayName        string `json:"displayName,omitempty"`
	DerivedTitle       string `json:"derivedTitle,omitempty"`
	LastMessagePreview string `json:"lastMessagePreview,omitempty"`
}

// Row describes a session.
type Row struct {
	Key             string `json:"key"`
	Channel         string `json:"channel,omitempty"`
	DeliveryContext Route  `json:"deliveryContext,omitzero"`
	LastRoute
	Origin Origin `json:"origin,omitzero"`
	Titles
	UpdatedAt *int64 `json:"updatedAt"`
}

// Route gathers the route from the places where a Gateway may put it, and reports whether a reply can follow it.
func (r Row) Route() (Route, bool) {
	delivery := r.DeliveryContext
	channel := firstNonBlank(delivery.Channel, r.LastRoute.Channel, r.Channel, r.Origin.Provider)
	route := Route{
		Channel:   strings.ToLower(channel),
		To:        firstNonBlank(delivery.To, r.LastRoute.To),
		AccountID: firstNonBlank(delivery.AccountID, r.LastRoute.AccountID, r.Origin.AccountID),
		ThreadID:  firstNonBlank(delivery.ThreadID, r.LastRoute.ThreadID, r.Origin.ThreadID),
	}
	return route, route.Channel != "" && route.To != ""
}

// firstNonBlank returns the first text that is more than white space, trimmed.
func firstNonBlank[S ~string](texts ...S) S {
	for _, text := range texts {
		if trimmed := strings.TrimSpace(string(text)); trimmed != "" {
			return S(trimmed)
		}
	}
	return ""
}

// MessageEvent announces a message that was added to a transcript.
type MessageEvent struct {
	SessionKey    string         `json:"sessionKey"`
	Message       jsontext.Value `json:"message,omitzero"`
	MessageID     string         `json:"messageId,omitempty"`
	MessageSeq    int64          `json:"messageSeq,omitzero"`
	SenderIsOwner bool           `json:"senderIsOwner,omitzero"`
	LastRoute
}
