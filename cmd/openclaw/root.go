package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// app is what all commands share: the standard streams and the global flags.
type app struct {
	stdin, stdout, stderr *os.File

	flags  load.Flags
	output outputFormat
}

func (a *app) rootCommand() *cobra.Command {
	root := group("openclaw", "Keep MCP servers running from a config file, and serve their tools",
		group("gateway", "Run the controller", a.gatewayRunCommand()),
		a.mcpCommand(),
		a.configCommand(),
		a.doctorCommand(),
		a.secretsCommand(),
		a.versionCommand(),
		a.securityCommand(),
	)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().AddFlagSet(a.sourceFlags())
	root.SetFlagErrorFunc(explainFlag)
	root.Example = "  openclaw mcp add memory --command npx --arg -y --arg @modelcontextprotocol/server-memory\n" +
		"  openclaw gateway run\n  openclaw mcp status\n  openclaw mcp call memory__read_graph"
	explainArguments(root)
	a.addCompletion(root)
	addCompletionCommand(root)
	return root
}

func (a *app) mcpCommand() *cobra.Command {
	return group("mcp", "Manage, inspect and use MCP servers",
		a.mcpServeCommand(),
		a.mcpStatusCommand(),
		a.mcpListCommand(),
		a.mcpShowCommand(),
		a.mcpDoctorCommand(),
		a.mcpProbeCommand(),
		a.mcpAddCommand(),
		a.mcpSetCommand(),
		a.mcpConfigureCommand(),
		a.mcpToolsCommand(),
		a.mcpUnsetCommand(),
		a.mcpPinCommand(),
		a.mcpLoginCommand(),
		a.mcpLogoutCommand(),
		a.mcpReloadCommand(),
		a.mcpDiffCommand(),
		a.mcpWaitCommand(),
		a.mcpProxyCommand(),
		a.mcpCallCommand(),
		a.mcpLogsCommand(),
		a.mcpRestartCommand(),
		a.mcpTokenCommand(),
		a.mcpImportCommand(),
		a.mcpExportCommand(),
	)
}

// group makes a command that only holds others. Unlike cobra's own, it fails on a mistyped subcommand.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %s %s?", args[0], cmd.CommandPath(), near[0])
			}
			return fmt.Errorf("unknown command %q; see %s --help", args[0], cmd.CommandPath())
		},
	}
	cmd.AddCommand(commands...)
	const mostExamples = 4
	var examples []string
	for _, command := range commands[:min(len(commands), mostExamples)] {
		first, _, _ := strings.Cut(command.Example, "\n")
		examples = append(examples, first)
	}
	cmd.Example = strings.Join(examples, "\n")
	return cmd
}
