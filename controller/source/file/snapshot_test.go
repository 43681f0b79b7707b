package file

import (
	"maps"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

func TestAFileThatCannotBeReadKeepsItsStampAndIsReported(t *testing.T) {
	dir := t.TempDir()
	run(t, dir, `conf a > c.json; echo one > secret`)
	w, readings := follow(t, dir, "c.json", func(*Options) {})
	before := w.First().Stamps

	// A link to itself makes every read fail, even for root.
	run(t, dir, `ln -s secret loop; perl -e 'rename "loop", "secret"'`)
	failed := awaitServers(t, readings, "a")
	problems := failed.Config.Problems
	if !maps.Equal(failed.Stamps, before) || len(problems) != 1 || problems[0].Kind != spec.UnreadableFile {
		t.Errorf("the stamps went from %v to %v, with the problems %v", before, failed.Stamps, problems)
	}

	run(t, dir, `echo two > next; perl -e 'rename "next", "secret"'`)
	mended := awaitServers(t, readings, "a")
	if maps.Equal(mended.Stamps, before) || len(mended.Config.Problems) > 0 {
		t.Errorf("the new content went unnoticed, with the problems %v", mended.Config.Problems)
	}
}
