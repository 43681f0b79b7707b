package redact

import (
	"strings"
	"unicode"
)

// These weights say how much one character, after the one before it, counts against text that a person chose.
const (
	weightSeparator  = -5
	weightUsualPair  = -1
	weightClassShift = 2
	weightSymbol     = 2
	weightRarePair   = 4
	// weightOverlong is added for each small letter in a row after the first maxWordLength.
	weightOverlong = 2
	maxWordLength  = 12
	// maxOddness is the highest sum of weights that a stretch of words, numbers and abbreviations is allowed.
	maxOddness = 11
	// maxPasswordOddness is the same for text with the shape of a password: digits or symbols, but no separator.
	maxPasswordOddness = 7
)

// valueSeparators divide the words of a value.
const valueSeparators = "-_./:,;="

// usualFollowers gives the letters that often follow each letter in English and technical words.
// More than half of the pairs in random letters are missing from it.
var usualFollowers = map[rune]string{
	'a': "bcdfgiklmnprstuvwyz",
	'b': "aeilorsuy",
	'c': "acehikloprstuy",
	'd': "abdegiklorsuy",
	'e': "abcdefgilmnopqrstuvwxy",
	'f': "adefilortuy",
	'g': "aeghilnorsu",
	'h': "aeiortu",
	'i': "abcdefglmnoprstvxz",
	'j': "aosu",
	'k': "aeinosu",
	'l': "adeilostuy",
	'm': "abeilmopsuy",
	'n': "abcdefgiklnostuvy",
	'o': "abcdfgiklmnoprstuvw",
	'p': "aehiloprstuy",
	'q': "lu",
	'r': "abcdefghiklmnoprstuvwy",
	's': "acehiklopqstuy",
	't': "acdefhiloprstuy",
	'u': "abcdefgilmnprst",
	'v': "aeio",
	'w': "aehilnors",
	'x': "ceipty",
	'y': "ainpst",
	'z': "aeu",
}

// readsAsWords reports whether all of text is spelled like words, numbers and versions.
// It judges the oddest stretch, so that a readable prefix cannot make up for a random rest.
func readsAsWords(text string) bool {
	limit := maxOddness
	if !strings.ContainsAny(text, valueSeparators) && strings.TrimFunc(text, unicode.IsLetter) != "" {
		limit = maxPasswordOddness
	}
	oddness, wordLength := 0, 0
	var beforePrevious, previous rune
	for _, current := range text {
		oddness = max(0, oddness+weigh(previous, current))
		wordLength++
		if !isSmallLetter(current) {
			wordLength = 0
		}
		if wordLength > maxWordLength {
			oddness += weightOverlong
		}
		// Capitals rarely run into small letters.
		if unicode.IsUpper(beforePrevious) && unicode.IsUpper(previous) && unicode.IsLower(current) {
			oddness += weightClassShift
		}
		if oddness > limit {
			return false
		}
		beforePrevious, previous = previous, current
	}
	return true
}

// weigh returns the weight of a character that follows previous.
func weigh(previous, current rune) int {
	switch {
	case current > unicode.MaxASCII, previous > unicode.MaxASCII:
		return 0
	case strings.ContainsRune(valueSeparators, current):
		return weightSeparator
	case !isAlphanumeric(current):
		return weightSymbol
	case !isAlphanumeric(previous), unicode.IsDigit(previous) && unicode.IsDigit(current):
		return 0
	case unicode.IsDigit(previous), unicode.IsDigit(current), unicode.IsLower(previous) && unicode.IsUpper(current):
		return weightClassShift
	case strings.ContainsRune(usualFollowers[unicode.ToLower(previous)], unicode.ToLower(current)):
		return weightUsualPair
	}
	return weightRarePair
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

func isSmallLetter(c rune) bool { return 'a' <= c && c <= 'z' }
