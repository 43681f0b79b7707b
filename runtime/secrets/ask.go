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

var errInterrupted = errors.New("interrupted")

// The control keys that readTyped handles itself, because a terminal in raw mode does not.
const (
	keyCtrlC     = 0x03
	keyCtrlD     = 0x04
	keyBackspace = 0x08
	keyCtrlU     = 0x15
	keyDelete    = 0x7f
)

// Ask reads one secret. On a terminal it prints the prompt and reads one line with no echo. Otherwise it reads all of
// the input. If ctx ends first, Ask returns while its read of in is still blocked.
func Ask(ctx context.Context, in *os.File, out io.Writer, prompt string) (string, error) {
	fd := int(in.Fd())
	if !term.IsTerminal(fd) {
		return readUntilCanceled(ctx, in, readValue)
	}
	// Outside raw mode a terminal silently cuts a long line short. On macOS the limit is 1024 bytes, and many tokens
	// are longer.
	saved, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() {
		_ = term.Restore(fd, saved)
		fmt.Fprintln(out)
	}()
	fmt.Fprint(out, prompt)
	return readUntilCanceled(ctx, in, readTyped)
}

// readUntilCanceled returns the result of read, or errInterrupted as soon as ctx ends.
func readUntilCanceled(ctx context.Context, in io.Reader, read func(io.Reader) (string, error)) (string, error) {
	text, err := untilDone(ctx, func() (string, error) { return read(in) })
	if ctx.Err() != nil {
		return "", errInterrupted
	}
	return text, err
}

// readTyped reads one line from a terminal in raw mode.
func readTyped(from io.Reader) (string, error) {
	keys := bufio.NewReader(from)
	var line []rune
	for len(line) <= MaxValueBytes {
		key, _, err := keys.ReadRune()
		if err != nil {
			return "", err
		}
		switch key {
		case keyCtrlC:
			return "", errInterrupted
		case keyCtrlU:
			line = nil
		case keyBackspace, keyDelete:
			if len(line) > 0 {
				line = line[:len(line)-1]
			}
		case '\r', '\n', keyCtrlD:
			if hasBufferedText(keys) {
				return "", errors.New("the prompt takes one line; pipe a longer value to stdin")
			}
			return readValue(strings.NewReader(string(line)))
		default:
			line = append(line, key)
		}
	}
	return "", errTooLarge
}

// hasBufferedText reports whether more than line ends is waiting to be read, as after a paste of several lines.
func hasBufferedText(keys *bufio.Reader) bool {
	rest, _ := keys.Peek(keys.Buffered())
	return strings.Trim(string(rest), "\r\n") != ""
}
