package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// explainFlag follows a fault in the flags with the flag that was probably meant, or else with the way to the help.
func explainFlag(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if near := spec.Nearest(unknown.GetSpecifiedName(), names); near != "" {
			return fmt.Errorf("%w; did you mean --%s?", err, near)
		}
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

// takes accepts a count of arguments in a range. Its error quotes none, since they may be secret.
func takes(least, most int) cobra.PositionalArgs {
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

// explainArguments makes a tree of commands answer wrong arguments with the usage line and the examples.
func explainArguments(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		explainArguments(child)
	}
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return fmt.Errorf("%w; usage: %s%s", err, cmd.UseLine(), strings.TrimSuffix("\n"+cmd.Example, "\n"))
			}
			return nil
		}
	}
}
