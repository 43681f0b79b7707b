// Command clientdriver is the client under test in the conformance suite's scenarios without auth.
// It puts a controller in front of the scenario's server and runs an agent against that, so that
// all that the suite sees comes from the controller:
//
//	clientdriver AGENT URL
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: clientdriver AGENT URL")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(agent, url string) (err error) {
	servers := harness.Servers{"suite": {URL: url, Transport: string(spec.StreamableHTTP)}}
	c, err := harness.Prepare(harness.Options{Config: servers.Config(`{"gateway":{"auth":{"mode":"none"}}}`)}) // The agent sends no token.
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
