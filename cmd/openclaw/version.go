package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker in release builds.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

func (a *app) versionCommand() *cobra.Command {
	return a.withOutput(&cobra.Command{
		Use: "version", Short: "Print the version", Args: takes(0, 0),
		Example: "  openclaw version --json",
		RunE: func(*cobra.Command, []string) error {
			build := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return render(a, build, func() { fmt.Fprintf(a.stdout, "openclaw-mcp %s (%s, %s)\n", build.Version, build.Go, build.Platform) })
		},
	})
}
