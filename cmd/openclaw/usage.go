package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// examples formats command lines for cobra.Command.Example.
func examples(commandLines ...string) string {
	return "  " + strings.Join(commandLines, "\n  ")
}

// explainFlagError adds to an error in the flags either the flag that was probably meant or a pointer to the help.
func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if nearest := spec.Nearest(unknown.GetSpecifiedName(), names); nearest != "" {
			return fmt.Errorf("%w; did you mean --%s?", err, nearest)
		}
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

// rangeArgs is like cobra.RangeArgs, with our own messages. They quote no argument, since one may be a secret.
func rangeArgs(least, most int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return errors.New("an argument is missing")
		case len(args) <= most:
			return nil
		case most == 0:
			return errors.New("this command takes only flags")
		}
		return errors.New("there are too many arguments")
	}
}

func exactArgs(count int) cobra.PositionalArgs { return rangeArgs(count, count) }

// explainArgumentErrors makes every command of a tree answer wrong arguments with its usage line and examples.
func explainArgumentErrors(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		explainArgumentErrors(child)
	}
	check := cmd.Args
	if check == nil {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		err := check(cmd, args)
		if err == nil {
			return nil
		}
		usage := strings.TrimSuffix(cmd.UseLine()+"\n"+cmd.Example, "\n")
		return fmt.Errorf("%w; usage: %s", err, usage)
	}
}
