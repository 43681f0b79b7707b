package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func (a *app) mcpToolsCommand() *cobra.Command {
	var patch admin.Patch
	cmd := &cobra.Command{
		Use: "tools <name>", Short: "Choose which of a server's tools are offered", Args: takes(1, 1),
		Long: "Set a server's tool filter. Each flag replaces its own list and leaves the other. The server is not restarted.",
		Example: "  openclaw mcp tools files --include 'read_*,list_directory'\n" +
			"  openclaw mcp tools files --exclude read_media_file\n  openclaw mcp tools files --clear",
		RunE: a.onRegistry(func(ctx context.Context, reg *admin.Registry, args []string) error {
			switch {
			case patch.ClearTools:
				patch.Include, patch.Exclude = nil, nil
			case len(patch.Include)+len(patch.Exclude) == 0:
				return fmt.Errorf("give --include, --exclude or --clear; to list the tools, run %s", spec.Command("probe", args[0]))
			}
			patch.Include = slices.Compact(slices.Sorted(slices.Values(patch.Include)))
			patch.Exclude = slices.Compact(slices.Sorted(slices.Values(patch.Exclude)))
			saved, err := reg.Configure(ctx, args[0], patch, false)
			if err == nil {
				a.reportSaved(ctx, reg, saved, "Updated the tool filter of", args[0])
			}
			return err
		}),
	}
	addFilterFlags(cmd.Flags(), &patch)
	cmd.Flags().BoolVar(&patch.ClearTools, "clear", false, "remove both lists, whatever the other flags say")
	return cmd
}
