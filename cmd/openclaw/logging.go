package main

import (
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
)

// logFlags choose how a long-running command logs. The zero value logs text at the info level.
type logFlags struct {
	format choice
	level  choice
}

func (l *logFlags) addTo(flags *pflag.FlagSet) {
	l.format = choice{value: "text", allowed: []string{"text", "json"}}
	l.level = choice{value: "info", allowed: []string{"debug", "info", "error"}}
	flags.Var(&l.format, "log-format", "how logs are written")
	flags.Var(&l.level, "log-level", "debug adds each reconcile and the servers' own output")
}

func (l *logFlags) logger(to io.Writer) logr.Logger {
	options := &slog.HandlerOptions{Level: l.slogLevel(), ReplaceAttr: nameDebugLevel}
	if l.format.value == "json" {
		return logr.FromSlogHandler(slog.NewJSONHandler(to, options))
	}
	return logr.FromSlogHandler(slog.NewTextHandler(to, options))
}

func (l *logFlags) slogLevel() slog.Level {
	switch l.level.value {
	case "debug":
		return slog.LevelDebug
	case "error":
		return slog.LevelError
	}
	return slog.LevelInfo
}

// nameDebugLevel prints every level below info as DEBUG. Otherwise logr's V(1) would appear as DEBUG+3.
func nameDebugLevel(_ []string, attr slog.Attr) slog.Attr {
	if level, ok := attr.Value.Any().(slog.Level); ok && level < slog.LevelInfo {
		attr.Value = slog.AnyValue(slog.LevelDebug)
	}
	return attr
}
