package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// choice is a flag that takes one of a few words, in any letter case.
type choice struct {
	value   string
	allowed []string
	// onSet, if not nil, is called with each word that is accepted.
	onSet func(word string)
}

// choiceFunc returns a choice with no default, which passes the chosen word to onSet.
func choiceFunc(allowed []string, onSet func(word string)) *choice {
	return &choice{allowed: allowed, onSet: onSet}
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	word := strings.ToLower(value)
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("use %s", strings.Join(c.allowed, " or "))
	}
	c.value = word
	if c.onSet != nil {
		c.onSet(word)
	}
	return nil
}

// envVariableOf returns the name of the environment variable that stands in for a flag.
func envVariableOf(flag string) string {
	return "OPENCLAW_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// documentEnvVariables adds to each flag's help the variable that applyEnvVariables reads for it.
func documentEnvVariables(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) { flag.Usage += " ($" + envVariableOf(flag.Name) + ")" })
}

// applyEnvVariables gives each flag that was not set the value of its variable. It stops at the first invalid one.
func applyEnvVariables(flags *pflag.FlagSet) error {
	var failure error
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := envVariableOf(flag.Name)
		value := os.Getenv(variable)
		if failure != nil || flag.Changed || value == "" {
			return
		}
		if err := flag.Value.Set(value); err != nil {
			failure = fmt.Errorf("%s: %w", variable, err)
		}
	})
	return failure
}

// checkDurations refuses a negative duration, for which no flag has a meaning.
func checkDurations(flags *pflag.FlagSet) error {
	var failure error
	flags.VisitAll(func(flag *pflag.Flag) {
		if value, err := flags.GetDuration(flag.Name); err == nil && value < 0 {
			failure = fmt.Errorf("--%s cannot be negative; give a duration such as 15s", flag.Name)
		}
	})
	return failure
}

// addProjectFlag adds --project, which names the caller's project in place of the working directory.
func addProjectFlag(flags *pflag.FlagSet, project *string) {
	flags.StringVar(project, "project", "", "work in this `folder`; default: the working directory")
}
