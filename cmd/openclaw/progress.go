package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

const (
	eraseLine            = "\r\x1b[K"
	defaultTerminalWidth = 80
)

// probeProgress returns a function that shows a probe's progress on one line, and erases that line at the end.
// It returns nil for anything but a terminal.
func probeProgress(to *os.File) func(waiting []string, total int) {
	if !isTerminal(to) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func(waiting []string, total int) {
		if len(waiting) == 0 {
			fmt.Fprint(to, eraseLine)
			return
		}
		width, _, _ := term.GetSize(int(to.Fd()))
		if width <= 0 {
			width = defaultTerminalWidth
		}
		// No more names than columns can be shown, so the rest need not be joined.
		names := strings.Join(waiting[:min(len(waiting), width)], ", ")
		line := fmt.Sprintf("Probing (%d/%d done): %s", total-len(waiting), total, printable(names))
		// A line that wrapped could not be erased. Cutting by bytes is enough, as no character is wider than its bytes.
		line = line[:min(len(line), width-1)]
		fmt.Fprint(to, eraseLine, strings.ToValidUTF8(line, ""))
	}
}
