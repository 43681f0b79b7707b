package hub

import (
	"context"
	"errors"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
)

// unknownRequestID is the id of the response to a frame that is not a request with an id.
const unknownRequestID = "invalid"

func eventFrame(name string, payload jsontext.Value) gatewayproto.Frame {
	return gatewayproto.Frame{
		Type:    gatewayproto.Event,
		Event:   name,
		Payload: payload,
	}
}

// responseFrame returns the response to a request: its payload, or its error if it has one.
func responseFrame(id string, payload jsontext.Value, err error) gatewayproto.Frame {
	if err != nil {
		return errorFrame(id, err)
	}
	return gatewayproto.Frame{
		Type:    gatewayproto.Response,
		ID:      id,
		OK:      new(true),
		Payload: payload,
	}
}

// errorFrame returns a failed response. An error that is not a *gatewayproto.Error gets the code Unavailable.
func errorFrame(id string, err error) gatewayproto.Frame {
	refusal, ok := errors.AsType[*gatewayproto.Error](err)
	if !ok {
		refusal = &gatewayproto.Error{Code: gatewayproto.Unavailable, Message: err.Error()}
	}
	return gatewayproto.Frame{
		Type:  gatewayproto.Response,
		ID:    id,
		OK:    new(false),
		Error: refusal,
	}
}

func writeFrame(ctx context.Context, socket *websocket.Conn, frame gatewayproto.Frame) error {
	data, err := gatewayproto.Encode(frame)
	if err != nil {
		return err
	}
	return socket.Write(ctx, websocket.MessageText, data)
}
