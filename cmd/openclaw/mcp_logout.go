package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
)

func (a *app) mcpLogoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "logout <name>",
		Short:   "Delete and revoke a server's OAuth credentials, and keep its entry",
		Example: examples("openclaw mcp logout docs"),
		Args:    exactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			reg, cfg, err := a.loadServers(cmd.Context())
			if err != nil {
				return err
			}
			name := args[0]
			result, err := reg.Logout(cmd.Context(), cfg, name)
			if err != nil {
				return err
			}
			a.printLoggedOut(name, result)
			return nil
		},
	}
}

func (a *app) printLoggedOut(name string, result admin.LoggedOut) {
	switch {
	case result.Revoked && result.RevokeErr == nil:
		fmt.Fprintf(a.stdout, "Logged out of %q, and revoked its tokens.\n", name)
	case result.Cleared:
		fmt.Fprintf(a.stdout, "Logged out of %q.\n", name)
	default:
		fmt.Fprintf(a.stdout, "No login is stored for %q.\n", name)
	}
	if result.RevokeErr != nil {
		fmt.Fprintln(a.stderr, paint(a.stderr, yellow, "warning:"),
			"the tokens are deleted here, but may still be valid at the issuer:", result.RevokeErr)
	}
	if result.Borrowed {
		fmt.Fprintf(a.stdout,
			"OpenClaw's own auth profile %q still serves it; remove oauth.authProfileId to stop that.\n",
			result.Profile)
	}
}
