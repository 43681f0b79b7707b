// Command openclaw keeps the MCP servers of a config file running and serves their tools.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
)

func main() { os.Exit(run(os.Args[1:])) }

// exitCode ends a command that has already said what there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	defer oauth.Settle()

	cli := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	root := cli.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		cli.printError(err)
		return 1
	}
	return 0
}
