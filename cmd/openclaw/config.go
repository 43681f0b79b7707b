package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/controller/diagnose/doctor"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

func (a *app) configCommand() *cobra.Command {
	return group("config", "Read, change and validate the config",
		a.configGetCommand(), a.configSetCommand(), a.configUnsetCommand(), a.configValidateCommand())
}

// onPath is onRegistry for a command whose first argument is a path in the config.
func (a *app) onPath(run func(ctx context.Context, reg *admin.Registry, path, rest []string) error) func(*cobra.Command, []string) error {
	return a.onRegistry(func(ctx context.Context, reg *admin.Registry, args []string) error {
		path, err := load.ParsePath(args[0])
		if err != nil {
			return err
		}
		return run(ctx, reg, path, args[1:])
	})
}

func (a *app) configGetCommand() *cobra.Command {
	return a.withOutput(&cobra.Command{
		Use: "get <path>", Short: "Print a value as written, with literal secrets redacted", Args: takes(1, 1),
		Example: "  openclaw config get gateway.port\n  openclaw config get 'mcp.servers[\"docs.v2\"].args[0]' --json",
		RunE: a.onPath(func(_ context.Context, reg *admin.Registry, path, _ []string) error {
			value, err := reg.Value(path)
			if err != nil {
				return err
			} else if value.Kind() != '"' {
				a.output = cmp.Or(a.output, asJSON)
			}
			return render(a, value, func() {
				text := wire.Unquote(value)
				if isTerminal(a.stdout) {
					text = indented(text)
				}
				fmt.Fprintln(a.stdout, text)
			})
		}),
	})
}

func (a *app) configSetCommand() *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use: "set <path> <value>", Short: "Save a value, if the config stays valid", Args: takes(2, 2),
		Long: "Save a value in the file that defines its path. The value is read as JSON5, or else as a string.",
		Example: "  openclaw config set gateway.port 19000\n  openclaw config set gateway.auth.token '${GATEWAY_TOKEN}'\n" +
			"  openclaw config set mcp.apps.enabled true --strict-json",
		RunE: a.onPath(func(ctx context.Context, reg *admin.Registry, path, rest []string) error {
			value, err := admin.ParseValue(rest[0], strict)
			if err != nil {
				return err
			}
			saved, err := reg.SetValue(ctx, path, value)
			if err == nil {
				a.reportValue(saved, "Set", path)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&strict, "strict-json", false, "refuse a value that is not JSON")
	cmd.Flags().BoolVar(&strict, "json", false, "the same as --strict-json")
	return cmd
}

func (a *app) configUnsetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unset <path>", Short: "Remove a value, if the config stays valid", Args: takes(1, 1),
		Example: "  openclaw config unset mcp.servers.docs.toolFilter.exclude",
		RunE: a.onPath(func(ctx context.Context, reg *admin.Registry, path, _ []string) error {
			saved, err := reg.UnsetValue(ctx, path)
			if err == nil {
				a.reportValue(saved, "Removed", path)
			}
			return err
		}),
	}
}

func (a *app) reportValue(saved admin.Saved, verb string, path []string) {
	fmt.Fprintf(a.stdout, "%s %s in %s.\n", verb, printable(load.FormatPath(path)), saved.File)
	a.warn(saved.Warnings...)
}

func (a *app) configValidateCommand() *cobra.Command {
	return a.withOutput(&cobra.Command{
		Use: "validate", Short: "Check every source, needing no secret and starting nothing", Args: takes(0, 0),
		Long:    "Check the text of every source, and exit 1 if one is invalid or missing. An unset variable is only a warning,\nso that it passes in CI.",
		Example: "  openclaw config validate\n  openclaw config validate --config deploy/openclaw.yaml --json\n  openclaw config validate --manifests deploy/servers",
		RunE: a.onRegistry(func(_ context.Context, reg *admin.Registry, _ []string) error {
			src := reg.Sources
			mainRequired := a.flags.Config+os.Getenv("OPENCLAW_CONFIG_PATH") != "" || len(src.MCPConfigs)+len(src.Manifests)+len(src.PluginDirs) == 0
			cfg := load.Load(src)
			result := doctor.Validate(cfg, mainRequired)
			if err := render(a, result, func() { a.printValidation(result, len(cfg.Servers)) }); err != nil || result.Valid {
				return err
			}
			return exitCode(1)
		}),
	})
}

func (a *app) printValidation(result doctor.Validation, servers int) {
	for _, warning := range result.Warnings {
		a.warn(warning.Error())
	}
	for _, issue := range result.Issues {
		fmt.Fprintln(a.stderr, paint(a.stderr, red, "error:"), indented(issue.Error()))
	}
	if result.Valid {
		fmt.Fprintf(a.stdout, "The config is valid, with %s: %s\n", counted(servers, "server"), result.Path)
	} else {
		fmt.Fprintf(a.stdout, "The config is invalid, with %s: %s\n", counted(len(result.Issues), "error"), result.Path)
	}
}
