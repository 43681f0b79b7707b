package hooks

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-logr/logr"
	"go.uber.org/goleak"

	"github.com/openclaw-go/openclaw-mcp/runtime/call"
	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var search = event{
	Caller: policy.Caller{Principal: "operator", Agent: "main", SessionKey: "agent:main:main"},
	Server: "docs", Tool: "docs__search", OwnName: "search",
}

func runnerFor(t *testing.T) *runner {
	t.Helper()
	supervisor := process.NewSupervisor("", logr.Discard())
	t.Cleanup(supervisor.Close)
	return newRunner(logr.Discard(), supervisor)
}

func script(text string, args ...string) *spec.Hook {
	return &spec.Hook{Command: "sh", Args: append([]string{"-c", text, "hook"}, args...), Timeout: time.Minute}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestOnlyStatusZeroLetsACallThrough(t *testing.T) {
	const failed = "a hook failed, so the call is denied; the controller's log says why"
	t.Setenv("OPENCLAW_GATEWAY_TOKEN", "operator-secret")
	for name, test := range map[string]struct {
		hook *spec.Hook
		want string
	}{
		"no hook":                {nil, ""},
		"success":                {script("echo fine"), ""},
		"veto with a reason":     {script("echo not on Fridays; exit 1"), "not on Fridays"},
		"stderr stays private":   {script("echo traceback >&2; exit 2"), "a hook vetoed the call"},
		"reason is plain text":   {script(`printf 'a\033[2Jb\r\nc\377'; exit 1`), "a [2Jb c"},
		"signal":                 {script("kill -9 $$"), failed},
		"missing program":        {&spec.Hook{Command: filepath.Join(t.TempDir(), "absent")}, failed},
		"no shell for command":   {&spec.Hook{Command: "true && true"}, failed},
		"no shell for arguments": {script(`echo "$1"; exit 1`, "$HOME; *"), "$HOME; *"},
		"no gateway secret":      {script(`echo "[$OPENCLAW_GATEWAY_TOKEN]"; exit 1`), "[]"},
		"output at the limit":    {script(`printf %s "$1"; exit 1`, strings.Repeat("x", maxOutput)), strings.Repeat("x", maxOutput)},
		"output past the limit":  {script(`head -c 1000000 /dev/zero | tr '\0' x; exit 1`), strings.Repeat("x", maxOutput)},
		"timeout":                {&spec.Hook{Command: "sleep", Args: []string{"60"}, Timeout: 50 * time.Millisecond}, "a hook did not answer in time, so the call is denied"},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			if err := runnerFor(t).before(t.Context(), test.hook, search); err != nil {
				got = err.Error()
			}
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestHooksReadTheCallWithItsPayloadsUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	save := script(`cat >> "$1"`, path)
	r := runnerFor(t)
	odd := search
	odd.Arguments = jsontext.Value("{\"n\": 9007199254740993,\n\"s\":\"\\u00e9\\ud800\",\"n\":1.0}")
	if err := r.before(t.Context(), save, odd); err != nil {
		t.Fatal(err)
	}
	abandoned, cancel := context.WithCancel(t.Context())
	cancel()
	r.after(abandoned, save, search.ended(call.OK, 1500*time.Microsecond, &wire.Message{Result: jsontext.Value(`{"content":[]}`)}))

	const common = `"server":"docs","tool":"docs__search","ownName":"search","caller":{"principal":"operator","agent":"main","sessionKey":"agent:main:main"}`
	want := `{"hook":"before",` + common + `,"arguments":{"n":9007199254740993,"s":"\u00e9\ud800","n":1.0}}` + "\n" +
		`{"hook":"after",` + common + `,"arguments":{},"outcome":"ok","durationMs":1.5,"result":{"content":[]}}` + "\n"
	if got := read(t, path); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestASecretThatStraddlesTheOutputLimitIsMaskedWhole(t *testing.T) {
	secretive := search
	secretive.secrets = redact.NewScrubber("canary-77c1")
	padding := strings.Repeat("x", maxOutput-6)
	err := runnerFor(t).before(t.Context(), script(`printf %s "$1"; exit 1`, padding+"canary-77c1"), secretive)
	if err == nil || err.Error() != padding+redact.Mask {
		t.Errorf("got %v", err)
	}
}

func TestAHookNeedNotReadALargeCall(t *testing.T) {
	large := search
	large.Arguments = jsontext.Value(`{"s":"` + strings.Repeat("x", 1<<20) + `"}`)
	if err := runnerFor(t).before(t.Context(), script("exit 0"), large); err != nil {
		t.Error(err)
	}
}

// The grandchild holds a FIFO open, so its reader sees the end exactly when the grandchild is gone.
func TestNoGrandchildOutlivesItsHook(t *testing.T) {
	for ending, want := range map[string]error{"exit 0": nil, "wait": context.Canceled} {
		t.Run(ending, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "fifo")
			if err := syscall.Mkfifo(path, 0o600); err != nil {
				t.Fatal(err)
			}
			r := runnerFor(t)
			hook := script(`trap '' TERM; exec 3>"$1"; sleep 600 & echo >&3; `+ending, path)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			result := make(chan error, 1)
			go func() { result <- r.before(ctx, hook, search) }()

			fifo, err := os.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer fifo.Close()
			_ = fifo.SetReadDeadline(time.Now().Add(30 * time.Second))
			if _, err := fifo.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
			if want != nil {
				cancel()
			}
			if err := <-result; !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			if _, err := io.ReadAll(fifo); err != nil {
				t.Errorf("the grandchild lives: %v", err)
			}
		})
	}
}

func TestHooksPastTheLimitWaitAndThenDeny(t *testing.T) {
	r, hook := runnerFor(t), script("exit 0")
	for range maxRunning - 1 {
		r.slots <- struct{}{}
	}
	if err := r.before(t.Context(), hook, search); err != nil {
		t.Fatalf("with one slot free: %v", err)
	}
	r.slots <- struct{}{}
	hook.Timeout = 50 * time.Millisecond
	if err := r.before(t.Context(), hook, search); err == nil {
		t.Error("a call passed though its hook had no slot to run in")
	}
}
