package ui_test

import (
	"fmt"
	"strings"
	"testing"
)

// These mirror constants of assets/detail.js and assets/run.js.
const (
	maxListed = 200
	maxShown  = 200_000
)

func TestAListOfToolsIsCutPastItsLimitAndSaysSo(t *testing.T) {
	server := func(tools int) string { return child("--only", "echo", "--tools", fmt.Sprint(tools-1)) }
	const hide = `, toolFilter: {exclude: ["*"]}`
	c := start(t, fmt.Sprintf(`{mcp: {servers: {usable0: {%[1]s}, usable1: {%[2]s}, hidden0: {%[1]s%[3]s}, hidden1: {%[2]s%[3]s}}}}`, server(maxListed), server(maxListed+1), hide))
	for kind, entries := range map[string]string{"usable": "[data-tool]", "hidden": ".hidden-tools li:not(.blank)"} {
		for excess := range 2 {
			b := signedIn(t, c, fmt.Sprint("#server=", kind, excess))
			b.until(fmt.Sprintf("document.querySelectorAll(%s).length === %d", quote(entries), maxListed), "true")
			if text := b.see("#server-view", kind); strings.Contains(text, "Filter to reach the other") != (excess > 0) {
				t.Errorf("%s tools, %d over the limit: the page has %.200q", kind, excess, text)
			}
		}
	}
}

func TestAResultIsCutPastItsLimitAndSaysSo(t *testing.T) {
	b := signedIn(t, start(t, "{mcp: {servers: {a: {"+child()+"}}}}"), "#server=a&tool=echo")
	b.see(".runner label", "text")
	for excess, want := range []string{"[x]", "[x\n… 1 more characters"} {
		b.until(fmt.Sprintf(`(%s.value = "x".repeat(%d)).length > 0`, find(`[name="text"]`), maxShown+excess), "true")
		b.click(".runner .primary")
		b.until(fmt.Sprintf(`"[" + %s.textContent.slice(%d) + "]"`, find(".result .output"), maxShown-1), want)
	}
}
