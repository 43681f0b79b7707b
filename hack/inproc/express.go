package inproc

import (
	"fmt"
	"testing"
)

// noExpress turns the express lane off in the controllers that Start runs. It changes only between runs of the tests.
var noExpress bool

// BothWays runs the tests of a package twice.
type BothWays struct{ tests *testing.M }

// WithAndWithoutExpress returns tests that run once with the express lane, and once with net/http alone.
// The call handlers must behave alike under both.
func WithAndWithoutExpress(tests *testing.M) BothWays { return BothWays{tests: tests} }

// Run returns the exit code of the first run that fails.
func (b BothWays) Run() int {
	if code := b.tests.Run(); code != 0 {
		return code
	}
	noExpress = true
	code := b.tests.Run()
	if code != 0 {
		fmt.Println("The tests failed only with the express lane turned off.")
	}
	return code
}
