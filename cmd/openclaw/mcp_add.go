package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func (a *app) mcpAddCommand() *cobra.Command {
	var (
		launch       admin.Launch
		patch        admin.Patch
		env, headers []string
		noProbe      bool
	)
	cmd := &cobra.Command{
		Use: "add <new-name>", Short: "Add a server, once it has connected", Args: takes(1, 1),
		Long: "Add a server that runs a command or has a URL. It is probed first, and saved only if it connects; one that is\n" +
			"disabled or uses OAuth is saved untried. Quote a ${VARIABLE} to keep the secret out of the config.",
		Example: "  openclaw mcp add memory --command npx --arg -y --arg @modelcontextprotocol/server-memory\n" +
			"  openclaw mcp add git --command git-mcp --env 'GITHUB_TOKEN=${GITHUB_TOKEN}' --exclude 'delete_*'\n" +
			"  openclaw mcp add docs --url https://mcp.example.com/mcp --transport streamable-http --auth oauth",
		RunE: a.onRegistry(func(ctx context.Context, reg *admin.Registry, args []string) error {
			var envErr, headerErr, commandErr error
			launch.Env, envErr = splitPairs("env", env, "=")
			launch.Headers, headerErr = splitPairs("header", headers, "=:")
			if program, _, _ := strings.Cut(launch.Command, " "); launch.Cwd == "" && strings.Contains(program, "/") {
				commandErr = (*typedPath)(&launch.Command).Set(launch.Command)
			}
			if err := errors.Join(envErr, headerErr, commandErr); err != nil {
				return err
			}
			name := strings.TrimSpace(args[0])
			saved, err := reg.Add(ctx, name, launch, patch, !noProbe)
			if err == nil {
				a.reportSaved(ctx, reg, saved, "Added", name)
			}
			if strings.Contains(launch.Command, " ") && len(launch.Args) == 0 {
				return adviseOnProbe(err, "--command takes the program alone; give each argument with --arg")
			}
			return adviseOnProbe(err, "to save it all the same, add --no-probe")
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&launch.Command, "command", "", "the `program` to run, with no shell")
	flags.StringArrayVar(&launch.Args, "arg", nil, "one `argument` of the program; repeatable")
	flags.StringArrayVar(&env, "env", nil, "a variable for the program, as `NAME=value`; repeatable")
	flags.Var((*typedPath)(&launch.Cwd), "cwd", "the program's working folder")
	flags.StringVar(&launch.URL, "url", "", "the `url` of an HTTP server")
	flags.Var(oneOf(func(word string) {
		if launch.Transport = spec.Transport(word); word == "http" {
			launch.Transport = spec.StreamableHTTP
		}
	}, "streamable-http", "http", "sse", "stdio"), "transport", "by default a URL is tried as streamable HTTP, then as SSE")
	flags.StringArrayVar(&headers, "header", nil, "a header for each request, as `Name=value`; repeatable")
	addPatchFlags(flags, &patch)
	addSwitch(flags, "disabled", &patch.Enabled, false, "save the server switched off")
	flags.BoolVar(&noProbe, "no-probe", false, "save without connecting")
	return cmd
}
