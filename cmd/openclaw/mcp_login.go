package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/runtime/secrets"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

func (a *app) mcpLoginCommand() *cobra.Command {
	var code string
	cmd := &cobra.Command{
		Use:   "login <name>",
		Short: "Log in to a server that uses OAuth",
		Long: `Log in to a server that uses OAuth.

On a terminal this opens a browser and waits. Otherwise it prints the address
to visit; then run it again with --code.`,
		Example: `  openclaw mcp login docs
  openclaw mcp login docs --code 'http://127.0.0.1:8989/oauth/callback?code=...'`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("code") && code == "" {
				return errors.New("--code is empty; give it the URL that the browser was sent to, or the code in it")
			}
			account, err := a.account(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return account.scrubbed(a.login(cmd.Context(), account, code))
		},
	}
	cmd.Flags().StringVar(&code, "code", "", "finish a login with the redirect `URL`, or the code in it")
	return cmd
}

// account is an HTTP server's entry as login and logout need it. Its Base is not yet set.
type account struct {
	oauth.Server
	entry    *spec.Server
	store    oauth.Store
	scrubber *redact.Scrubber
}

func (a *app) account(ctx context.Context, name string) (*account, error) {
	cfg, store, err := a.logins(ctx)
	if err != nil {
		return nil, err
	}
	return a.accountIn(cfg, store, name)
}

// logins returns the entries, and the store of their logins.
func (a *app) logins(ctx context.Context) (*spec.Config, oauth.Store, error) {
	sources, _, err := a.locate(ctx)
	if err != nil {
		return nil, oauth.Store{}, err
	}
	cfg, err := a.loadParts(sources, spec.ServersPart)
	return cfg, upstream.Resolver(sources.StateDir).Store(), err
}

func (a *app) accountIn(cfg *spec.Config, store oauth.Store, name string) (*account, error) {
	entry, err := a.server(cfg, name)
	if err != nil {
		return nil, err
	}
	launch := entry.Launch
	if launch.URL == "" && len(entry.Problems) > 0 {
		return nil, configError(entry.Problems)
	}
	if launch.URL == "" {
		return nil, fmt.Errorf("server %q is not an HTTP server, and so has no OAuth login; give it its credentials in env", entry.Name)
	}
	return newAccount(cfg, store, entry), nil
}

func newAccount(cfg *spec.Config, store oauth.Store, entry *spec.Server) *account {
	launch := entry.Launch
	found := &account{entry: entry, store: store, scrubber: redact.NewScrubber(entry.Secrets...)}
	found.Server = oauth.Server{
		Name: entry.Name, URL: launch.URL, Headers: launch.Headers,
		Secrets: secrets.Resolver{State: found.store.State, Env: cfg.Env}, OnSecret: found.scrubber.Add,
	}
	if launch.OAuth != nil {
		found.Config = *launch.OAuth
	}
	return found
}

func (c *account) scrubbed(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(c.scrubber.String(err.Error()))
}

func (a *app) login(ctx context.Context, account *account, code string) (err error) {
	entry := account.entry
	if len(entry.Problems) > 0 {
		return configError(entry.Problems)
	}
	if entry.Launch.OAuth == nil {
		return fmt.Errorf("server %q does not use OAuth; to change that, run: %s", entry.Name, spec.Command("configure --auth oauth", entry.Name))
	}
	if account.Base, err = upstream.BaseTransport(entry.Launch); err != nil {
		return err
	}
	var login *oauth.Login
	if code != "" {
		err = account.store.FinishLogin(ctx, account.Server, code)
	} else {
		login, err = account.store.BeginLogin(ctx, account.Server)
	}
	if login != nil && err == nil {
		fmt.Fprintf(a.stdout, "To log in to %q, open:\n\n%s\n\n", entry.Name, login.URL)
		if !isTerminal(a.stdin) || !isTerminal(a.stdout) {
			fmt.Fprintf(a.stdout, "Then finish with:\n\n  %s\n", login.FinishCommand())
			return nil
		}
		err = a.awaitLogin(ctx, account, login)
	}
	if err == nil {
		announceCredentials(ctx, account.store.State)
		fmt.Fprintf(a.stdout, "Logged in to %q.\n", entry.Name)
	}
	return err
}

func (a *app) awaitLogin(ctx context.Context, account *account, login *oauth.Login) error {
	listener, err := login.Listen(ctx)
	if err != nil {
		fmt.Fprintf(a.stdout, "The browser's answer cannot be received here (%v).\nPaste the address that it ends up at:\n", err)
	} else {
		fmt.Fprintln(a.stdout, "Waiting for the browser. If it runs on another machine, paste the address that it ends up at:")
	}
	login.OpenBrowser()
	err = login.Wait(ctx, listener, a.stdin, func(err error) {
		fmt.Fprintf(a.stderr, "%v\nStill waiting; paste the address again, or press Ctrl-C.\n", account.scrubbed(err))
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("interrupted; to finish later, run: %s", login.FinishCommand())
	}
	return err
}
