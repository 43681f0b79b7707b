// Command clientdriver is the client under test in the conformance suite's scenarios without auth.
// It puts a controller in front of the scenario's server and runs an agent against that, so that
// all that the suite sees comes from the controller:
//
//	clientdriver [--sharing KIND] AGENT URL
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/pflag"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func main() {
	sharing := pflag.String("sharing", "", "the entry's sharing, if it is not the default")
	pflag.Parse()
	if pflag.NArg() != 2 {
		fmt.Fprintln(os.Stderr, "usage: clientdriver [--sharing KIND] AGENT URL")
		os.Exit(2)
	}
	if err := run(pflag.Arg(0), pflag.Arg(1), *sharing); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(agent, url, sharing string) (err error) {
	entry := harness.Entry{URL: url, Transport: string(spec.StreamableHTTP)}
	if sharing != "" {
		entry = entry.With(fmt.Sprintf(`{"sharing":%q}`, sharing))
	}
	// The agent sends no token.
	config := harness.Servers{"suite": entry}.Config(`{"gateway":{"auth":{"mode":"none"}}}`)
	c, err := harness.Prepare(harness.Options{Config: config})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if err := c.Run(); err != nil {
		return err
	}
	output, err := exec.Command(agent, c.URL+"/mcp/suite").CombinedOutput()
	fmt.Fprintf(os.Stderr, "%s%s", output, c.Output())
	return err
}
