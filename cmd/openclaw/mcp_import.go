package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/spec/clients"
)

func (a *app) mcpImportCommand() *cobra.Command {
	job := clients.Import{Withheld: process.Blocked}
	from := choice{allowed: clients.Names()}
	cmd := &cobra.Command{
		Use: "import <client|file>", Short: "Copy the servers of another MCP client into the config", Args: takes(1, 1),
		Long: "Copy the servers of another MCP client into the config, and move their literal secrets to the state folder's .env.\n" +
			"A client is one of " + strings.Join(clients.Names(), ", ") + ", or claude for the first two.\nIts own files are not changed.",
		Example:           "  openclaw mcp import claude-desktop --dry-run\n  openclaw mcp import .vscode/mcp.json\n  openclaw mcp import backup.json --from gemini",
		ValidArgsFunction: cobra.FixedCompletions(clients.Names(), cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, args []string) error {
			sources, controller, err := a.locate(cmd.Context())
			if err != nil {
				return err
			}
			if job.Sources = sources; controller != nil {
				info, err := controller.Info(cmd.Context())
				if err != nil {
					return err
				}
				job.ControllerURL = info.URL
			}
			if job.Files, err = clients.Find(args[0]); err != nil {
				return err
			}
			if from.value != "" {
				if job.Files[0].Client != "" {
					return fmt.Errorf("--from goes with a file, and %s is a client; leave it out", args[0])
				}
				job.Files[0].Client = clients.Client(from.value)
			}
			report, err := job.Run()
			if err != nil {
				return err
			}
			if controller != nil && !job.DryRun && report.Count(clients.Added, clients.Replaced) > 0 {
				if err := controller.Sync(cmd.Context()); err != nil {
					report.Notes = append(report.Notes, "the controller has not confirmed the edit: "+err.Error())
				}
			}
			if err := render(a, report, func() { a.printImport(report) }); err != nil || report.Count(clients.Invalid) == 0 {
				return err
			}
			fmt.Fprintln(a.stderr, paint(a.stderr, red, "error:"), "the invalid entries are left out; correct them in the client's file, and import again")
			return exitCode(1)
		},
	}
	cmd.Flags().BoolVar(&job.DryRun, "dry-run", false, "show the entries, and write nothing")
	cmd.Flags().BoolVar(&job.Overwrite, "overwrite", false, "replace the entries whose names are taken")
	cmd.Flags().Var(&from, "from", "whose file it is, where its name does not tell")
	return a.withOutput(cmd)
}

func (a *app) printImport(report clients.Report) {
	colours := map[clients.Action]colour{clients.Conflict: yellow, clients.Skipped: yellow, clients.Invalid: red}
	for _, server := range report.Servers {
		tone, ok := colours[server.Action]
		if !ok {
			tone = green
		}
		fmt.Fprintln(a.stdout, paint(a.stdout, tone, fmt.Sprintf("%-9s", server.Action)), printable(server.Name))
		var lines []string
		if report.DryRun && server.Entry != nil {
			lines = append(lines, string(server.Entry))
		}
		if len(server.Variables) > 0 {
			lines = append(lines, "secrets in "+report.EnvFile+": "+strings.Join(server.Variables, ", "))
		}
		for _, line := range append(lines, server.Notes...) {
			fmt.Fprintln(a.stdout, "   ", printable(line))
		}
	}
	for _, note := range report.Notes {
		fmt.Fprintln(a.stdout, paint(a.stdout, yellow, "note:"), printable(note))
	}
	switch count := report.Count(clients.Added, clients.Replaced); {
	case count == 0:
		fmt.Fprintln(a.stdout, "Nothing changed.")
	case report.DryRun:
		fmt.Fprintf(a.stdout, "Dry run: %d of %d would go into %s. Nothing was written.\n", count, len(report.Servers), printable(report.Config))
	default:
		fmt.Fprintf(a.stdout, "Imported %d of %d into %s.\n", count, len(report.Servers), printable(report.Config))
	}
}
