// Package mcphttp holds what every client of MCP's HTTP transports needs: it builds requests and reads responses.
// Each client decides for itself what a failure means, and whether the request may be sent again.
package mcphttp

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// The media types of MCP over HTTP.
const (
	JSON        = "application/json"
	EventStream = "text/event-stream"
	// JSONOrEventStream is the Accept header of a POST, which a server may answer in either form.
	JSONOrEventStream = JSON + ", " + EventStream
)

// endSessionTimeout bounds the request that ends a session.
const endSessionTimeout = time.Second

// jsonContentType is shared by all requests, which saves each an allocation.
var jsonContentType = []string{JSON}

// NewRequest returns a request that uses header as it is, without a copy.
// If there is a body, it must be JSON, and its Content-Type is added to header.
func NewRequest(ctx context.Context, method string, to *url.URL, header http.Header, body []byte) *http.Request {
	request := &http.Request{
		Method: method,
		URL:    to,
		Header: header,
		Host:   header.Get("Host"),
	}
	if body != nil {
		header["Content-Type"] = jsonContentType
		request.ContentLength = int64(len(body))
		request.Body = io.NopCloser(bytes.NewReader(body))
		request.GetBody = func() (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(body)), nil
		}
	}
	return request.WithContext(ctx)
}

// SetRoutingHeaders repeats the method of a modern request in its headers, and the name of the tool, prompt or
// resource that it concerns. It returns that name, which is empty for a method that has none.
func SetRoutingHeaders(header http.Header, request *wire.Message) (name string) {
	setEncoded(header, wire.HeaderMethod, request.Method)
	name, hasName := wire.NameOf(request)
	if hasName {
		setEncoded(header, wire.HeaderName, name)
	}
	return name
}

// SetParamHeaders repeats in the headers of a modern tool call those arguments that the tool wants mirrored.
func SetParamHeaders(header http.Header, call *wire.Message, mirrored []wire.ParamHeader) {
	for _, param := range mirrored {
		if value, present := param.Value(call.Params); present {
			setEncoded(header, param.Name, value)
		}
	}
}

// setEncoded sets a header whose name is already in canonical form.
func setEncoded(header http.Header, name, value string) {
	header[name] = []string{wire.EncodeHeader(value)}
}

// EndSession tells a server that a legacy session is over. send must make a request with the given method, the
// session's headers and no body. A failure is ignored, since the client is leaving in any case.
func EndSession(send func(ctx context.Context, method string) (*http.Response, error)) {
	ctx, cancel := context.WithTimeout(context.Background(), endSessionTimeout)
	defer cancel()
	response, err := send(ctx, http.MethodDelete)
	if err == nil {
		Discard(response)
	}
}
