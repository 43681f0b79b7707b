package main

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/secrets"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

func (a *app) secretsCommand() *cobra.Command {
	return group("secrets", "Keep secrets in the vault, outside the config",
		&cobra.Command{
			Use:   "set <name>",
			Short: "Store a secret, read from stdin or a prompt",
			Example: `  openclaw secrets set github
  openclaw secrets set signing-key < key.pem`,
			Args: func(cmd *cobra.Command, args []string) error {
				if len(args) > 1 {
					return errors.New("give the name alone: the value is read from stdin or a prompt, to keep it out of the shell's history")
				}
				return takes(1, 1)(cmd, args)
			},
			RunE: a.withVault(a.setSecret),
		},
		a.withOutput(&cobra.Command{
			Use: "list", Short: "List the names in the vault, never the values",
			Example: "  openclaw secrets list",
			Args:    takes(0, 0), RunE: a.withVault(a.listSecrets),
		}),
		&cobra.Command{
			Use: "unset <name>", Short: "Remove a secret",
			Example: "  openclaw secrets unset github",
			Args:    takes(1, 1), RunE: a.withVault(a.unsetSecret),
		},
	)
}

func (a *app) withVault(run func(context.Context, secrets.Vault, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		dir, err := a.stateDir()
		if err != nil {
			return err
		}
		return run(cmd.Context(), secrets.Vault{State: dir}, args)
	}
}

func (a *app) setSecret(ctx context.Context, vault secrets.Vault, args []string) error {
	name := args[0]
	if err := secrets.CheckName(name); err != nil {
		return err
	}
	value, err := secrets.Ask(ctx, a.stdin, a.stderr, "Value of "+name+": ")
	if err != nil {
		return fmt.Errorf("nothing was stored: %w", err)
	}
	if err := vault.Set(ctx, name, value); err != nil {
		return err
	}
	announceCredentials(ctx, vault.State)
	fmt.Fprintf(a.stdout, "Stored %q. Refer to it as {\"source\": \"vault\", \"id\": %[1]q}.\n", name)
	return nil
}

func (a *app) listSecrets(_ context.Context, vault secrets.Vault, _ []string) error {
	entries, err := vault.List()
	if err != nil {
		return err
	}
	return render(a, struct {
		Secrets []secrets.Entry `json:"secrets"`
	}{entries}, func() {
		if len(entries) == 0 {
			fmt.Fprintln(a.stdout, "The vault is empty. To add a secret, run: openclaw secrets set <name>")
			return
		}
		table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NAME\tUPDATED")
		for _, entry := range entries {
			fmt.Fprintf(table, "%s\t%s\n", entry.Name, entry.UpdatedAt.Format(time.RFC3339))
		}
		_ = table.Flush()
	})
}

func (a *app) unsetSecret(ctx context.Context, vault secrets.Vault, args []string) error {
	if err := vault.Unset(ctx, args[0]); err != nil {
		return err
	}
	announceCredentials(ctx, vault.State)
	fmt.Fprintf(a.stdout, "Removed %q.\n", args[0])
	return nil
}

// announceCredentials has a running controller take in a changed secret or login before
// the user's next command. If there is none, or it does not answer, its watcher will see the files.
func announceCredentials(ctx context.Context, dir statedir.Dir) {
	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	_ = control.New(dir).Sync(ctx)
}
