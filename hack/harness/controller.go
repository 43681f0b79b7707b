package harness

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/renameio/v2"
)

// Options describe a controller. Only Config is needed.
type Options struct {
	// Config is the text of the config file.
	Config string
	// ConfigName is the file's name, openclaw.json by default.
	ConfigName string
	// Binary replaces the result of Binary.
	Binary string
	// Args are more flags for "gateway run", and Env more variables, as KEY=value, for every command.
	Args, Env []string
}

// Controller is a "gateway run" on a scratch state folder and a free port.
type Controller struct {
	// Process is nil until Run.
	*Process
	// URL has no trailing slash. It changes with each Run.
	URL   string
	Token string
	// Dir is the state folder and the home folder. A test may keep its own files there.
	Dir        string
	ConfigPath string

	options Options
}

// Prepare makes the state folder and the config, and starts nothing. Close removes them.
func Prepare(options Options) (c *Controller, err error) {
	if options.Binary == "" {
		if options.Binary, err = Binary(); err != nil {
			return nil, err
		}
	}
	// Not t.TempDir: the name of a Unix socket holds about 100 bytes.
	dir, err := os.MkdirTemp("", "oc")
	if err != nil {
		return nil, err
	}
	c = &Controller{
		Token: rand.Text(), Dir: dir, options: options,
		ConfigPath: filepath.Join(dir, cmp.Or(options.ConfigName, "openclaw.json")),
	}
	return c, c.WriteConfig(options.Config)
}

// Start runs a controller for a test and waits until it listens. When the test ends it stops the
// controller, fails the test on an unclean exit, and logs the output of a failed one.
func Start(t testing.TB, options Options) *Controller {
	t.Helper()
	c, err := Prepare(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Errorf("stop the controller: %v", err)
		}
		if t.Failed() && c.Process != nil {
			t.Logf("the controller wrote:\n%s", c.Output())
		}
	})
	if err := c.Run(); err != nil {
		t.Fatal(err)
	}
	return c
}

// Run starts the controller and waits until it listens. After Stop or Kill it starts another on the same state.
func (c *Controller) Run() (err error) {
	args := append([]string{"gateway", "run", "--port", "0"}, c.options.Args...)
	if c.Process, err = Launch(c.Command(args...)); err != nil {
		return err
	}
	c.URL, err = c.AwaitURL()
	return err
}

// Close stops the controller, if it still runs, and removes its folder.
func (c *Controller) Close() (err error) {
	if c.Process != nil && !c.Exited() {
		err = c.Stop()
	}
	return errors.Join(err, os.RemoveAll(c.Dir))
}

// WriteConfig replaces the config file atomically.
func (c *Controller) WriteConfig(text string) error {
	return renameio.WriteFile(c.ConfigPath, []byte(text), 0o600, renameio.WithTempDir(c.Dir))
}

// Command returns an openclaw command that uses this controller's state and none of the user's.
func (c *Controller) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(c.options.Binary, args...)
	cmd.Env = slices.Concat(
		slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "OPENCLAW_") }),
		[]string{
			"HOME=" + c.Dir,
			"OPENCLAW_STATE_DIR=" + c.Dir,
			"OPENCLAW_CONFIG_PATH=" + c.ConfigPath,
			"OPENCLAW_GATEWAY_TOKEN=" + c.Token,
		},
		c.options.Env)
	return cmd
}

// CLI runs an openclaw command and returns its stdout. The error of a failed one holds all its output.
func (c *Controller) CLI(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.options.Binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = c.Command().Env, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("openclaw %s: %w\n%s%s", strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

// Connect returns a client of its own, with the controller's token.
func (c *Controller) Connect() *Conn { return NewConn(c.URL, c.Token) }

// Invoke calls a tool through /tools/invoke on a new connection. See Conn.Invoke.
func (c *Controller) Invoke(tool, args string) (string, error) {
	conn := c.Connect()
	defer conn.Close()
	return conn.Invoke(tool, args)
}

// Await repeats a call until its text contains want, and returns that text.
func (c *Controller) Await(tool, args, want string) (text string, err error) {
	err = Until(func() (err error) {
		if text, err = c.Invoke(tool, args); err == nil && !strings.Contains(text, want) {
			err = fmt.Errorf("%s answers %.200q, which lacks %q", tool, text, want)
		}
		return err
	})
	return text, err
}

// Metrics returns /metrics by series, such as `openclaw_mcp_server_up{server="a"}`.
func (c *Controller) Metrics() (map[string]float64, error) {
	conn := c.Connect()
	defer conn.Close()
	body, err := conn.Do(http.MethodGet, "/metrics", "", "")
	if err != nil {
		return nil, err
	}
	series := map[string]float64{}
	for line := range strings.Lines(string(body)) {
		if cut := strings.LastIndexByte(line, ' '); cut > 0 && line[0] != '#' {
			if series[line[:cut]], err = strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64); err != nil {
				return nil, err
			}
		}
	}
	return series, nil
}
