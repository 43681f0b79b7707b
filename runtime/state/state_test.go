package state

import (
	"os"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFileThatOthersCouldReadIsPrivateOnceRewritten(t *testing.T) {
	dir := Dir(t.TempDir())
	must(t, dir.WriteFile("f", []byte("old")))
	must(t, os.Chmod(dir.Path("f"), 0o644))
	must(t, dir.WriteFile("f", []byte("new")))
	info, err := os.Stat(dir.Path("f"))
	must(t, err)
	if info.Mode() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}
