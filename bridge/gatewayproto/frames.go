// Package gatewayproto is the Gateway's WebSocket protocol, version 4: its frames,
// its payloads, the device proof, and a client for one connection.
package gatewayproto

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// Version is the only protocol version spoken.
	Version = 4
	// MaxHandshakeBytes bounds a frame before the hello.
	MaxHandshakeBytes = 64 << 10
	// MaxFrameBytes bounds one after it.
	MaxFrameBytes = 25 << 20
	// HandshakeTimeout bounds the time from the upgrade to the hello.
	HandshakeTimeout = 15 * time.Second
	// TickInterval is how often a Gateway shows that it is alive, unless its hello says otherwise.
	TickInterval = 30 * time.Second
)

// FrameType tells requests, responses and events apart.
type FrameType string

// The frame types.
const (
	Request  FrameType = "req"
	Response FrameType = "res"
	Event    FrameType = "event"
)

// Frame is one WebSocket text message.
type Frame struct {
	Type    FrameType      `json:"type"`
	ID      string         `json:"id,omitempty"`
	Method  string         `json:"method,omitempty"`
	Params  jsontext.Value `json:"params,omitzero"`
	OK      *bool          `json:"ok,omitzero"`
	Error   *Error         `json:"error,omitzero"`
	Event   string         `json:"event,omitempty"`
	Payload jsontext.Value `json:"payload,omitzero"`
	// Seq numbers the events of one connection.
	Seq int64 `json:"seq,omitzero"`
}

// Error is a Gateway's refusal of a request.
type Error struct {
	Code    Code    `json:"code"`
	Message string  `json:"message"`
	Details Details `json:"details,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// Details narrows an Error.
type Details struct {
	Code Code `json:"code,omitempty"`
	// RequestID names a pending pairing.
	RequestID string `json:"requestId,omitempty"`
}

// Code classes an Error or its Details.
type Code string

// The codes of an Error.
const (
	InvalidRequest Code = "INVALID_REQUEST"
	Forbidden      Code = "FORBIDDEN"
	Unavailable    Code = "UNAVAILABLE"
	NotPaired      Code = "NOT_PAIRED"
)

// The codes of Details.
const (
	ProtocolMismatch Code = "PROTOCOL_MISMATCH"
	TokenMissing     Code = "AUTH_TOKEN_MISSING"
	TokenMismatch    Code = "AUTH_TOKEN_MISMATCH"
	PasswordMismatch Code = "AUTH_PASSWORD_MISMATCH"
	RateLimited      Code = "AUTH_RATE_LIMITED"
	SignatureInvalid Code = "DEVICE_AUTH_SIGNATURE_INVALID"
	SignatureExpired Code = "DEVICE_AUTH_SIGNATURE_EXPIRED"
	NonceMismatch    Code = "DEVICE_AUTH_NONCE_MISMATCH"
	PairingRequired  Code = "PAIRING_REQUIRED"
	MissingScope     Code = "MISSING_SCOPE"
)

// Invalid returns an InvalidRequest error. The detail may be empty.
func Invalid(detail Code, message string) *Error {
	return &Error{Code: InvalidRequest, Message: message, Details: Details{Code: detail}}
}

// lenient lets through the half surrogate pairs that JavaScript peers leave when they cut a string short.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

// Encode returns the JSON of a frame or payload. Raw values keep their numbers, escapes and key order.
func Encode[T any](value T) (jsontext.Value, error) { return json.Marshal(value, lenient) }

// Decode reads a frame or payload, ignoring unknown fields. Absent data gives the zero value.
func Decode[T any](data []byte) (T, error) {
	var value T
	if len(data) == 0 {
		return value, nil
	}
	err := json.Unmarshal(data, &value, lenient)
	return value, err
}
