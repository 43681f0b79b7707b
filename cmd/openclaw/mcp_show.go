package main

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// entryPrinter gives entries as written, with their literal secrets masked unless --show-secrets is set.
type entryPrinter struct{ showSecrets bool }

func (p *entryPrinter) addTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&p.showSecrets, "show-secrets", false, "print literal secrets; a ${VARIABLE} always stays as written")
	return cmd
}

func (p *entryPrinter) one(server *spec.Server) jsontext.Value {
	if p.showSecrets {
		return server.Raw
	}
	return redact.JSON(server.Raw, redact.Mask)
}

func (p *entryPrinter) all(cfg *spec.Config) map[string]jsontext.Value {
	entries := make(map[string]jsontext.Value, len(cfg.Servers))
	for name, server := range cfg.Servers {
		entries[name] = p.one(server)
	}
	return entries
}

func (a *app) mcpShowCommand() *cobra.Command {
	var entries entryPrinter
	return entries.addTo(a.withOutput(&cobra.Command{
		Use: "show [name]", Short: "Print a server's entry, or all of them, as written", Args: takes(0, 1),
		SuggestFor: []string{"get", "describe"},
		Example:    "  openclaw mcp show context7\n  openclaw mcp show -o yaml\n  openclaw mcp show docs --show-secrets",
		RunE: a.onRegistry(func(_ context.Context, reg *admin.Registry, args []string) error {
			cfg, err := a.loadParts(reg.Sources, spec.ServersPart)
			var server *spec.Server
			if err == nil && len(args) > 0 {
				server, err = admin.Find(cfg, args[0])
			}
			if err != nil {
				return err
			}
			if a.output = cmp.Or(a.output, asJSON); server == nil {
				return render(a, entries.all(cfg), nil)
			}
			return render(a, entries.one(server), nil)
		}),
	}))
}
