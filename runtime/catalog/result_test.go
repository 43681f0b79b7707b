package catalog

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func TestAValueThatIsNoObjectStillFitsTheListedSchema(t *testing.T) {
	const (
		list    = `{"structuredContent":[1]}`
		wrapped = `{"result":[1]}`
	)
	for _, c := range []struct {
		schema, result, structured string
		isMarked                   bool
	}{
		{`{"type":"object","properties":{"a":{}},"required":[]}`, list, wrapped, false},
		{`{"type":"object","title":"T","additionalProperties":{ }}`, list, wrapped, false},
		{`{"type":"array"}`, list, "", false},
		{`{"type":"object"}`, `{"structuredContent":[1],"isError":true}`, "", false},
		{`{"type":"object","required":["a"]}`, list, "", true},
		{`{"type":"object","additionalProperties":false}`, list, "", true},
		{`{"type":"object","properties":{"result":{"type":"string"}}}`, list, "", true},
		{`{"type":"object","minProperties":2}`, list, "", true},
		{`{"type":"object"}`, `{"content":[{"type":"text","text":"[1]"}],"structuredContent":null}`, "", true},
	} {
		view, _ := inventoryOf(spec.Access{}, `{"name":"t","outputSchema":`+c.schema+`}`)
		reply := &wire.Message{Result: jsontext.Value(c.result)}
		reply.Fields, _ = wire.ParseObject(reply.Result)
		view.Find("s", "t").AdaptResult(reply, false)

		got := string(reply.Result)
		isMarked := strings.Contains(got, mismatchNote) && reply.Fields.Has("isError")
		hasText := strings.Contains(got, `"text":"[1]"`)
		if string(reply.Fields.Get("structuredContent")) != c.structured || isMarked != c.isMarked || !hasText {
			t.Errorf("%s under %s became %s", c.result, c.schema, got)
		}
	}
}
