package document

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// ParseJSON5 reads one JSON5 value. It returns nil for a text of nothing but
// space and comments. An error is a spec.Problem, and quotes no value.
func ParseJSON5(name, text string) (*Node, error) {
	p := scanner{text: text, at: spec.Position{File: name, Line: 1, Column: 1}}
	if p.skip(); p.offset == len(text) {
		return nil, p.err
	}
	root := p.node(nil)
	p.value(root, 0)
	if p.skip(); p.offset < len(text) {
		p.fail("there is more text after the end of the document", "check that the brackets pair up")
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

// scanner stops at its first fault, by moving to the end of the text.
type scanner struct {
	text   string
	offset int
	err    error
	// at is the position of the byte at counted.
	at      spec.Position
	counted int
	values  int
	free    []Node
	// open holds the children of the containers that are being read.
	open []*Node
}

func (p *scanner) position() spec.Position {
	for ; p.counted < p.offset; p.counted++ {
		switch c := p.text[p.counted]; {
		case c == '\n', c == '\r' && !strings.HasPrefix(p.text[p.counted:], "\r\n"):
			p.at.Line++
			p.at.Column = 1
		case utf8.RuneStart(c):
			p.at.Column++
		}
	}
	return p.at
}

func (p *scanner) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.offset = len(p.text)
}

func (p *scanner) fail(message, remedy string) {
	if p.offset == len(p.text) {
		message, remedy = "the file ends in the middle of a value", "close every bracket and quote"
	}
	p.stop(spec.Problem{Position: p.position(), Message: message, Remedy: remedy})
}

func (p *scanner) peek() byte {
	if p.offset < len(p.text) {
		return p.text[p.offset]
	}
	return 0
}

func (p *scanner) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.offset++
	return true
}

func (p *scanner) skip() {
	p.offset = SkipSpace(p.text, p.offset)
	if strings.HasPrefix(p.text[p.offset:], "/*") {
		p.fail("this comment never ends", "close it with */")
	}
}

// SkipSpace returns the offset of the first byte from offset on that is neither JSON5 space nor a comment.
func SkipSpace(text string, offset int) int {
	for offset < len(text) {
		switch rest := text[offset:]; {
		case rest[0] == ' ', rest[0] >= '\t' && rest[0] <= '\r':
			offset++
		case rest[0] >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(rest)
			if r != '\uFEFF' && !unicode.Is(unicode.Z, r) {
				return offset
			}
			offset += size
		case strings.HasPrefix(rest, "//"):
			end := strings.IndexAny(rest, "\n\r\u2028\u2029")
			if end < 0 {
				return len(text)
			}
			offset += end
		case strings.HasPrefix(rest, "/*"):
			end := strings.Index(rest[2:], "*/")
			if end < 0 {
				return offset
			}
			offset += end + len("/**/")
		default:
			return offset
		}
	}
	return offset
}

func (p *scanner) node(parent *Node) *Node {
	const batch = 256
	if len(p.free) == 0 {
		p.free = make([]Node, min(batch, 2+(len(p.text)-p.offset)/12))
	}
	n := &p.free[0]
	p.free = p.free[1:]
	n.Position, n.Parent, n.KeyStart = p.position(), parent, p.offset
	if p.values++; p.values > MaxValues {
		p.stop(tooMany(n.Position))
	}
	return n
}

func (p *scanner) value(n *Node, depth int) {
	n.Start = p.offset
	switch p.peek() {
	case '{':
		n.Kind = Object
		p.children(n, '}', depth+1)
	case '[':
		n.Kind = Array
		p.children(n, ']', depth+1)
	case '"', '\'':
		n.Kind, n.Text = String, p.quoted()
	default:
		p.literal(n)
	}
	n.End = p.offset
}

func (p *scanner) children(n *Node, closer byte, depth int) {
	if depth > MaxDepth {
		p.stop(tooDeep(p.position()))
		return
	}
	p.offset++
	first := len(p.open)
	for p.skip(); p.err == nil && !p.accept(closer); p.skip() {
		child := p.node(n)
		if n.Kind == Object {
			child.Key = p.key()
		}
		p.value(child, depth)
		p.open = append(p.open, child)
		if p.skip(); !p.accept(',') && p.peek() != closer {
			p.fail("expected a comma or "+string(closer), "add the one that is missing before this place")
		}
	}
	n.Children, p.open = slices.Clone(p.open[first:]), p.open[:first]
	if n.Kind == Object && p.err == nil {
		if err := repeatedKey(n.Children); err != nil {
			p.stop(err)
		}
	}
}

// key reads a member's name and its colon.
func (p *scanner) key() string {
	var key string
	if c := p.peek(); c == '"' || c == '\'' {
		key = p.quoted()
	} else if key = p.identifier(); key == "" {
		p.fail("expected a key", "put it in straight quotes, or remove a stray character")
	}
	if p.skip(); !p.accept(':') {
		p.fail("expected a colon after the key", "add it, or put the whole key in quotes")
	}
	p.skip()
	return key
}

func (p *scanner) identifier() string {
	var name []byte
	for {
		r, size := utf8.DecodeRuneInString(p.text[p.offset:])
		if escaped, ok := p.hex(`\u`, 4); ok {
			r, size = escaped, len(`\u0000`)
		}
		starts := r == '$' || r == '_' || unicode.IsLetter(r) || unicode.Is(unicode.Nl, r)
		if !starts && (name == nil || r != '\u200C' && r != '\u200D' && !unicode.In(r, unicode.Nd, unicode.Mn, unicode.Mc, unicode.Pc)) {
			return string(name)
		}
		name = utf8.AppendRune(name, r)
		p.offset += size
	}
}

// hex decodes the escape of a prefix and so many digits that stands at the offset, without moving on.
func (p *scanner) hex(prefix string, digits int) (rune, bool) {
	rest, ok := strings.CutPrefix(p.text[p.offset:], prefix)
	if !ok || len(rest) < digits {
		return 0, false
	}
	code, err := strconv.ParseUint(rest[:digits], 16, 16)
	return rune(code), err == nil
}

func (p *scanner) quoted() string {
	quote := p.text[p.offset]
	p.offset++
	var unescaped []byte
	for start := p.offset; ; {
		switch c := p.peek(); {
		case p.offset == len(p.text), c == '\n', c == '\r':
			p.fail("the string is not closed on its line", `add the closing quote, or write a line break as \n`)
			return ""
		case c == quote:
			p.offset++
			return string(unescaped) + p.text[start:p.offset-1]
		case c == '\\':
			unescaped = p.escape(append(unescaped, p.text[start:p.offset]...))
			start = p.offset
		default:
			p.offset++
		}
	}
}

func (p *scanner) escape(out []byte) []byte {
	if r, ok := p.hex(`\x`, 2); ok {
		p.offset += len(`\x00`)
		return utf8.AppendRune(out, r)
	}
	if r, ok := p.hex(`\u`, 4); ok {
		p.offset += len(`\u0000`)
		if low, ok := p.hex(`\u`, 4); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			r = utf16.DecodeRune(r, low)
			p.offset += len(`\u0000`)
		}
		return utf8.AppendRune(out, r)
	}
	r, size := utf8.DecodeRuneInString(p.text[p.offset+1:])
	p.offset += 1 + size
	if r == 'x' || r == 'u' || r >= '1' && r <= '9' || r == '0' && p.peek() >= '0' && p.peek() <= '9' {
		p.offset -= 1 + size
		p.fail("this is not a valid escape", `write a backslash as \\`)
		return out
	}
	if index := strings.IndexRune("bfnrtv0", r); index >= 0 {
		return append(out, "\b\f\n\r\t\v\x00"[index])
	}
	if r == '\r' {
		p.accept('\n')
	}
	if strings.ContainsRune("\n\r\u2028\u2029", r) {
		return out
	}
	return utf8.AppendRune(out, r)
}

func (p *scanner) literal(n *Node) {
	rest := p.text[p.offset:]
	word := rest[:len(rest)-len(strings.TrimLeftFunc(rest, func(r rune) bool {
		return r == '+' || r == '-' || r == '.' || unicode.IsLetter(r) || unicode.IsDigit(r)
	}))]
	switch word {
	case "null":
	case "true", "false":
		n.Kind, n.Text = Bool, word
	case "Infinity", "+Infinity", "-Infinity", "NaN", "+NaN", "-NaN":
		// JSON has no such numbers.
		n.Kind, n.Text = String, word
	default:
		if n.Kind, n.Text = Number, strictNumber(word); !isNumber(n.Text) {
			p.fail("expected a value", "put text in straight quotes, or remove a stray character")
			return
		}
	}
	p.offset += len(word)
}

// maxHexDigits bounds a hexadecimal number, whose conversion takes more than linear time.
const maxHexDigits = 256

// strictNumber rewrites the forms of number that only JSON5 has, and leaves any other word as it is.
func strictNumber(word string) string {
	sign, digits := "", word
	if strings.HasPrefix(word, "-") || strings.HasPrefix(word, "+") {
		sign, digits = strings.TrimPrefix(word[:1], "+"), word[1:]
	}
	if strings.Trim(digits, "+-.") == "" || digits[0] == '-' {
		return word
	}
	if hex, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok && len(hex) <= maxHexDigits && !strings.ContainsAny(hex, "+-") {
		if value, ok := new(big.Int).SetString(hex, 16); ok {
			return sign + value.String()
		}
	}
	whole, fraction, dotted := strings.Cut(digits, ".")
	switch hasFraction := fraction != "" && fraction[0] >= '0' && fraction[0] <= '9'; {
	case whole == "" && hasFraction:
		digits = "0" + digits
	case dotted && whole != "" && !strings.ContainsAny(whole, "eE") && (fraction == "" || fraction[0]|' ' == 'e') && !strings.Contains(fraction, "."):
		digits = whole + fraction
	}
	return sign + digits
}

func isNumber(text string) bool {
	value := jsontext.Value(text)
	return value.Kind() == '0' && value.IsValid()
}
