package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// progressOn returns what keeps one line of a terminal up to date during a probe, and wipes it at the end.
// It returns nil for anything but a terminal.
func progressOn(to *os.File) func(waiting []string, total int) {
	if !isTerminal(to) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func(waiting []string, total int) {
		const wipe, defaultWidth = "\r\x1b[K", 80
		if len(waiting) == 0 {
			fmt.Fprint(to, wipe)
			return
		}
		width, _, _ := term.GetSize(int(to.Fd()))
		if width <= 0 {
			width = defaultWidth
		}
		// A line that wrapped could not be wiped, and no character takes more columns than bytes.
		line := fmt.Sprintf("Probing (%d/%d done): %s", total-len(waiting), total, printable(strings.Join(waiting[:min(len(waiting), width)], ", ")))
		fmt.Fprint(to, wipe, strings.ToValidUTF8(line[:min(len(line), width-1)], ""))
	}
}
