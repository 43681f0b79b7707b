package secrets

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

const canary = "canary-7f3a"

func ref(source spec.SecretSource, id string, args ...string) spec.Value {
	return spec.Value{Ref: &spec.SecretRef{Source: source, ID: id, Args: args}}
}

func shell(script string) spec.Value { return ref(spec.FromExec, "sh", "-c", script) }

func file(t *testing.T, content string) spec.Value {
	path := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return ref(spec.FromFile, path)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), canary) {
		t.Errorf("error = %.200v, want one with %q and no secret", err, text)
	}
}

func TestEachSourceResolves(t *testing.T) {
	t.Setenv("BOTH", "process")
	r := Resolver{State: statedir.In(t.TempDir()), Env: map[string]string{"BOTH": "config", "ONLY": "config"}}
	must(t, Vault{State: r.State}.Set(t.Context(), "team/key", "stored"))
	largest := strings.Repeat("x", MaxValueBytes)
	for _, c := range []struct {
		value spec.Value
		want  string
	}{
		{spec.Value{Text: " as is\n"}, " as is\n"},
		{ref(spec.FromEnv, "BOTH"), "process"},
		{ref(spec.FromEnv, "ONLY"), "config"},
		{file(t, " two\nlines \r\n"), " two\nlines "},
		{file(t, largest), largest},
		{ref(spec.FromExec, "cat", file(t, largest).Ref.ID), largest},
		{ref(spec.FromExec, "echo", "$BOTH; `id`"), "$BOTH; `id`"},
		{shell("echo $BOTH $ONLY; echo noise >&2"), "process config"},
		{ref(spec.FromVault, "team/key"), "stored"},
	} {
		if got, err := r.Resolve(t.Context(), c.value); err != nil || got != c.want {
			t.Errorf("%+v = %.40q, %v; want %.40q", c.value.Ref, got, err, c.want)
		}
	}
}

func TestErrorsNameTheReferenceAndNeverTheValue(t *testing.T) {
	r := Resolver{State: statedir.In(t.TempDir())}
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	oversized := file(t, canary+strings.Repeat("x", MaxValueBytes+1-len(canary)))
	for _, c := range []struct {
		value spec.Value
		want  string
	}{
		{ref(spec.FromEnv, "SECRETS_TEST_UNSET"), "export it"},
		{ref(spec.FromFile, pipe+".absent"), "create the file"},
		{ref(spec.FromFile, pipe), "not a regular file"},
		{file(t, "\n"), "empty"},
		{oversized, "larger than"},
		{ref(spec.FromExec, "cat", oversized.Ref.ID), "larger than"},
		{ref(spec.FromExec, "yes", canary), "larger than"},
		{ref(spec.FromExec, "no-such-secret-program"), "install the program"},
		{shell("echo " + canary + "; echo " + canary + " >&2; exit 3"), "exit status 3"},
		{shell("true"), "empty"},
		{ref(spec.FromVault, "absent"), "run: openclaw secrets set absent"},
	} {
		_, err := r.Resolve(t.Context(), c.value)
		wantError(t, err, c.want)
		wantError(t, err, c.value.Ref.ID)
	}
}

func TestAProgramThatHangsIsEndedWithItsChildren(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	// Reading the pipe ends only when the grandchild that holds it has.
	ended := make(chan string)
	go func() {
		said, _ := os.ReadFile(pipe)
		ended <- string(said)
	}()
	_, err := Resolver{}.run(t.Context(), *shell("(echo up; exec sleep 100) >" + pipe + " & wait").Ref, 2*time.Second)
	wantError(t, err, "did not finish in 2s")
	select {
	case said := <-ended:
		if said != "up\n" {
			t.Fatalf("the grandchild said %q", said)
		}
	case <-time.After(30 * time.Second):
		t.Fatal("the grandchild lives on")
	}
}

func TestAnAgentThatAProgramLeavesRunningDelaysNothing(t *testing.T) {
	got, err := Resolver{}.Resolve(t.Context(), shell("sleep 100 & echo $!"))
	must(t, err)
	pid, err := strconv.Atoi(got)
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestFilesAreThoseThatHoldTheValue(t *testing.T) {
	r := Resolver{State: statedir.In(t.TempDir())}
	must(t, Vault{State: r.State}.Set(t.Context(), "key", canary))
	for _, value := range []spec.Value{file(t, canary), ref(spec.FromVault, "key")} {
		path := r.Files(value)[0]
		data, _ := os.ReadFile(path)
		if info, _ := os.Stat(path); !strings.Contains(string(data), canary) || info.Mode() != 0o600 {
			t.Errorf("%s has mode %v and holds %q", path, info.Mode(), data)
		}
	}
	if files := slices.Concat(r.Files(spec.Value{Text: "x"}), r.Files(ref(spec.FromEnv, "X")), r.Files(shell("x"))); len(files) > 0 {
		t.Errorf("files = %v, want none", files)
	}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	vault := Vault{State: statedir.In(t.TempDir())}
	var writers errgroup.Group
	for i := range 10 {
		writers.Go(func() error { return vault.Set(t.Context(), fmt.Sprint("key", i), canary) })
	}
	must(t, writers.Wait())
	must(t, vault.Unset(t.Context(), "key0"))
	wantError(t, vault.Unset(t.Context(), "key0"), "no secret")
	entries, err := vault.List()
	must(t, err)
	if len(entries) != 9 || entries[0].Name != "key1" || entries[8].UpdatedAt.IsZero() {
		t.Fatalf("entries = %v", entries)
	}
}

func TestTheVaultRefusesBadInputAndKeepsADamagedFile(t *testing.T) {
	vault := Vault{State: statedir.In(t.TempDir())}
	must(t, vault.Set(t.Context(), strings.Repeat("n", MaxNameBytes), "v"))
	for _, name := range []string{"", "-x", "a b", "KEY=" + canary, strings.Repeat("n", MaxNameBytes+1)} {
		wantError(t, vault.Set(t.Context(), name, "v"), "a secret's name")
	}
	for _, value := range []string{"", canary + "\xff", canary + "\x00"} {
		wantError(t, vault.Set(t.Context(), "key", value), "UTF-8")
	}
	for _, damaged := range []string{`{"version":1,"data":{"key":{"value":"` + canary, `{"version":1,"data":{"key":"` + canary + `"}}`} {
		must(t, vault.State.WriteFile(vaultFile, []byte(damaged)))
		wantError(t, vault.Set(t.Context(), "key", "v"), "damaged")
		if data, _ := os.ReadFile(vault.State.Path(vaultFile)); string(data) != damaged {
			t.Errorf("the damaged vault became %q", data)
		}
	}
}

func TestThePromptEditsOneLine(t *testing.T) {
	long := strings.Repeat("x", 5000)
	for typed, want := range map[string]string{"abc\r": "abc", "\x7faé\x7fb\r\n": "ab", "wrong\x15right\x04": "right", long + "\r": long} {
		if got, err := readTyped(strings.NewReader(typed)); err != nil || got != want {
			t.Errorf("%.20q gives %.20q, %v; want %.20q", typed, got, err, want)
		}
	}
	for typed, want := range map[string]string{canary + "\x03": "interrupted", "\r": "empty", canary + "\rmore\r": "one line"} {
		_, err := readTyped(strings.NewReader(typed))
		wantError(t, err, want)
	}
}
