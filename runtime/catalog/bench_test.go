package catalog

import (
	"fmt"
	"testing"
)

func BenchmarkFilterTenThousandTools(b *testing.B) {
	const format = `{"name":"tool_%d","description":"` +
		`Searches the records of a project, and returns those that match.",` +
		`"inputSchema":{"type":"object","properties":{"query":{"type":"string","description":"What to look for."},` +
		`"limit":{"type":"integer","minimum":1},"tags":{"type":"array","items":{"type":"string"}}},` +
		`"required":["query"]},"annotations":{"readOnlyHint":true}}`
	definitions := make([]string, 10_000)
	for i := range definitions {
		definitions[i] = fmt.Sprintf(format, i)
	}
	source := Source{Server: "s", Lists: catalogOf(definitions...)}
	b.ReportAllocs()
	for b.Loop() {
		Filter(source)
	}
}
