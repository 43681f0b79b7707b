package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
)

func (a *app) mcpLoginCommand() *cobra.Command {
	var code string
	cmd := &cobra.Command{
		Use:   "login <name>",
		Short: "Log in to a server that uses OAuth",
		Long: `Log in to a server that uses OAuth.

On a terminal this opens a browser and waits. Otherwise it prints the address
to visit; then run it again with --code.`,
		Example: examples(
			"openclaw mcp login docs",
			"openclaw mcp login docs --code 'http://127.0.0.1:8989/oauth/callback?code=...'",
		),
		Args: exactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("code") && code == "" {
				return errors.New("--code is empty; give it the URL that the browser was sent to, or the code in it")
			}
			if code != "" {
				return a.finishLogin(cmd.Context(), args[0], code)
			}
			return a.beginLogin(cmd.Context(), args[0])
		},
	}
	cmd.Flags().StringVar(&code, "code", "", "finish a login with the redirect `URL`, or the code in it")
	return cmd
}

func (a *app) beginLogin(ctx context.Context, name string) error {
	reg, cfg, err := a.loadServers(ctx)
	if err != nil {
		return err
	}
	pending, err := reg.BeginLogin(ctx, cfg, name)
	if err != nil {
		return err
	}
	if pending != nil {
		fmt.Fprintf(a.stdout, "To log in to %q, open:\n\n%s\n\n", name, pending.URL)
		if !isTerminal(a.stdin) || !isTerminal(a.stdout) {
			fmt.Fprintf(a.stdout, "Then finish with:\n\n  %s\n", pending.FinishCommand())
			return nil
		}
		if err := a.awaitLogin(ctx, pending); err != nil {
			return err
		}
	}
	a.printLoggedIn(name)
	return nil
}

// awaitLogin opens the browser, and waits until it is redirected to us or the user pastes its final address.
func (a *app) awaitLogin(ctx context.Context, pending *admin.PendingLogin) error {
	listener, err := pending.Listen(ctx)
	if err != nil {
		fmt.Fprintf(a.stdout, "The browser's answer cannot be received here (%v).\n"+
			"Paste the address that it ends up at:\n", err)
	} else {
		fmt.Fprintln(a.stdout, "Waiting for the browser. "+
			"If it runs on another machine, paste the address that it ends up at:")
	}
	pending.OpenBrowser()
	return pending.Wait(ctx, listener, a.stdin, func(err error) {
		fmt.Fprintf(a.stderr, "%v\nStill waiting; paste the address again, or press Ctrl-C.\n", err)
	})
}

func (a *app) finishLogin(ctx context.Context, name, code string) error {
	reg, cfg, err := a.loadServers(ctx)
	if err != nil {
		return err
	}
	if err := reg.FinishLogin(ctx, cfg, name, code); err != nil {
		return err
	}
	a.printLoggedIn(name)
	return nil
}

func (a *app) printLoggedIn(name string) {
	fmt.Fprintf(a.stdout, "Logged in to %q.\n", name)
}
