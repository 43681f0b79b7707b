package wire

import (
	"encoding/json"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// ToSDK converts a message for an SDK session, which saves parsing it a second time.
// The result does not use the frame of m.
func ToSDK(m *Message) (jsonrpc.Message, error) {
	id, err := toSDKID(m.ID)
	switch {
	case m.Method != "":
		request := &jsonrpc.Request{ID: id, Method: m.Method}
		if m.Params != nil {
			request.Params = json.RawMessage(m.Params.JSON())
		}
		return request, err
	case m.Error != nil:
		failure := &jsonrpc.Error{
			Code:    m.Error.Code,
			Message: m.Error.Message,
			Data:    json.RawMessage(m.Error.Data),
		}
		return &jsonrpc.Response{ID: id, Error: failure}, err
	default:
		return &jsonrpc.Response{ID: id, Result: json.RawMessage(m.Result.Clone())}, err
	}
}

func toSDKID(id jsontext.Value) (jsonrpc.ID, error) {
	if id == nil {
		return jsonrpc.ID{}, nil
	}
	if id.Kind() == kindString {
		return jsonrpc.MakeID(Unquote(id))
	}
	number, _ := strconv.ParseFloat(string(id), 64) // Parse admits only strings and numbers.
	return jsonrpc.MakeID(number)
}

// FromSDK converts a message that an SDK session writes.
func FromSDK(message jsonrpc.Message) (*Message, error) {
	// A result may be large, so it is taken as it is. Any other message is encoded and parsed.
	response, isResponse := message.(*jsonrpc.Response)
	if isResponse && response.Error == nil && len(response.Result) > 0 {
		fields, _ := ParseObject(response.Result) // A result need not be an object.
		return &Message{
			ID:     Encode(response.ID.Raw()),
			Result: jsontext.Value(response.Result),
			Fields: fields,
		}, nil
	}
	data, encodeErr := jsonrpc.EncodeMessage(message)
	m, parseErr := Parse(Frame{Bytes: data})
	return m, errors.Join(encodeErr, parseErr)
}
