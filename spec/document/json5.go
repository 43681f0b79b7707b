package document

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// ParseJSON5 reads one JSON5 value. It returns nil for a text that holds only white space and comments.
// An error is a spec.Problem. Its message never quotes a value, because the value may be a secret.
func ParseJSON5(name, text string) (*Node, error) {
	p := parser{
		text:         text,
		lastPosition: spec.Position{File: name, Line: 1, Column: 1},
	}
	p.skipSpace()
	if p.atEnd() {
		return nil, p.err
	}
	root := p.newNode(nil)
	p.parseValue(root, 0)
	p.skipSpace()
	if !p.atEnd() {
		p.fail("there is more text after the end of the document", "check that the brackets pair up")
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

// parser is a recursive descent parser for JSON5. Its methods return no errors: the first error is kept in
// err and the offset moves to the end of the text, which ends every loop.
type parser struct {
	text   string
	offset int
	err    error

	// lastPosition is the line and column of the byte at lastOffset. The next position is counted from there.
	lastPosition spec.Position
	lastOffset   int

	nodeCount int
	// freeNodes is the unused part of the latest batch of nodes.
	freeNodes []Node
	// childStack holds the children read so far of every collection that is still open.
	childStack []*Node
}

// position returns the line and column of the current offset.
func (p *parser) position() spec.Position {
	for ; p.lastOffset < p.offset; p.lastOffset++ {
		switch c := p.text[p.lastOffset]; {
		case c == '\n', c == '\r' && !strings.HasPrefix(p.text[p.lastOffset:], "\r\n"):
			p.lastPosition.Line++
			p.lastPosition.Column = 1
		case utf8.RuneStart(c):
			p.lastPosition.Column++
		}
	}
	return p.lastPosition
}

// stop ends the parse with err, unless it has already failed.
func (p *parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.offset = len(p.text)
}

// fail ends the parse with a syntax error at the current offset.
func (p *parser) fail(message, remedy string) {
	if p.atEnd() {
		message = "the file ends in the middle of a value"
		remedy = "close every bracket and quote"
	}
	p.stop(spec.Problem{
		Position: p.position(),
		Message:  message,
		Remedy:   remedy,
	})
}

func (p *parser) atEnd() bool { return p.offset == len(p.text) }

// peek returns the next byte, or zero at the end of the text.
func (p *parser) peek() byte {
	if p.offset < len(p.text) {
		return p.text[p.offset]
	}
	return 0
}

// accept consumes the next byte if it is c, and reports whether it did.
func (p *parser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.offset++
	return true
}

func (p *parser) skipSpace() {
	p.offset = SkipSpace(p.text, p.offset)
	if strings.HasPrefix(p.text[p.offset:], "/*") {
		p.fail("this comment never ends", "close it with */")
	}
}

// SkipSpace returns the offset of the first byte, from offset on, that is neither JSON5 white space nor part of
// a comment. It stops at the start of a block comment that is never closed.
func SkipSpace(text string, offset int) int {
	for offset < len(text) {
		switch rest := text[offset:]; {
		case rest[0] == ' ', rest[0] >= '\t' && rest[0] <= '\r':
			offset++
		case rest[0] >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(rest)
			if r != byteOrderMark && !unicode.Is(unicode.Z, r) {
				return offset
			}
			offset += size
		case strings.HasPrefix(rest, "//"):
			end := strings.IndexAny(rest, lineTerminators)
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

// newNode returns a node that begins at the current offset. Nodes are allocated in batches, whose size is
// estimated from the text that is left.
func (p *parser) newNode(parent *Node) *Node {
	const (
		maxBatch     = 256
		bytesPerNode = 12
	)
	if len(p.freeNodes) == 0 {
		estimate := 2 + (len(p.text)-p.offset)/bytesPerNode
		p.freeNodes = make([]Node, min(maxBatch, estimate))
	}
	n := &p.freeNodes[0]
	p.freeNodes = p.freeNodes[1:]
	n.Position = p.position()
	n.Parent = parent
	n.KeyStart = p.offset

	p.nodeCount++
	if p.nodeCount > MaxValues {
		p.stop(tooManyValuesError(n.Position))
	}
	return n
}

// parseValue reads the next value into n. depth is the number of collections around it.
func (p *parser) parseValue(n *Node, depth int) {
	n.Start = p.offset
	switch p.peek() {
	case '{':
		n.Kind = Object
		p.parseChildren(n, '}', depth+1)
	case '[':
		n.Kind = Array
		p.parseChildren(n, ']', depth+1)
	case '"', '\'':
		n.Kind = String
		n.Text = p.parseString()
	default:
		p.parseLiteral(n)
	}
	n.End = p.offset
}

// parseChildren reads an object or a list, from its opening bracket to closer.
func (p *parser) parseChildren(n *Node, closer byte, depth int) {
	if depth > MaxDepth {
		p.stop(tooDeepError(p.position()))
		return
	}
	p.offset++
	p.skipSpace()

	first := len(p.childStack)
	for p.err == nil && !p.accept(closer) {
		child := p.newNode(n)
		if n.Kind == Object {
			child.Key = p.parseKey()
		}
		p.parseValue(child, depth)
		p.childStack = append(p.childStack, child)

		p.skipSpace()
		if !p.accept(',') && p.peek() != closer {
			p.fail("expected a comma or "+string(closer), "add the one that is missing before this place")
		}
		p.skipSpace()
	}
	n.Children = slices.Clone(p.childStack[first:])
	p.childStack = p.childStack[:first]

	if n.Kind == Object && p.err == nil {
		if err := checkUniqueKeys(n.Children); err != nil {
			p.stop(err)
		}
	}
}

// parseKey reads a member's name and the colon after it.
func (p *parser) parseKey() string {
	var key string
	if c := p.peek(); c == '"' || c == '\'' {
		key = p.parseString()
	} else {
		key = p.parseIdentifier()
		if key == "" {
			p.fail("expected a key", "put it in straight quotes, or remove a stray character")
		}
	}
	p.skipSpace()
	if !p.accept(':') {
		p.fail("expected a colon after the key", "add it, or put the whole key in quotes")
	}
	p.skipSpace()
	return key
}
