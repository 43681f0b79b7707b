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
		Use:   "tools <name>",
		Short: "Choose which of a server's tools are offered",
		Long: "Set a server's tool filter. Each flag replaces its own list and leaves the other. " +
			"The server is not restarted.",
		Example: examples(
			"openclaw mcp tools files --include 'read_*,list_directory'",
			"openclaw mcp tools files --exclude read_media_file",
			"openclaw mcp tools files --clear",
		),
		Args: exactArgs(1),
		RunE: a.withRegistry(func(ctx context.Context, reg *admin.Registry, args []string) error {
			return a.setToolFilter(ctx, reg, args[0], patch)
		}),
	}
	addFilterFlags(cmd.Flags(), &patch)
	cmd.Flags().BoolVar(&patch.ClearTools, "clear", false, "remove both lists, whatever the other flags say")
	return cmd
}

func (a *app) setToolFilter(ctx context.Context, reg *admin.Registry, name string, patch admin.Patch) error {
	switch {
	case patch.ClearTools:
		patch = admin.Patch{ClearTools: true}
	case len(patch.Include) == 0 && len(patch.Exclude) == 0:
		return fmt.Errorf("give --include, --exclude or --clear; to list the tools, run %s",
			spec.Command("probe", name))
	default:
		patch.Include = sortedUnique(patch.Include)
		patch.Exclude = sortedUnique(patch.Exclude)
	}
	saved, err := reg.Configure(ctx, name, patch, false)
	if err != nil {
		return err
	}
	a.reportSaved(ctx, reg, saved, "Updated the tool filter of", name)
	return nil
}

func sortedUnique(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
