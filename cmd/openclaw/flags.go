package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
)

// choice is a flag that takes one of a few words, in any letter case.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if value = strings.ToLower(value); !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use %s", strings.Join(c.allowed, " or "))
	}
	c.value = value
	return nil
}

// variableOf returns the environment variable that stands in for a flag.
func variableOf(flag string) string {
	return "OPENCLAW_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// withVariables notes in each flag's help the variable that applyVariables reads for it.
func withVariables(flags *pflag.FlagSet) *pflag.FlagSet {
	flags.VisitAll(func(flag *pflag.Flag) { flag.Usage += " ($" + variableOf(flag.Name) + ")" })
	return flags
}

// applyVariables gives each flag that was not set the value of its variable.
func applyVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if value := os.Getenv(variableOf(flag.Name)); value != "" && !flag.Changed && err == nil {
			if err = flag.Value.Set(value); err != nil {
				err = fmt.Errorf("%s: %w", variableOf(flag.Name), err)
			}
		}
	})
	return err
}

// checkDurations refuses a negative duration, for which no flag has a meaning.
func checkDurations(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if value, _ := flags.GetDuration(flag.Name); value < 0 {
			err = fmt.Errorf("--%s cannot be negative; give a duration such as 15s", flag.Name)
		}
	})
	return err
}

// logFlags choose how a long-running command logs.
type logFlags struct{ format, level choice }

func (l *logFlags) addTo(flags *pflag.FlagSet, level string) {
	l.format, l.level = choice{"text", []string{"text", "json"}}, choice{level, []string{"debug", "info", "error"}}
	flags.Var(&l.format, "log-format", "how logs are written")
	flags.Var(&l.level, "log-level", "debug adds each reconcile and the servers' own output")
}

func (l *logFlags) logger(to io.Writer) logr.Logger {
	options := &slog.HandlerOptions{Level: map[string]slog.Level{"debug": slog.LevelDebug, "error": slog.LevelError}[l.level.value]}
	options.ReplaceAttr = func(_ []string, attr slog.Attr) slog.Attr {
		if level, ok := attr.Value.Any().(slog.Level); ok && level < slog.LevelInfo {
			attr.Value = slog.AnyValue(slog.LevelDebug) // logr's V(1) would read DEBUG+3.
		}
		return attr
	}
	if l.format.value == "json" {
		return logr.FromSlogHandler(slog.NewJSONHandler(to, options))
	}
	return logr.FromSlogHandler(slog.NewTextHandler(to, options))
}
