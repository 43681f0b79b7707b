package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

func parse(text string) (*Message, error) { return Parse(Frame{Bytes: []byte(text)}) }

func TestPayloadsKeepTheirBytes(t *testing.T) {
	const payload = `{ "z":9007199254740993, "a":1.10,"big":1e400, "s":"\u00e9\ud83d<", "a":2 }`
	m, err := parse(`{"result" : ` + payload + `,"jsonrpc":"2.0","id":9007199254740993}`)
	if err != nil {
		t.Fatal(err)
	}
	if want := `{"jsonrpc":"2.0","id":9007199254740993,"result":` + payload + `}`; string(m.JSON()) != want {
		t.Errorf("got %s, want %s", m.JSON(), want)
	}
	m, err = parse(`{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"n\u0061me":"a","arguments":` + payload + `}}`)
	if err != nil || m.Params.Text("name") != "a" || string(m.Params.Get("arguments")) != payload {
		t.Errorf("got %s, %v", m.JSON(), err)
	}
}

func TestMalformedMessagesAreRefused(t *testing.T) {
	const head = `{"jsonrpc":"2.0","id":1,"method":"m",`
	for text, invalid := range map[string]bool{
		``: false, `banner`: false, head + `"params":{"a":NaN}}`: false, head + `"params":{}} x`: false,
		`[]`: true, `{"level":"info"}`: true, `{"jsonrpc":"2.0","id":1}`: true, `{"jsonrpc":"2.0","id":null,"method":"m"}`: true,
		head + `"params":[]}`: true, head + `"method":"n"}`: true,
		head + `"params":{"name":"a","name":"b"}}`: true, head + `"params":{"name":"a","Name":"b"}}`: true,
	} {
		if _, err := parse(text); err == nil || errors.Is(err, ErrInvalid) != invalid {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestKeyLimit(t *testing.T) {
	var object Object
	for i := range MaxMembers {
		object = object.With(strconv.Itoa(i), Quote(""))
	}
	if object.CheckUnique() != nil || object.With("more", Quote("")).CheckUnique() == nil {
		t.Errorf("the limit is not %d keys", MaxMembers)
	}
}

func TestSalvageFindsTheIDAtEitherEnd(t *testing.T) {
	for _, c := range []struct{ head, tail, want string }{
		{`{"jsonrpc":"2.0","id":7,"result":{"content":[{"te`, `"id":3}]}}`, "7"},
		{`{"result":{"id":3,"content":[{"te`, `xt"}]},"jsonrpc":"2.0","id":8}`, "8"},
		{`{"result":{"content":[{"te`, `"id":3}]}}`, ""},
		{`{"level":"info","id":3,`, `"id":3}`, ""},
	} {
		if got := SalvageID([]byte(c.head), []byte(c.tail)); string(got) != c.want {
			t.Errorf("%s…%s: got %q, want %q", c.head, c.tail, got, c.want)
		}
	}
}

type chunked struct {
	io.Reader
	size int
}

func (c chunked) Read(p []byte) (int, error) { return c.Reader.Read(p[:min(len(p), c.size)]) }

func TestLinesSurviveAnyChunking(t *testing.T) {
	const limit = 300_000
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 100, initialBuffer - 1, initialBuffer, smallFrame - 1, smallFrame, 40_000, limit, limit + 1, 3 * limit}), 1, 6).Draw(t, "sizes")
		var input bytes.Buffer
		line := func(i int) string { return strings.Repeat(string(rune('a'+i)), sizes[i]) }
		for i := range sizes {
			input.WriteString(line(i) + rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end"))
		}
		reader := NewLineReader(chunked{&input, rapid.IntRange(500, 1<<20).Draw(t, "chunk")}, limit)
		frames := make([]Frame, len(sizes))
		for i, size := range sizes {
			var err error
			frames[i], err = reader.Next()
			if _, tooLarge := errors.AsType[*TooLargeError](err); tooLarge != (size > limit) {
				t.Fatalf("line %d: %v", i, err)
			}
		}
		if _, err := reader.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last line: %v", err)
		}
		for i := range frames {
			if sizes[i] <= limit && string(frames[i].Bytes) != line(i) {
				t.Fatalf("line %d changed", i)
			}
			frames[i].Release()
		}
	})
}

func TestReadFrameLimit(t *testing.T) {
	const limit = 100_000
	for _, size := range []int{limit, limit + 1} {
		for _, length := range []int64{-1, int64(size)} {
			frame, err := ReadFrame(bytes.NewReader(make([]byte, size)), length, limit)
			if (err == nil) != (size == limit) || err == nil && len(frame.Bytes) != size {
				t.Errorf("size %d, length %d: got %d bytes, %v", size, length, len(frame.Bytes), err)
			}
		}
	}
}

func TestEventsJoinDataAndRememberTheLastID(t *testing.T) {
	var events EventReader
	events.Attach(iotest.OneByteReader(strings.NewReader(": hi\r\nid: 1\r\nretry: 250\r\ndata:\r\n\r\nevent: endpoint\ndata: a\ndata:b\nid: 2\n\nid: 3\ndata: cut")))
	event, err := events.Next()
	if err != nil || event.Type != "endpoint" || string(event.Data.Bytes) != "a\nb" {
		t.Errorf("got %+v, %v", event, err)
	}
	if _, err = events.Next(); !errors.Is(err, io.EOF) || events.LastID != "2" || events.Retry.Milliseconds() != 250 {
		t.Errorf("got %v, id %q, retry %v", err, events.LastID, events.Retry)
	}
}

func TestWriterKeepsOneMessageToALine(t *testing.T) {
	var out bytes.Buffer
	w := NewLineWriter(&out, func(err error) { t.Error(err) })
	_, _ = w.Send(&Message{ID: []byte("1"), Result: []byte("{\r\n\"a\":\"\\n\"\n}")})
	if err := w.Flush(t.Context()); err != nil || out.String() != `{"jsonrpc":"2.0","id":1,"result":{  "a":"\n" }}`+"\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestWriterRefusesPastItsBacklogAndKnowsWhatWasNotSent(t *testing.T) {
	r, pipe := io.Pipe()
	w := NewLineWriter(pipe, func(error) {})
	big := &Message{ID: []byte("1"), Result: Quote(strings.Repeat("x", MaxBacklog/2))}
	first, _ := w.Send(big)
	if _, err := r.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	_, _ = w.Send(big)
	last, err := w.Send(big)
	if _, refused := w.Send(big); err != nil || !errors.Is(refused, ErrBacklog) {
		t.Fatalf("got %v, then %v", err, refused)
	}
	_ = r.Close()
	if w.Flush(context.Background()) == nil || !w.Reached(first) || w.Reached(last) {
		t.Errorf("reached: first %v, last %v", w.Reached(first), w.Reached(last))
	}
}

func TestHeaderValuesRoundTrip(t *testing.T) {
	for value, want := range map[string]string{
		"us-west1": "us-west1", " padded ": "=?base64?IHBhZGRlZCA=?=", "世界": "=?base64?5LiW55WM?=", "=?base64?x?=": "=?base64?PT9iYXNlNjQ/eD89?=",
	} {
		if back, err := DecodeHeader(EncodeHeader(value)); EncodeHeader(value) != want || back != value || err != nil {
			t.Errorf("%q: got %q and back %q, %v", value, EncodeHeader(value), back, err)
		}
	}
}

func TestParamHeaders(t *testing.T) {
	headers, err := ParamHeaders([]byte(`{"properties":{"x-mcp-header":{},"o":{"properties":{"n":{"type":"integer","x-mcp-header":"N"}}}}}`))
	if err != nil || len(headers) != 1 {
		t.Fatalf("got %v, %v", headers, err)
	}
	if got, ok := headers[0].Value(Object{}.With("arguments", []byte(`{"o":{"n":42.0}}`))); headers[0].Name != "Mcp-Param-N" || got != "42" || !ok {
		t.Errorf("got %s: %q", headers[0].Name, got)
	}
	for _, properties := range []string{
		`"a":{"type":"number","x-mcp-header":"A"}`, `"a":{"type":"string","x-mcp-header":"a b"}`, `"a":{"items":{"type":"string","x-mcp-header":"A"}}`,
		`"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}`,
	} {
		if _, err := ParamHeaders([]byte(`{"properties":{` + properties + `}}`)); err == nil {
			t.Errorf("%s was accepted", properties)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"m","params":{"a":[1,{}]}}`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":"a","result":{"a":1},"error":{"code":1,"message":""}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Parse(Frame{Bytes: data})
		if err != nil {
			SalvageID(data, data)
			return
		}
		if line := m.AppendLine(nil); !jsontext.Value(line).IsValid(Lenient) || bytes.Count(line, []byte("\n")) != 1 {
			t.Errorf("%q became %q", data, line)
		}
	})
}

func TestLoneMessagesStayWholeAndInOrderWhenThePipeFills(t *testing.T) {
	r, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer pipe.Close()
	w := NewLineWriter(pipe, func(err error) { t.Error(err) })
	var want []byte
	for i := range 400 {
		m := &Message{ID: []byte(strconv.Itoa(i)), Result: Quote(strings.Repeat("x", i/(2*batchProbeInterval)*600))}
		want = m.AppendLine(want)
		if _, err := w.Send(m); err != nil {
			t.Fatal(err)
		}
		if i < 2*batchProbeInterval {
			_ = w.Flush(t.Context())
		}
	}
	got := make([]byte, len(want))
	if _, err := io.ReadFull(r, got); err != nil || !bytes.Equal(got, want) || w.Flush(t.Context()) != nil {
		t.Errorf("the lines changed: %v", err)
	}
}
