package main

import (
	"context"
	"errors"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
)

func (a *app) mcpConfigureCommand() *cobra.Command {
	var (
		patch admin.Patch
		probe bool
	)
	cmd := &cobra.Command{
		Use: "configure <name>", Short: "Change some of a server's settings, and keep the rest", Args: takes(1, 1),
		Example: "  openclaw mcp configure docs --timeout 20 --connect-timeout 5 --include 'search,read_*'\n" +
			"  openclaw mcp configure docs --auth oauth --oauth-scope docs.read\n" +
			"  openclaw mcp configure memory --enable --probe",
		RunE: a.onRegistry(func(ctx context.Context, reg *admin.Registry, args []string) error {
			if reflect.ValueOf(patch).IsZero() && !probe {
				return errors.New("no flag says what to change; see openclaw mcp configure --help")
			}
			saved, err := reg.Configure(ctx, args[0], patch, probe)
			if err == nil {
				a.reportSaved(ctx, reg, saved, "Updated", args[0])
			}
			return adviseOnProbe(err, "to save it all the same, leave out --probe")
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addSwitch(flags, "enable", &patch.Enabled, true, "switch the server on")
	addSwitch(flags, "disable", &patch.Enabled, false, "switch the server off, and keep its entry")
	addPatchFlags(flags, &patch)
	addSwitch(flags, "no-parallel", &patch.Parallel, false, "undo --parallel")
	flags.BoolVar(&patch.ClearTools, "clear-tools", false, "remove the tool filter")
	flags.BoolVar(&patch.ClearTimeouts, "clear-timeouts", false, "go back to the default timeouts")
	flags.BoolVar(&patch.ClearAuth, "clear-auth", false, "remove the OAuth settings, and end the server's login")
	flags.BoolVar(&patch.ClearTLS, "clear-tls", false, "remove sslVerify, clientCert and clientKey")
	flags.BoolVar(&probe, "probe", false, "save only if the changed server connects")
	return cmd
}
