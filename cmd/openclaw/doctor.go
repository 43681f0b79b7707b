package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
)

func (a *app) doctorCommand() *cobra.Command {
	var fix bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the config and every server; with --fix, repair spellings",
		Long: "Make the checks of mcp doctor. " +
			"With --fix, first rewrite other clients' spellings, such as \"type\": \"http\" and\n" +
			"\"disabled\", as ours. Their meaning stays the same, and an mcpServers map is left as it is.",
		Example: examples(
			"openclaw doctor",
			"openclaw doctor --fix",
		),
		Args: exactArgs(0),
		RunE: a.withRegistry(func(ctx context.Context, reg *admin.Registry, _ []string) error {
			if fix {
				if err := a.repair(ctx, reg); err != nil {
					return err
				}
			}
			return a.examine(ctx, reg, nil, false)
		}),
	}
	a.addOutputFlags(cmd)
	cmd.Flags().BoolVar(&fix, "fix", false, "rewrite other clients' spellings in place")
	return cmd
}

func (a *app) repair(ctx context.Context, reg *admin.Registry) error {
	saved, repaired, err := reg.Repair(ctx)
	if err != nil {
		return err
	}
	out := a.stdout
	if a.output != asText {
		out = a.stderr // Stdout is kept for the report.
	}
	if len(repaired) == 0 {
		fmt.Fprintln(out, "No spelling needs repair.")
	}
	for _, name := range repaired {
		fmt.Fprintf(out, "Repaired the spelling of %q.\n", name)
	}
	a.warn(saved.Warnings...)
	return nil
}
