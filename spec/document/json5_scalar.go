package document

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// lineTerminators are the characters that end a line in JSON5.
	lineTerminators    = "\n\r\u2028\u2029"
	zeroWidthNonJoiner = '\u200C'
	zeroWidthJoiner    = '\u200D'

	// maxHexDigits bounds a hexadecimal number, whose conversion takes more than linear time.
	maxHexDigits = 256
)

// parseIdentifier reads a key without quotes. It returns "" if there is none at the offset.
func (p *parser) parseIdentifier() string {
	var name []byte
	for {
		r, size := utf8.DecodeRuneInString(p.text[p.offset:])
		if escaped, ok := p.peekHexEscape(`\u`, 4); ok {
			r = escaped
			size = len(`\u0000`)
		}
		allowed := startsIdentifier(r) || (len(name) > 0 && continuesIdentifier(r))
		if !allowed {
			return string(name)
		}
		name = utf8.AppendRune(name, r)
		p.offset += size
	}
}

// startsIdentifier reports whether r is allowed anywhere in an identifier, even as its first character.
func startsIdentifier(r rune) bool {
	return r == '$' || r == '_' || unicode.IsLetter(r) || unicode.Is(unicode.Nl, r)
}

// continuesIdentifier reports whether r is one of the further characters that are allowed after the first.
func continuesIdentifier(r rune) bool {
	if r == zeroWidthNonJoiner || r == zeroWidthJoiner {
		return true
	}
	return unicode.In(r, unicode.Nd, unicode.Mn, unicode.Mc, unicode.Pc)
}

// peekHexEscape decodes an escape that consists of prefix and so many hexadecimal digits. It consumes nothing.
func (p *parser) peekHexEscape(prefix string, digits int) (rune, bool) {
	rest, ok := strings.CutPrefix(p.text[p.offset:], prefix)
	if !ok || len(rest) < digits {
		return 0, false
	}
	code, err := strconv.ParseUint(rest[:digits], 16, 16)
	return rune(code), err == nil
}

// parseString reads a string in single or double quotes. One without escapes is not copied.
func (p *parser) parseString() string {
	quote := p.text[p.offset]
	p.offset++

	// unescaped holds the content that comes before start.
	var unescaped []byte
	start := p.offset
	for {
		switch c := p.peek(); {
		case p.atEnd(), c == '\n', c == '\r':
			p.fail("the string is not closed on its line", `add the closing quote, or write a line break as \n`)
			return ""
		case c == quote:
			content := string(unescaped) + p.text[start:p.offset]
			p.offset++
			return content
		case c == '\\':
			unescaped = append(unescaped, p.text[start:p.offset]...)
			unescaped = p.appendEscape(unescaped)
			start = p.offset
		default:
			p.offset++
		}
	}
}

// appendEscape consumes the escape at the offset, and appends the character that it stands for.
func (p *parser) appendEscape(out []byte) []byte {
	if r, ok := p.parseHexEscape(); ok {
		return utf8.AppendRune(out, r)
	}
	backslash := p.offset
	r, size := utf8.DecodeRuneInString(p.text[backslash+1:])
	p.offset += 1 + size

	malformedHex := r == 'x' || r == 'u'
	// Of the digits, only \0 is an escape, and only when no other digit follows it.
	numeric := isDigit(r) && (r != '0' || isDigit(rune(p.peek())))
	if malformedHex || numeric {
		p.offset = backslash
		p.fail("this is not a valid escape", `write a backslash as \\`)
		return out
	}

	const (
		escapeLetters     = "bfnrtv0"
		controlCharacters = "\b\f\n\r\t\v\x00"
	)
	if index := strings.IndexRune(escapeLetters, r); index >= 0 {
		return append(out, controlCharacters[index])
	}
	if strings.ContainsRune(lineTerminators, r) {
		// A backslash before a line break continues the string on the next line.
		if r == '\r' {
			p.accept('\n')
		}
		return out
	}
	return utf8.AppendRune(out, r)
}

// parseHexEscape consumes \xXX, \uXXXX, or a UTF-16 surrogate pair of the latter.
func (p *parser) parseHexEscape() (rune, bool) {
	if r, ok := p.peekHexEscape(`\x`, 2); ok {
		p.offset += len(`\x00`)
		return r, true
	}
	r, ok := p.peekHexEscape(`\u`, 4)
	if !ok {
		return 0, false
	}
	p.offset += len(`\u0000`)
	if low, ok := p.peekHexEscape(`\u`, 4); ok {
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			p.offset += len(`\u0000`)
			return pair, true
		}
	}
	return r, true
}

// parseLiteral reads null, a boolean or a number into n.
func (p *parser) parseLiteral(n *Node) {
	rest := p.text[p.offset:]
	afterWord := strings.TrimLeftFunc(rest, isLiteralCharacter)
	word := rest[:len(rest)-len(afterWord)]

	switch word {
	case "null":
		n.Kind = Null
	case "true", "false":
		n.Kind = Bool
		n.Text = word
	case "Infinity", "+Infinity", "-Infinity", "NaN", "+NaN", "-NaN":
		// JSON has no such numbers, so they are kept as strings.
		n.Kind = String
		n.Text = word
	default:
		n.Kind = Number
		n.Text = toJSONNumber(word)
		if !isJSONNumber(n.Text) {
			p.fail("expected a value", "put text in straight quotes, or remove a stray character")
			return
		}
	}
	p.offset += len(word)
}

func isLiteralCharacter(r rune) bool {
	return r == '+' || r == '-' || r == '.' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

// toJSONNumber rewrites the forms of number that only JSON5 has, such as +1, 0xFF, .5 and 5., as JSON.
// A word that is not a JSON5 number does not become a valid JSON number.
func toJSONNumber(word string) string {
	var sign string
	digits, negative := strings.CutPrefix(word, "-")
	if negative {
		sign = "-"
	} else {
		digits = strings.TrimPrefix(word, "+")
	}
	if strings.Trim(digits, "+-.") == "" || digits[0] == '-' {
		return word
	}
	if decimal, ok := hexToDecimal(digits); ok {
		return sign + decimal
	}
	return sign + fixDecimalPoint(digits)
}

// hexToDecimal converts an unsigned number that starts with 0x.
func hexToDecimal(number string) (string, bool) {
	digits, isHex := strings.CutPrefix(strings.ToLower(number), "0x")
	if !isHex || len(digits) > maxHexDigits || strings.ContainsAny(digits, "+-") {
		return "", false
	}
	value, ok := new(big.Int).SetString(digits, 16)
	if !ok {
		return "", false
	}
	return value.String(), true
}

// fixDecimalPoint puts a zero before a leading decimal point, and drops a point that no digit follows.
func fixDecimalPoint(number string) string {
	before, after, hasPoint := strings.Cut(number, ".")
	if !hasPoint {
		return number
	}
	if before == "" {
		if after != "" && isDigit(rune(after[0])) {
			return "0" + number
		}
		return number
	}
	noFraction := after == "" || after[0] == 'e' || after[0] == 'E'
	malformed := strings.ContainsAny(before, "eE") || strings.Contains(after, ".")
	if noFraction && !malformed {
		return before + after
	}
	return number
}

func isJSONNumber(text string) bool {
	value := jsontext.Value(text)
	return value.Kind() == '0' && value.IsValid()
}
