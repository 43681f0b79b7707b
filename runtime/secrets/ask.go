package secrets

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Ask reads one secret: all of the input, or on a terminal one line, after a
// prompt and with no echo. If ctx ends first, a read of in stays outstanding.
func Ask(ctx context.Context, in *os.File, out io.Writer, prompt string) (string, error) {
	read := readValue
	if fd := int(in.Fd()); term.IsTerminal(fd) {
		// Raw mode, since a terminal silently cuts a line short: at 1024 bytes on macOS, less than many a token.
		saved, err := term.MakeRaw(fd)
		if err != nil {
			return "", err
		}
		defer func() {
			_ = term.Restore(fd, saved)
			fmt.Fprintln(out)
		}()
		fmt.Fprint(out, prompt)
		read = readTyped
	}
	type result struct {
		text string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		text, err := read(in)
		done <- result{text, err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return "", errInterrupted
	}
}

var errInterrupted = errors.New("interrupted")

// The keys that a terminal in raw mode leaves to us.
const (
	ctrlC, ctrlD, ctrlU = 0x03, 0x04, 0x15
	backspace, del      = 0x08, 0x7f
)

func readTyped(from io.Reader) (string, error) {
	keys := bufio.NewReader(from)
	var line []rune
	for len(line) <= MaxValueBytes {
		key, _, err := keys.ReadRune()
		switch {
		case err != nil:
			return "", err
		case key == ctrlC:
			return "", errInterrupted
		case key == ctrlU:
			line = nil
		case key == backspace || key == del:
			line = line[:max(0, len(line)-1)]
		case key == '\r' || key == '\n' || key == ctrlD:
			if rest, _ := keys.Peek(keys.Buffered()); strings.Trim(string(rest), "\r\n") != "" {
				return "", errors.New("the prompt takes one line; pipe a longer value to stdin")
			}
			return readValue(strings.NewReader(string(line)))
		default:
			line = append(line, key)
		}
	}
	return "", errTooLarge
}
