package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/controller/diagnose/preview"
	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// changesFound is the exit code of --exit-code, apart from the 1 of every failure.
const changesFound = exitCode(2)

func (a *app) mcpDiffCommand() *cobra.Command {
	var (
		file, base string
		signal     bool
	)
	cmd := a.withOutput(&cobra.Command{
		Use: "diff", Short: "Print what a reconcile would do, and change nothing", Args: takes(0, 0),
		Long: "Print which servers a config would start, replace, refilter or stop, and what else it changes, with secrets redacted.\n" +
			"It is compared with what the running controller has in force or, with --base, with another file. A config with faults exits 1.",
		Example: "  openclaw mcp diff -f openclaw.yaml\n  openclaw mcp diff -f openclaw.yaml --base ../main/openclaw.yaml --exit-code",
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, against, err := a.preview(cmd.Context(), base, file)
			if err == nil {
				err = render(a, p, func() { a.printPreview(p, against) })
			}
			switch {
			case err != nil:
				return err
			case len(p.Problems) > 0:
				fmt.Fprintf(a.stderr, "%s the config has faults:\n    %s\n", paint(a.stderr, red, "error:"), indented(spec.Describe(p.Problems)))
				return exitCode(1)
			case signal && !p.Empty():
				return changesFound
			}
			return nil
		},
	})
	cmd.Flags().StringVarP(&file, "file", "f", "", "the new config `file`, or folder of manifests; default: the sources as they are now")
	cmd.Flags().StringVar(&base, "base", "", "compare with this `file` or folder, which needs no controller and no secrets")
	cmd.Flags().BoolVar(&signal, "exit-code", false, "exit 2 if anything would change")
	return cmd
}

// preview also says what the config was compared with.
func (a *app) preview(ctx context.Context, basePath, path string) (p control.ConfigDiff, against string, err error) {
	var base, candidate control.CandidateConfig
	if path != "" {
		if candidate, err = preview.ReadCandidate(path); err != nil {
			return p, "", err
		}
	}
	if basePath != "" {
		if base, err = preview.ReadCandidate(basePath); err != nil {
			return p, "", err
		}
	}
	if path != "" && basePath != "" {
		sources, err := load.Locate(a.flags)
		if err == nil {
			p, err = preview.Between(sources, base, candidate)
		}
		return p, basePath, err
	}
	switch sources, client, err := a.locate(ctx); {
	case err != nil:
		return p, "", err
	case basePath != "":
		p, err = preview.Between(sources, base, candidate)
		return p, basePath, err
	case client != nil:
		p, err = client.Diff(ctx, candidate)
		return p, "the running controller", err
	case path != "":
		p, err = preview.Between(sources, base, candidate)
		return p, sources.Config + ", for which no controller is running", err
	default:
		return preview.FirstStart(sources), "nothing, since no controller is running", nil
	}
}

func (a *app) printPreview(p control.ConfigDiff, against string) {
	if p.Empty() {
		if len(p.Problems) == 0 {
			fmt.Fprintf(a.stdout, "No changes against %s.\n", printable(against))
		}
		return
	}
	fmt.Fprintf(a.stdout, "Against %s:\n", printable(against))
	tints := map[reconcile.Action]colour{reconcile.Start: green, reconcile.Replace: yellow, reconcile.Refilter: yellow, reconcile.Stop: red}
	for _, change := range p.Changes {
		fmt.Fprintf(a.stdout, "\n%s %s\n", paint(a.stdout, tints[change.Action], string(change.Action)), printable(change.Server))
		if change.Launch != "" {
			fmt.Fprintf(a.stdout, "  launch: %s\n", printable(change.Launch))
		}
		if change.Unfinished != "" {
			fmt.Fprintf(a.stdout, "  not rolled out yet: %s\n", indented(change.Unfinished))
		}
		a.printFields(change.Values)
	}
	if len(p.Sections) > 0 {
		fmt.Fprintf(a.stdout, "\n%s\n", paint(a.stdout, yellow, "policy and settings"))
		a.printFields(p.Sections)
	}
}

func (a *app) printFields(fields []control.FieldChange) {
	for _, field := range fields {
		line := fmt.Sprintf("~ %s: %s -> %s", field.Path, field.Old, field.New)
		switch {
		case field.Old == nil && field.New == nil:
			line = "~ " + field.Path
		case field.Old == nil:
			line = fmt.Sprintf("+ %s: %s", field.Path, field.New)
		case field.New == nil:
			line = fmt.Sprintf("- %s: %s", field.Path, field.Old)
		}
		if field.NeedsRestart {
			line += " (takes a restart of the controller)"
		}
		fmt.Fprintf(a.stdout, "  %s\n", printable(line))
	}
}
