package wire

import (
	"encoding/json"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// ToSDK converts a message for an SDK session, sparing it a second parse. It shares no bytes with m.
func ToSDK(m *Message) (jsonrpc.Message, error) {
	var (
		id  jsonrpc.ID
		err error
	)
	if m.ID.Kind() == '"' {
		id, err = jsonrpc.MakeID(Unquote(m.ID))
	} else if m.ID != nil {
		number, _ := strconv.ParseFloat(string(m.ID), 64) // Parse admits only numbers and strings.
		id, err = jsonrpc.MakeID(number)
	}
	switch {
	case m.Method != "" && m.Params != nil:
		return &jsonrpc.Request{ID: id, Method: m.Method, Params: json.RawMessage(m.Params.JSON())}, err
	case m.Method != "":
		return &jsonrpc.Request{ID: id, Method: m.Method}, err
	case m.Error != nil:
		return &jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: m.Error.Code, Message: m.Error.Message, Data: json.RawMessage(m.Error.Data)}}, err
	}
	return &jsonrpc.Response{ID: id, Result: json.RawMessage(m.Result.Clone())}, err
}

// FromSDK converts what an SDK session writes.
func FromSDK(message jsonrpc.Message) (*Message, error) {
	if response, ok := message.(*jsonrpc.Response); ok && response.Error == nil && len(response.Result) > 0 {
		fields, _ := ParseObject(response.Result) // A result need not be an object.
		return &Message{ID: Encode(response.ID.Raw()), Result: jsontext.Value(response.Result), Fields: fields}, nil
	}
	data, err := jsonrpc.EncodeMessage(message)
	m, parseErr := Parse(Frame{Bytes: data})
	return m, errors.Join(err, parseErr)
}
