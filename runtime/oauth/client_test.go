package oauth

import (
	"errors"
	"io"
	"net/http"
	"testing"
	"testing/iotest"
)

func TestAnEventStreamIsNoDocumentAndIsNotRead(t *testing.T) {
	response := &http.Response{Header: http.Header{"Content-Type": {"text/event-stream; charset=utf-8"}}, Body: io.NopCloser(iotest.ErrReader(errors.New("read")))}
	if found, err := decodeJSON(response, new(struct{})); found || err != nil {
		t.Errorf("got %t, %v", found, err)
	}
}
