package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// completionTimeout bounds how long a key press waits for the controller.
const completionTimeout = 2 * time.Second

// addCompletionCommand adds cobra's own command, with an example for each shell.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	examples := map[string]string{
		"bash": "  source <(openclaw completion bash)", "zsh": "  source <(openclaw completion zsh)",
		"fish": "  openclaw completion fish | source", "powershell": "  openclaw completion powershell | Out-String | Invoke-Expression",
	}
	completion.Example = examples["bash"] + "\n" + examples["fish"]
	for _, shell := range completion.Commands() {
		shell.Example = examples[shell.Name()]
	}
}

// addCompletion teaches a tree of commands to complete by their usage lines: under mcp, a first
// argument called name is a server and one called tool is a tool. Completing starts no server.
func (a *app) addCompletion(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		a.addCompletion(child)
	}
	if words := strings.Fields(cmd.Use); len(words) > 1 && cmd.Parent().Name() == "mcp" {
		switch strings.Trim(words[1], "<>[].") {
		case "name":
			cmd.ValidArgsFunction = a.completer(strings.Contains(words[1], "..."), serverNames)
		case "tool":
			cmd.ValidArgsFunction = a.completer(false, pooledNames)
		}
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// Registering fails only for a flag that has a completion of its own.
		if _, ok := flag.Value.(*globs); ok {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, a.completeFilter)
		} else if words := flag.Value.Type(); strings.Contains(words, "|") {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(strings.Split(words, "|"), cobra.ShellCompDirectiveNoFileComp))
		}
	})
}

// nameSource lists candidates. One that cannot has none, since a completion has no place for an error.
type nameSource func(context.Context, *admin.Registry, *spec.Config) []string

func (a *app) completer(repeats bool, source nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 && !repeats {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.candidates(cmd.Context(), source, typed, args), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFilter completes the last item of a list of the named server's own tools.
func (a *app) completeFilter(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	done := typed[:strings.LastIndex(typed, ",")+1]
	names := a.candidates(cmd.Context(), func(ctx context.Context, reg *admin.Registry, cfg *spec.Config) (names []string) {
		tools, _ := reg.KnownTools(ctx, cfg)
		for _, item := range tools[args[0]] {
			names = append(names, item.OwnName)
		}
		return names
	}, typed[len(done):], strings.Split(done, ","))
	for i := range names {
		names[i] = done + names[i]
	}
	return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func (a *app) candidates(ctx context.Context, source nameSource, typed string, taken []string) []string {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	reg, err := a.registry(ctx)
	if err != nil {
		return nil
	}
	names := slices.DeleteFunc(source(ctx, reg, load.Load(reg.Sources)), func(name string) bool {
		return !strings.HasPrefix(name, typed) || slices.Contains(taken, name) || printable(name) != name
	})
	slices.Sort(names)
	return names
}

func serverNames(_ context.Context, _ *admin.Registry, cfg *spec.Config) []string {
	return cfg.Names()
}

func pooledNames(ctx context.Context, reg *admin.Registry, cfg *spec.Config) (names []string) {
	tools, _ := reg.KnownTools(ctx, cfg)
	for items := range maps.Values(tools) {
		for _, item := range slices.DeleteFunc(items, func(item pool.Item) bool { return item.Hidden != "" }) {
			names = append(names, item.Name)
		}
	}
	return names
}
