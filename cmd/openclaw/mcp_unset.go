package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
)

func (a *app) mcpUnsetCommand() *cobra.Command {
	return &cobra.Command{
		Use:        "unset <name>",
		Short:      "Remove a server, and end its login",
		Example:    examples("openclaw mcp unset context7"),
		SuggestFor: []string{"remove", "rm", "delete"},
		Args:       exactArgs(1),
		RunE: a.withRegistry(func(ctx context.Context, reg *admin.Registry, args []string) error {
			name := args[0]
			saved, err := reg.Unset(ctx, name)
			if err != nil {
				return err
			}
			a.reportSaved(ctx, reg, saved, "Removed", name)
			if remaining := saved.Config.Servers[name]; remaining != nil {
				a.warn("the name is also defined at " + remaining.Origin.String() + ", and that entry stays")
			}
			return nil
		}),
	}
}
