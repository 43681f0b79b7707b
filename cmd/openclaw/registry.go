package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/controller/diagnose/doctor"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
)

// registry returns the registry of the sources that a command works on.
func (a *app) registry(ctx context.Context) (*admin.Registry, error) {
	sources, client, err := a.locate(ctx)
	return &admin.Registry{Sources: sources, Controller: client, Version: version(), Progress: progressOn(a.stderr)}, err
}

// onRegistry makes a command's RunE of a function that needs the registry.
func (a *app) onRegistry(run func(context.Context, *admin.Registry, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		reg, err := a.registry(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd.Context(), reg, args)
	}
}

// reportSaved says what an edit did to an entry, and then what would keep that entry from working well.
func (a *app) reportSaved(ctx context.Context, reg *admin.Registry, saved admin.Saved, verb, name string) {
	fmt.Fprintf(a.stdout, "%s %q in %s.\n", verb, name, saved.File)
	if saved.Probed != nil {
		fmt.Fprintf(a.stdout, "It connected, and offers %s.\n", counted(saved.Probed.Tools, "tool"))
	}
	a.warn(saved.Warnings...)
	if server := saved.Config.Servers[name]; server == nil || !server.Enabled {
		return
	}
	patient := doctor.Patient{Config: saved.Config, StateDir: reg.Sources.StateDir}
	if saved.Probed != nil {
		patient.Tools = map[string][]pool.Item{name: saved.Probed.Items}
	}
	for _, issue := range doctor.Examine(ctx, patient, []string{name}).Servers[0].Issues {
		if issue.Level != doctor.Info {
			a.warn(issue.Message)
		}
	}
}

func (a *app) warn(messages ...string) {
	for _, message := range messages {
		fmt.Fprintln(a.stderr, paint(a.stderr, yellow, "warning:"), indented(message))
	}
}

// adviseOnProbe makes a failed probe, which quotes the server, fit for a terminal, and adds the way around it.
func adviseOnProbe(err error, advice string) error {
	if _, ok := errors.AsType[*admin.ProbeError](err); ok {
		return errors.New(indented(err.Error() + "\n" + advice))
	}
	return err
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
