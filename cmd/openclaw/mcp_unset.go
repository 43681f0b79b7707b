package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
)

func (a *app) mcpUnsetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unset <name>", Short: "Remove a server, and end its login", Args: takes(1, 1),
		SuggestFor: []string{"remove", "rm", "delete"},
		Example:    "  openclaw mcp unset context7",
		RunE: a.onRegistry(func(ctx context.Context, reg *admin.Registry, args []string) error {
			saved, err := reg.Unset(ctx, args[0])
			if err != nil {
				return err
			}
			a.reportSaved(ctx, reg, saved, "Removed", args[0])
			if twin := saved.Config.Servers[args[0]]; twin != nil {
				a.warn("the name is also defined at " + twin.Origin.String() + ", and that entry stays")
			}
			return nil
		}),
	}
}
