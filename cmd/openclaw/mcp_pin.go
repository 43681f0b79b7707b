package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func (a *app) mcpPinCommand() *cobra.Command {
	var unpin, dryRun bool
	cmd := a.withOutput(&cobra.Command{
		Use: "pin <name>", Short: "Accept a server's tools as they are now, and withhold later changes", Args: takes(1, 1),
		Long: "Record a digest of each tool's definition in the server's entry. From then on a new or changed tool is withheld\n" +
			"until the server is pinned again. With no controller running, it starts the server itself.",
		SuggestFor: []string{"unpin"},
		Example:    "  openclaw mcp pin docs\n  openclaw mcp pin docs --dry-run\n  openclaw mcp pin docs --clear",
		RunE: a.onRegistry(func(ctx context.Context, reg *admin.Registry, args []string) error {
			if unpin {
				return a.unpin(ctx, reg, args[0])
			}
			return a.pin(ctx, reg, args[0], dryRun)
		}),
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what is new or changed, and accept nothing")
	cmd.Flags().BoolVar(&unpin, "clear", false, "remove the pins, so that every tool is offered")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "clear")
	return cmd
}

func (a *app) pin(ctx context.Context, reg *admin.Registry, name string, dryRun bool) error {
	cfg, err := a.loadParts(reg.Sources, spec.ServersPart)
	if err == nil {
		_, err = admin.Find(cfg, name)
	}
	if err != nil {
		return err
	}
	var pinning admin.Pinning
	err = a.withController(ctx, func(server string) bool { return server == name }, func(client *control.Client) (err error) {
		pinning, err = admin.Review(ctx, client, cfg, name)
		return err
	})
	var saved admin.Saved
	if err == nil && !dryRun {
		saved, err = reg.Pin(ctx, pinning)
	}
	if err != nil {
		return err
	}
	a.warn(saved.Warnings...)
	return render(a, pinning, func() {
		tools := counted(len(pinning.New)+len(pinning.Changed)+len(pinning.Unchanged), "tool")
		if dryRun {
			fmt.Fprintf(a.stdout, "%q lists %s; accept them with %s\n", name, tools, printable(spec.Command("pin", name)))
		} else {
			fmt.Fprintf(a.stdout, "Pinned %s of %q in %s.\n", tools, name, saved.File)
		}
		a.printPinning(pinning)
	})
}

func (a *app) printPinning(pinning admin.Pinning) {
	if len(pinning.New)+len(pinning.Changed)+len(pinning.Gone) == 0 {
		fmt.Fprintln(a.stdout, "  nothing is new or changed")
	}
	list := func(label string, tools []string) {
		if len(tools) > 0 {
			fmt.Fprintf(a.stdout, "  %s: %s\n", label, printable(strings.Join(tools, ", ")))
		}
	}
	list("new", pinning.New)
	list("changed", pinning.Changed)
	list("gone", pinning.Gone)
}

func (a *app) unpin(ctx context.Context, reg *admin.Registry, name string) error {
	saved, err := reg.Unpin(ctx, name)
	if err != nil {
		return err
	}
	a.warn(saved.Warnings...)
	return render(a, admin.Pinning{Server: name}, func() { fmt.Fprintf(a.stdout, "Unpinned %q; every tool that passes its filter is offered.\n", name) })
}
