package wire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// scanner walks one input, which the decoder reads in place.
type scanner struct {
	jsontext.Decoder
	source bytes.Buffer
	input  []byte
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func scan(input []byte) *scanner {
	s := scanners.Get().(*scanner)
	s.reset(input)
	return s
}

func (s *scanner) reset(input []byte) {
	s.input, s.source = input, *bytes.NewBuffer(slices.Clip(input))
	s.Reset(&s.source, Lenient)
}

func (s *scanner) close() {
	s.reset(nil)
	scanners.Put(s)
}

func (s *scanner) open(kind jsontext.Kind, what string) error {
	token, err := s.ReadToken()
	if errors.Is(err, io.EOF) || err == nil && token.Kind() != kind {
		return errors.New("expected " + what)
	}
	return err
}

func (s *scanner) value() (jsontext.Value, error) {
	value, err := s.ReadValue()
	end := int(s.InputOffset())
	return s.input[end-len(value) : end : end], err
}

// object appends the members of the next value to into.
func (s *scanner) object(into Object) (Object, error) {
	if err := s.open('{', "an object"); err != nil {
		return nil, err
	}
	for s.PeekKind() != '}' {
		name, err := s.value()
		if err != nil {
			return nil, err
		}
		value, err := s.value()
		if err != nil {
			return nil, err
		}
		into = append(into, Member{unquote(name), value})
	}
	_, err := s.ReadToken()
	return into, err
}

func (s *scanner) end() error {
	if len(bytes.TrimSpace(s.input[s.InputOffset():])) > 0 {
		return errors.New("unexpected text after the JSON value")
	}
	return nil
}
