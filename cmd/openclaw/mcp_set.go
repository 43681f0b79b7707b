package main

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
)

func (a *app) mcpSetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "set <name> <json>",
		Short: "Save a whole entry, given as JSON",
		Long: "Save a server's entry, in place of any of that name, without connecting. " +
			"Other clients' spellings, such as\n\"type\": \"http\", become ours.",
		Example: examples(
			`openclaw mcp set context7 '{"command":"uvx","args":["context7-mcp"]}'`,
			`openclaw mcp set docs '{"url":"https://mcp.example.com","transport":"streamable-http"}'`,
		),
		Args: exactArgs(2),
		RunE: a.withRegistry(func(ctx context.Context, reg *admin.Registry, args []string) error {
			name := strings.TrimSpace(args[0])
			saved, err := reg.Set(ctx, name, jsontext.Value(args[1]))
			if err != nil {
				return err
			}
			a.reportSaved(ctx, reg, saved, "Saved", name)
			return nil
		}),
	}
}
