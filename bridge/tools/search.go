package tools

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	defaultMatches = 8
	// MaxMatches bounds the tools that one search returns.
	MaxMatches = 50
	// MaxTerms bounds the words of a query that count.
	MaxTerms = 32

	searchTools = `[{"name":"search_tools","description":"Find tools by what they do. Returns the best matches with their input schemas; run one with call_tool.",` +
		`"inputSchema":{"type":"object","properties":{"query":{"type":"string","description":"A few words, such as: create github issue"},` +
		`"limit":{"type":"integer","minimum":1,"maximum":50}},"required":["query"]},"annotations":{"readOnlyHint":true}},` +
		`{"name":"call_tool","description":"Run a tool that search_tools found.",` +
		`"inputSchema":{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object"}},"required":["name"]}}]`
)

// searchCall serves tools/call for an agent that is shown only searchTools.
func (r *request) searchCall(ctx context.Context) *wire.Message {
	arguments := r.params.Object("arguments")
	switch r.params.Text("name") {
	case "search_tools":
		return r.search(ctx, arguments)
	case "call_tool":
		if arguments.Text("name") == "" {
			return toolError("call_tool needs the name of a tool; find one with search_tools")
		}
		if r.params = r.params.With("name", arguments.Get("name")).With("arguments", jsontext.Value("{}")); arguments.Has("arguments") {
			r.params = r.params.With("arguments", arguments.Get("arguments"))
		}
		return r.forward(ctx)
	}
	return wire.Failure(wire.CodeInvalidParams, "only search_tools and call_tool are offered here; pass the name to call_tool")
}

func (r *request) search(ctx context.Context, arguments wire.Object) *wire.Message {
	limit, err := defaultMatches, error(nil)
	if arguments.Has("limit") {
		limit, err = strconv.Atoi(string(arguments.Get("limit")))
	}
	terms := words(arguments.Text("query"))
	if err != nil || limit < 1 || limit > MaxMatches || len(terms) == 0 {
		return toolError("search_tools needs a query with a word in it, and takes a limit from 1 to " + strconv.Itoa(MaxMatches))
	}
	r.bridge.Pool.AwaitStart(ctx, r.Scope)
	view, _, err := r.bridge.Pool.ViewOf(r.call())
	if err != nil {
		return toolError(err.Error())
	}
	matches := rank(view.Tools(r.Scope, r.agent.Modern), terms[:min(len(terms), MaxTerms)])
	return pool.StructuredResult(wire.Object{}.
		With("tools", wire.Array(matches[:min(len(matches), limit)])).
		With("matches", wire.Encode(len(matches))).JSON())
}

// rank returns the definitions of the tools that match any term, best first.
// A term counts for more the fewer tools have it, and for more in a name than in a description.
func rank(tools []pool.Listed, terms []string) []jsontext.Value {
	type candidate struct {
		pool.Listed
		weights []float64
		score   float64
	}
	var candidates []candidate
	having := make([]int, len(terms))
	for _, tool := range tools {
		definition, _ := wire.ParseObject(tool.Definition)
		name, text := words(tool.Name), strings.ToLower(definition.Text("title")+" "+definition.Text("description"))
		c := candidate{Listed: tool, weights: make([]float64, len(terms))}
		for i, term := range terms {
			if c.weights[i] = weigh(term, name, text); c.weights[i] > 0 {
				having[i]++
			}
		}
		if slices.Max(c.weights) > 0 {
			c.score = -0.01 * float64(len(name)) // Of two tools that match alike, the plainer name is the likelier.
			candidates = append(candidates, c)
		}
	}
	for i := range candidates {
		for j, weight := range candidates[i].weights {
			candidates[i].score += weight * math.Log(1+float64(len(tools))/float64(max(having[j], 1)))
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	definitions := make([]jsontext.Value, len(candidates))
	for i, c := range candidates {
		definitions[i] = c.Definition
	}
	return definitions
}

func weigh(term string, name []string, text string) (weight float64) {
	stem := term
	if len(term) > 3 {
		stem = strings.TrimSuffix(term, "s")
	}
	if slices.Contains(name, term) {
		weight = 3
	} else if len(stem) > 2 && slices.ContainsFunc(name, func(word string) bool { return strings.HasPrefix(word, stem) }) {
		weight = 2
	}
	if strings.Contains(text, stem) {
		weight++
	}
	return weight
}

// words splits text into lower-case words, also within camelCase.
func words(text string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) })
}
