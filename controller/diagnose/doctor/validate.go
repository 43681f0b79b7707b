package doctor

import "github.com/openclaw-go/openclaw-mcp/spec"

// Validation says whether the sources are correct, in OpenClaw's shape.
type Validation struct {
	Valid    bool           `json:"valid"`
	Path     string         `json:"path"`
	Issues   []spec.Problem `json:"issues,omitempty"`
	Warnings []spec.Problem `json:"warnings,omitempty"`
}

// Validate judges the text of the sources alone, so that it passes where no secret is at hand:
// an unset variable is only a warning. A missing main file is an issue if mainRequired.
func Validate(cfg *spec.Config, mainRequired bool) Validation {
	v := Validation{Path: cfg.Path}
	file := func(problem spec.Problem, fatal bool) {
		if fatal && problem.Kind != spec.UnsetVariable {
			v.Issues = append(v.Issues, problem)
		} else {
			v.Warnings = append(v.Warnings, problem)
		}
	}
	for _, problem := range cfg.Problems {
		file(problem, true)
	}
	for _, warning := range cfg.Warnings {
		if warning.Kind != spec.MissingFile {
			file(warning, false)
		} else if mainRequired {
			warning.Remedy = "correct the path, or create it with openclaw mcp add"
			file(warning, true)
		}
	}
	for _, name := range cfg.Names() {
		server := cfg.Servers[name]
		for _, problem := range server.Problems {
			file(problem, server.Enabled || problem.Kind != spec.NoTransport)
		}
		v.Warnings = append(v.Warnings, server.Warnings...)
	}
	v.Valid = len(v.Issues) == 0
	return v
}
