package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/hack/issuer"
)

func TestSecretsCommandsShowNoValue(t *testing.T) {
	t.Parallel()
	const canary = "canary-51c9e2"
	r := newLoginRig(t, issuer.Options{})
	r.expect("", 0, `"secrets": []`, "secrets", "list", "--json")
	r.expect(canary+"\n", 0, `{"source": "vault", "id": "team/key"}`, "secrets", "set", "team/key")
	r.expect("", 1, "nothing was stored", "secrets", "set", "team/key")
	r.expect("", 1, "give the name alone", "secrets", "set", "team/key", canary)
	r.expect("", 1, "a secret's name", "secrets", "set", "KEY="+canary)
	r.expect("", 0, "team/key", "secrets", "list")
	r.expect("", 0, "name: team/key", "secrets", "list", "-o", "yaml")
	r.expect("", 0, "Removed", "secrets", "unset", "team/key")
	r.expect("", 1, "no secret", "secrets", "unset", "team/key")
	r.revealsNone(canary)
}

func TestARotatedVaultSecretRollsItsServerOverAndIsNeverShown(t *testing.T) {
	t.Parallel()
	const first, second = "canary-first-8d41", "canary-second-27be"
	program, err := harness.Build("hack/faulty/cmd/faulty", false)
	r := newLoginRig(t, issuer.Options{})
	r.must(err)
	r.must(r.WriteConfig(harness.Servers{
		"leaky": harness.Stdio("sh", []string{"-c", `echo "my key is $KEY" >&2; exec "$0"`, program}).With(`{"env":{"KEY":{"source":"vault","id":"key"}}}`),
	}.Config()))
	r.must(r.Run())
	r.expect("", 1, "openclaw secrets set key", "mcp", "call", "leaky__whoami")

	r.expect(first, 0, "Stored", "secrets", "set", "key")
	_, err = r.Await("leaky__env", `{"name":"KEY"}`, first)
	r.must(err)
	r.expect(second, 0, "Stored", "secrets", "set", "key")
	r.must(harness.Until(func() error {
		key, err := r.Invoke("leaky__env", `{"name":"KEY"}`)
		r.must(err)
		if !strings.Contains(key, second) {
			return fmt.Errorf("the server still has %s", key)
		}
		return nil
	}))

	r.expect("", 1, "bad key ***", "mcp", "call", "leaky__error", fmt.Sprintf(`{"text":"bad key %s"}`, second))
	r.expect("", 1, "", "mcp", "call", "leaky__crash", fmt.Sprintf(`{"code":1,"text":"dying with %s"}`, second))
	r.expect("", 0, "my key is ***", "mcp", "logs", "leaky")
	r.expect("", 0, "leaky", "mcp", "status", "--json")
	r.revealsNone(first, second)
}

func TestNeitherAnErrorNorAHookEchoesAServersSecret(t *testing.T) {
	t.Parallel()
	const secret, quoted = `canary"zq9x`, `canary\"zq9x`
	const hook = `{"command":"sh","args":["-c","tee /dev/stderr; exit 1"]}`
	program, err := harness.Build("hack/faulty/cmd/faulty", false)
	r := newLoginRig(t, issuer.Options{})
	r.must(err)
	server := func(more string) harness.Entry {
		return harness.Stdio(program, []string{"--resources", "--prompts"}).With(`{"env":{"KEY":{"source":"vault","id":"key"}}` + more + `}`)
	}
	r.must(r.WriteConfig(harness.Servers{
		"s": server(""), "before": server(`,"start":"lazy","hooks":{"before":` + hook + `}`), "after": server(`,"hooks":{"after":` + hook + `}`),
	}.Config()))
	r.expect(secret, 0, "Stored", "secrets", "set", "key")
	r.must(r.Run())

	r.expect("", 1, "no resource x://***", "mcp", "call", "s__resources_read", `{"uri":"x://`+quoted+`"}`)
	r.expect("", 1, "no prompt ***", "mcp", "call", "s__prompts_get", `{"name":"`+quoted+`"}`)
	r.expect("", 1, `{"text":"***"}`, "mcp", "call", "before__echo", `{"text":"`+quoted+`"}`)
	_, err = r.Invoke("after__env", `{"name":"KEY"}`)
	r.must(err)
	r.must(harness.Until(func() error {
		if !strings.Contains(r.Output(), "hooks.after failed") {
			return errors.New("the hook's failure is not logged")
		}
		return nil
	}))
	r.revealsNone("zq9x")
}

func TestASecretsProgramDoesNotOutliveAKilledController(t *testing.T) {
	t.Parallel()
	const program = `{"source":"exec","id":"sh","args":["-c","sleep 0.2; sleep 600 & echo $! >\"$HOME/pid\"; wait"]}`
	c := harness.Start(t, harness.Options{Config: harness.Servers{"s": harness.Stdio("true", nil).With(`{"env":{"KEY":` + program + `}}`)}.Config()})
	var pid int
	if err := harness.Until(func() (err error) {
		text, _ := os.ReadFile(filepath.Join(c.Dir, "pid"))
		pid, err = strconv.Atoi(strings.TrimSpace(string(text)))
		return err
	}); err != nil {
		t.Fatal(err)
	}
	c.Kill()
	if err := harness.Until(func() error {
		if harness.Alive(pid) {
			return errors.New("the program's child lives on")
		}
		return nil
	}); err != nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
		t.Error(err)
	}
}
