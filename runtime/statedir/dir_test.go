package statedir

import (
	"errors"
	"os"
	"strings"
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

func TestASocketWhosePathIsTooLongMovesToTheSpareFolder(t *testing.T) {
	base, err := os.MkdirTemp("/tmp", "") // t.TempDir may be too deep already.
	must(t, err)
	defer os.RemoveAll(base)
	for size, stays := range map[int]bool{maxSocketPath: true, maxSocketPath + 1: false} {
		dir := Dir(base + "/d")
		dir += Dir(strings.Repeat("d", size-len(dir.Path(socketFile))))
		listener, err := dir.Listen(t.Context())
		must(t, err)
		if at := listener.Addr().String(); (at == dir.Path(socketFile)) != stays {
			t.Errorf("a path of %d bytes gave a socket at %s", size, at)
		}
		conn, err := dir.Dial(t.Context())
		must(t, errors.Join(err, listener.Close()))
		must(t, conn.Close())
	}
}
