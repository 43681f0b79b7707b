package main

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// addPatchFlags declares the flags that add and configure share.
func addPatchFlags(flags *pflag.FlagSet, patch *admin.Patch) {
	flags.Var((*seconds)(&patch.RequestTimeout), "timeout", "how long a call may take (default 60)")
	flags.Var((*seconds)(&patch.ConnectionTimeout), "connect-timeout", "how long connecting may take (default 30)")
	addFilterFlags(flags, patch)
	addSwitch(flags, "parallel", &patch.Parallel, true, "tell other clients that calls may run side by side")
	flags.Var(oneOf(func(string) { patch.OAuth = true }, "oauth"), "auth", "log in with OAuth")
	flags.StringVar(&patch.Scope, "oauth-scope", "", "the `scope` to ask for")
	flags.StringVar(&patch.RedirectURL, "oauth-redirect-url", "", "the `url` to which a login returns")
	flags.StringVar(&patch.ClientMetadataURL, "oauth-client-metadata-url", "", "the `url` of a client metadata document")
	flags.Var(oneOf(func(word string) { patch.SSLVerify = new(word == "true") }, "true", "false"), "ssl-verify", "whether to check the server's certificate")
	flags.Var((*typedPath)(&patch.ClientCert), "client-cert", "our certificate, as PEM")
	flags.Var((*typedPath)(&patch.ClientKey), "client-key", "its private key, as PEM")
	flags.Var(oneOf(func(word string) { patch.Approval = word }, "auto", "prompt", "approve"), "approval", "the approval mode that an export to Codex sets")
}

func addFilterFlags(flags *pflag.FlagSet, patch *admin.Patch) {
	flags.Var((*globs)(&patch.Include), "include", "offer only these tools, by the server's own names; * matches any text")
	flags.Var((*globs)(&patch.Exclude), "exclude", "hide these tools, even if included")
}

// addSwitch declares a flag that gives a setting one value, and with =false the other.
func addSwitch(flags *pflag.FlagSet, name string, setting **bool, value bool, usage string) {
	flags.BoolFunc(name, usage, func(text string) error {
		on, err := strconv.ParseBool(strings.ToLower(text))
		if err != nil {
			return errors.New("use true or false")
		} else if *setting != nil && **setting != (on == value) {
			return errors.New("an earlier flag says the opposite")
		}
		*setting = new(on == value)
		return nil
	})
}

// actingChoice is a choice that passes on the word chosen.
type actingChoice struct {
	choice
	act func(word string)
}

func oneOf(act func(word string), words ...string) *actingChoice {
	return &actingChoice{choice{allowed: words}, act}
}

func (c *actingChoice) Set(value string) error {
	err := c.choice.Set(value)
	if err == nil {
		c.act(c.value)
	}
	return err
}

// seconds is a timeout, given in seconds or as a Go duration.
type seconds time.Duration

func (s *seconds) String() string { return "" }
func (s *seconds) Type() string   { return "seconds" }

func (s *seconds) Set(text string) error {
	timeout, _ := time.ParseDuration(text)
	if number, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(number) < math.MaxInt32 {
		timeout = time.Duration(math.Round(number * float64(time.Second)))
	}
	if timeout <= 0 {
		return errors.New("use a number of seconds above zero, such as 20 or 2.5")
	}
	*s = seconds(timeout)
	return nil
}

// globs is a list with commas between its items, to which each use of the flag adds.
type globs []string

func (g *globs) String() string { return strings.Join(*g, ",") }
func (g *globs) Type() string   { return "a,b" }

func (g *globs) Set(text string) error {
	before := len(*g)
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			*g = append(*g, item)
		}
	}
	if len(*g) == before {
		// An unset shell variable must not lift a filter.
		return errors.New("name at least one tool; to remove a filter, run openclaw mcp tools <name> --clear")
	}
	return nil
}

// typedPath is a path that keeps the meaning it had in the shell, although the config is read from another folder.
type typedPath string

func (p *typedPath) String() string { return string(*p) }
func (p *typedPath) Type() string   { return "path" }

func (p *typedPath) Set(text string) (err error) {
	if text == "" {
		return errors.New("the path is empty")
	}
	refs := spec.References(text)
	if rooted := filepath.IsAbs(text) || text[0] == '~' || len(refs) > 0 && refs[0].Start == 0; !rooted {
		text, err = filepath.Abs(text)
	}
	*p = typedPath(text)
	return err
}

// splitPairs splits the values of a flag at their first separator. Its error quotes none, since they may be secret.
func splitPairs(flag string, values []string, separators string) (pairs []admin.Pair, err error) {
	for i, value := range values {
		at := strings.IndexAny(value, separators)
		if at < 0 || strings.TrimSpace(value[:at]) == "" {
			return nil, fmt.Errorf("value %d of --%s is not of the form NAME=value", i+1, flag)
		}
		pair := admin.Pair{Name: strings.TrimSpace(value[:at]), Value: value[at+1:]}
		if value[at] == ':' {
			pair.Value = strings.TrimSpace(pair.Value)
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}
