package redact

import (
	"fmt"
	"strings"
	"testing"
)

func TestAValueTooShortToBeASecretIsNotMasked(t *testing.T) {
	for size, masked := range map[int]bool{minSecretLength: true, minSecretLength - 1: false} {
		value := strings.Repeat("s", size)
		if got := NewScrubber(value).String(value); (got == Mask) != masked {
			t.Errorf("%q became %q", value, got)
		}
	}
}

func TestOnlyTheOldestAddedSecretIsForgottenPastTheLimit(t *testing.T) {
	s := NewScrubber("configured")
	nth := func(i int) string { return fmt.Sprintf("token%03d", i) }
	for i := range maxRotating {
		s.Add(nth(i))
	}
	if s.String(nth(0)) != Mask {
		t.Error("a secret was forgotten at the limit")
	}
	s.Add(nth(maxRotating))
	for value, want := range map[string]string{nth(0): nth(0), nth(1): Mask, nth(maxRotating): Mask, "configured": Mask} {
		if got := s.String(value); got != want {
			t.Errorf("%q became %q", value, got)
		}
	}
}

func TestAGeneratedKeyNeedsLengthARunAndTurns(t *testing.T) {
	const mixed = "x1y2z3x4y5z6x7y8z9x0y1z2"
	turning := func(turns int) string { return strings.Repeat("x", minKeyLength) + mixed[1:1+turns] }
	for word, want := range map[string]bool{
		mixed[:minKeyLength]: true, mixed[:minKeyLength-1]: false,
		mixed[:minRunLength] + "-" + mixed[:minRunLength]: true, mixed[:minRunLength-1] + "-" + mixed[:minRunLength-1]: false,
		turning(minTransitions): true, turning(minTransitions - 1): false,
	} {
		if isRandom(word) != want {
			t.Errorf("%s looks generated: %v", word, !want)
		}
	}
}
