package redact

import (
	"slices"
	"strings"
)

const (
	// minTokenPiece is the shortest piece of a token that is masked, as when a server cuts or wraps it.
	minTokenPiece = 16
	// minProsePiece is the same for a secret that is a URL, a path or several words.
	// Short pieces of those are often ordinary text.
	minProsePiece = 64
	// anchorStride is the distance between the anchors of a form. Every piece that is masked holds a whole anchor.
	anchorStride = minTokenPiece - minSecretLength + 1
)

// span is a range of bytes in a text.
type span struct{ start, end int }

// formIndex finds the forms of secrets, and pieces of them, in one pass over a text.
// It is keyed by the bytes at each anchor, and never changes once it is built.
type formIndex map[string][]anchor

// anchor is a place in a form from which a match is extended in both directions.
type anchor struct {
	form   string
	offset int
	// minMatch is the length from which a match is masked.
	minMatch int
}

func newFormIndex(secrets []string) formIndex {
	var forms []string
	for _, secret := range secrets {
		forms = append(forms, echoedForms(secret)...)
	}
	slices.Sort(forms)
	index := formIndex{}
	for _, form := range slices.Compact(forms) {
		index.add(form)
	}
	return index
}

func (x formIndex) add(form string) {
	minPiece := minTokenPiece
	if strings.ContainsAny(form, " \n") || isLocation(form) {
		minPiece = minProsePiece
	}
	form = foldSpaces(form)
	last := len(form) - minSecretLength
	for position := 0; position < last+anchorStride; position += anchorStride {
		offset := min(position, last)
		key := form[offset : offset+minSecretLength]
		// A form that repeats itself would otherwise be compared once for each repetition.
		isRepeat := slices.ContainsFunc(x[key], func(known anchor) bool { return known.form == form })
		if !isRepeat || offset == last {
			x[key] = append(x[key], anchor{form: form, offset: offset, minMatch: min(minPiece, len(form))})
		}
	}
}

// foldSpaces writes each space as a plus sign, as form encoding does, so that the two compare equal.
func foldSpaces(text string) string { return strings.ReplaceAll(text, " ", "+") }

// findEscaped returns the spans of text that are secrets, as they stand or under up to depth layers of escapes.
func (x formIndex) findEscaped(text string, depth int) []span {
	if len(x) == 0 {
		return nil
	}
	spans := x.find(foldSpaces(text))
	if depth == 0 {
		return spans
	}
	unescaped, offsets := unescape(text)
	if len(offsets) == 0 {
		return spans
	}
	for _, found := range x.findEscaped(unescaped, depth-1) {
		spans = append(spans, span{start: offsets.original(found.start), end: offsets.original(found.end)})
	}
	return spans
}

func (x formIndex) find(text string) []span {
	var spans []span
	for position := 0; position+minSecretLength <= len(text); {
		next := position + 1
		for _, candidate := range x[text[position:position+minSecretLength]] {
			match := candidate.extend(text, position)
			if match.end-match.start >= candidate.minMatch {
				spans = append(spans, match)
				// A secret that overlaps this one and ends later is still found, by its last anchor.
				next = max(next, match.end-minSecretLength+1)
			}
		}
		position = next
	}
	return spans
}

// extend returns the longest span of text that agrees with the form when the anchor is laid at position.
func (a anchor) extend(text string, position int) span {
	before := 0
	for before < min(position, a.offset) && text[position-before-1] == a.form[a.offset-before-1] {
		before++
	}
	after := 0
	for after < min(len(text)-position, len(a.form)-a.offset) && text[position+after] == a.form[a.offset+after] {
		after++
	}
	return span{start: position - before, end: position + after}
}
