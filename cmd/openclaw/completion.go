package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// completionTimeout bounds how long a key press waits for the controller.
const completionTimeout = 2 * time.Second

// addCompletionCommand adds cobra's own completion command, with an example for each shell.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	byShell := map[string]string{
		"bash":       "source <(openclaw completion bash)",
		"zsh":        "source <(openclaw completion zsh)",
		"fish":       "openclaw completion fish | source",
		"powershell": "openclaw completion powershell | Out-String | Invoke-Expression",
	}
	completion.Example = examples(byShell["bash"], byShell["fish"])
	for _, shell := range completion.Commands() {
		shell.Example = examples(byShell[shell.Name()])
	}
}

// addCompletion sets up the completion of arguments and flags for a tree of commands. Completing starts no server.
func (a *app) addCompletion(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		a.addCompletion(child)
	}
	a.addArgumentCompletion(cmd)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if complete := a.flagCompleter(flag); complete != nil {
			// This fails only for a flag that already has a completion.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete)
		}
	})
}

// addArgumentCompletion goes by the usage line of an mcp command:
// a first argument called "name" is a server, and one called "tool" is a tool.
func (a *app) addArgumentCompletion(cmd *cobra.Command) {
	words := strings.Fields(cmd.Use)
	if len(words) < 2 || cmd.Parent().Name() != "mcp" {
		return
	}
	argument := words[1]
	switch strings.Trim(argument, "<>[].") {
	case "name":
		repeatable := strings.Contains(argument, "...")
		cmd.ValidArgsFunction = a.argumentCompleter(serverNames, repeatable)
	case "tool":
		cmd.ValidArgsFunction = a.argumentCompleter(pooledToolNames, false)
	}
}

// flagCompleter returns the completion for a tool filter or for a flag whose type reads "a|b", and otherwise nil.
func (a *app) flagCompleter(flag *pflag.Flag) cobra.CompletionFunc {
	if _, ok := flag.Value.(*globsFlag); ok {
		return a.completeFilter
	}
	if words := strings.Split(flag.Value.Type(), "|"); len(words) > 1 {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	return nil
}

// nameLister lists names to complete. On a failure it lists none, since a completion cannot show an error.
type nameLister func(context.Context, *admin.Registry, *spec.Config) []string

func (a *app) argumentCompleter(list nameLister, repeatable bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 && !repeatable {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.matchingNames(cmd.Context(), list, typed, args), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFilter completes the last item of a comma-separated list with the named server's own tools.
func (a *app) completeFilter(
	cmd *cobra.Command, args []string, typed string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	lastStart := strings.LastIndex(typed, ",") + 1
	earlier, last := typed[:lastStart], typed[lastStart:]
	names := a.matchingNames(cmd.Context(), ownToolNames(args[0]), last, strings.Split(earlier, ","))
	for i, name := range names {
		names[i] = earlier + name
	}
	return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// matchingNames returns, sorted, the listed names that start with prefix, are not taken and are safe for a terminal.
func (a *app) matchingNames(ctx context.Context, list nameLister, prefix string, taken []string) []string {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	reg, err := a.registry(ctx)
	if err != nil {
		return nil
	}
	var names []string
	for _, name := range list(ctx, reg, load.Load(reg.Sources)) {
		if strings.HasPrefix(name, prefix) && !slices.Contains(taken, name) && printable(name) == name {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func serverNames(_ context.Context, _ *admin.Registry, cfg *spec.Config) []string {
	return cfg.Names()
}

// pooledToolNames lists the tools that can be called, by their pooled names.
func pooledToolNames(ctx context.Context, reg *admin.Registry, cfg *spec.Config) []string {
	tools, _ := reg.KnownTools(ctx, cfg)
	var names []string
	for _, items := range tools {
		for _, item := range items {
			if item.Hidden == "" {
				names = append(names, item.Name)
			}
		}
	}
	return names
}

// ownToolNames lists all of one server's tools, hidden or not, by the server's own names.
func ownToolNames(server string) nameLister {
	return func(ctx context.Context, reg *admin.Registry, cfg *spec.Config) []string {
		tools, _ := reg.KnownTools(ctx, cfg)
		var names []string
		for _, item := range tools[server] {
			names = append(names, item.OwnName)
		}
		return names
	}
}
