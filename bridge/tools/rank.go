package tools

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/catalog"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// What a term counts for, by where it is found.
const (
	weightOfNameWord   = 3
	weightOfNamePrefix = 2
	weightOfText       = 1
	// Of two tools that match alike, the one with the plainer name is the likelier,
	// so each word of a name costs a little.
	costOfNameWord = 0.01
)

// candidate is a tool that matches some term.
type candidate struct {
	definition jsontext.Value
	// weights holds what each term counts for in this tool.
	weights []float64
	score   float64
}

// rank returns the definitions of the tools that match any term, best first.
// A term counts for more the fewer tools have it, and for more in a name than in a description.
func rank(tools []catalog.Listed, terms []string) []jsontext.Value {
	var candidates []candidate
	toolsWithTerm := make([]int, len(terms))
	for _, tool := range tools {
		c := match(tool, terms)
		for i, weight := range c.weights {
			if weight > 0 {
				toolsWithTerm[i]++
			}
		}
		if slices.Max(c.weights) > 0 {
			candidates = append(candidates, c)
		}
	}
	for term, count := range toolsWithTerm {
		rarity := math.Log(1 + float64(len(tools))/float64(max(count, 1)))
		for i := range candidates {
			candidates[i].score += candidates[i].weights[term] * rarity
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	definitions := make([]jsontext.Value, len(candidates))
	for i, c := range candidates {
		definitions[i] = c.definition
	}
	return definitions
}

func match(tool catalog.Listed, terms []string) candidate {
	definition, _ := wire.ParseObject(tool.Definition)
	name := words(tool.Name)
	text := strings.ToLower(definition.Text("title") + " " + definition.Text("description"))
	c := candidate{
		definition: tool.Definition,
		weights:    make([]float64, len(terms)),
		score:      -costOfNameWord * float64(len(name)),
	}
	for i, term := range terms {
		c.weights[i] = weigh(term, name, text)
	}
	return c
}

// weigh returns what a term counts for in a tool with these words in its name, and this text.
func weigh(term string, name []string, text string) float64 {
	stem := term
	if len(term) > 3 {
		stem = strings.TrimSuffix(term, "s")
	}
	beginsWithStem := func(word string) bool { return strings.HasPrefix(word, stem) }
	var weight float64
	if slices.Contains(name, term) {
		weight = weightOfNameWord
	} else if len(stem) > 2 && slices.ContainsFunc(name, beginsWithStem) {
		weight = weightOfNamePrefix
	}
	if strings.Contains(text, stem) {
		weight += weightOfText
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
	isSeparator := func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }
	return strings.FieldsFunc(spaced.String(), isSeparator)
}
