// Package gatewayproto implements version 4 of the Gateway's WebSocket protocol: its frames, its payloads, the device
// proof, and a client for one connection.
package gatewayproto

import (
	"context"
	"errors"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// Version is the only version of the protocol that is supported.
	Version = 4
	// MaxHandshakeBytes limits the size of a frame before the Gateway has sent its Hello.
	MaxHandshakeBytes = 64 << 10
	// MaxFrameBytes limits the size of a frame after the Hello.
	MaxFrameBytes = 25 << 20
	// HandshakeTimeout limits the time from the WebSocket upgrade to the Hello.
	HandshakeTimeout = 15 * time.Second
	// TickInterval is how often a Gateway shows that it is alive, unless its Hello says otherwise.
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

// Frame is one WebSocket text message. A request has ID, Method and Params. Its response has the same ID, OK, and
// either Payload or Error. An event has Event, Payload and Seq.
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

// Details gives the specific cause of an Error.
type Details struct {
	Code Code `json:"code,omitempty"`
	// RequestID names a pending pairing.
	RequestID string `json:"requestId,omitempty"`
}

// Code classifies an Error or its Details for programs.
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
	return &Error{
		Code:    InvalidRequest,
		Message: message,
		Details: Details{Code: detail},
	}
}

// lenient accepts the unpaired surrogates that JavaScript peers produce when they truncate a string.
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

// ErrMalformed reports a WebSocket message that is not a Frame. The socket is still usable.
var ErrMalformed = errors.New("the message is not a Gateway frame")

// ReadFrame reads the next frame. If ctx ends first, the socket is closed.
func ReadFrame(ctx context.Context, socket *websocket.Conn) (Frame, error) {
	_, data, err := socket.Read(ctx)
	if err != nil {
		return Frame{}, err
	}
	frame, err := Decode[Frame](data)
	if err != nil {
		return Frame{}, ErrMalformed
	}
	return frame, nil
}
