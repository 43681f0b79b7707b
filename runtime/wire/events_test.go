package wire

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEventsAreReadWithEveryLineEnd(t *testing.T) {
	const stream = ByteOrderMark + "data: a\n\n: comment\nid: 7\ndata: b\ndata: c\n\n"
	for _, lineEnd := range []string{"\n", "\r", "\r\n"} {
		text := strings.ReplaceAll(stream, "\n", lineEnd)
		for _, source := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var events EventReader
			events.Attach(source)
			var got []string
			for event, err := events.Next(); err == nil; event, err = events.Next() {
				got = append(got, string(event.Data.Bytes))
			}
			if !slices.Equal(got, []string{"a", "b\nc"}) || events.LastID != "7" {
				t.Errorf("%q: got %q, and the id %q", lineEnd, got, events.LastID)
			}
		}
	}
}
