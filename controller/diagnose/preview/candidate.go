package preview

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// ReadCandidate reads a config file with its includes, or a folder of manifests.
func ReadCandidate(path string) (control.CandidateConfig, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return control.CandidateConfig{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return control.CandidateConfig{}, fmt.Errorf("%s: %w; correct the path", path, errors.Unwrap(err))
	}
	c, src := control.CandidateConfig{Dir: path, Files: map[string][]byte{}}, load.Sources{Config: os.DevNull, Manifests: []string{path}}
	if !info.IsDir() {
		if err := checkMain(path); err != nil {
			return c, err
		}
		c.Dir, c.Main, src = filepath.Dir(path), filepath.Base(path), load.Sources{Config: path}
	}
	cfg, contents := load.Snapshot(src)
	if info.IsDir() && len(cfg.Problems) > 0 {
		return c, errors.New(spec.Describe(cfg.Problems))
	}
	delete(contents, os.DevNull)
	for file, content := range contents {
		if file, err = filepath.Rel(c.Dir, file); err != nil {
			return c, err
		}
		c.Files[file] = content
	}
	return c, nil
}

// checkMain refuses what would read as a config with no servers, and so seem to stop them all.
func checkMain(path string) error {
	switch root, problems := load.Merged(path, nil); {
	case len(problems) > 0:
		return errors.New(spec.Describe(problems))
	case root == nil:
		return fmt.Errorf("%s is empty; write {} to mean that it defines nothing", path)
	case root.Get("kind") != nil && root.Get("apiVersion") != nil:
		return fmt.Errorf("%s is a manifest, not a config file; give the folder that holds it", path)
	case isFragment(root):
		return fmt.Errorf("%s holds servers outside mcp.servers; give the config file that includes it", path)
	}
	return nil
}

// isFragment recognises a file that is meant to be included as mcp, or as mcp.servers.
func isFragment(root *document.Node) bool {
	if root.Get("mcp") != nil || root.Get("mcpServers") != nil {
		return false
	}
	return root.Get("servers") != nil || slices.ContainsFunc(root.Children, func(member *document.Node) bool {
		return member.Get("command") != nil || member.Get("url") != nil
	})
}

// Load reads the sources as they would be once the candidate has replaced its counterpart
// among them. Its relative paths therefore lead where they will then.
func Load(src load.Sources, c control.CandidateConfig) (*spec.Config, error) {
	overlay, place := map[string][]byte{}, filepath.Dir(src.Config)
	switch {
	case c.Dir == "":
		return load.Load(src), nil
	case c.Main != "":
		src.Config = filepath.Join(place, c.Main)
	case len(src.Manifests) != 1:
		return nil, fmt.Errorf("the folder %s stands in for the --manifests folder, but there are %d of those; give a config file, or compare two folders with --base", c.Dir, len(src.Manifests))
	default:
		place = src.Manifests[0]
		overlay[place] = nil
	}
	for file, content := range c.Files {
		overlay[filepath.Join(place, file)] = content
	}
	cfg := load.With(src, overlay)
	claim(c, cfg.Problems, place)
	for _, server := range cfg.Servers {
		claim(c, server.Problems, place)
	}
	return cfg, nil
}

// claim points the faults of the candidate's files back to where they can be mended.
func claim(c control.CandidateConfig, problems []spec.Problem, place string) {
	for i, problem := range problems {
		file := strings.TrimPrefix(problem.File, place+string(filepath.Separator))
		if _, ours := c.Files[file]; ours {
			problems[i].File = filepath.Join(c.Dir, file)
		}
	}
}

// Between compares two candidates with no controller. A variable need not have a value, so that CI needs no secret.
func Between(src load.Sources, base, candidate control.CandidateConfig) (control.ConfigDiff, error) {
	if candidate.Dir != "" && candidate.Main == "" && base.Dir != "" && base.Main == "" {
		src.Manifests = []string{candidate.Dir}
	}
	from, err := Load(src, base)
	if err != nil {
		return control.ConfigDiff{}, err
	}
	to, err := Load(src, candidate)
	if err != nil {
		return control.ConfigDiff{}, err
	}
	return Compare(excuseVariables(from), excuseVariables(to)), nil
}

// FirstStart says what a controller would do if it started on the sources.
func FirstStart(src load.Sources) control.ConfigDiff {
	to := excuseVariables(load.Load(src))
	from := *to
	from.Servers = nil
	return Compare(&from, to)
}

// excuseVariables drops the faults of unset variables, whose references then stand for their values.
func excuseVariables(cfg *spec.Config) *spec.Config {
	unset := func(p spec.Problem) bool { return p.Kind == spec.UnsetVariable }
	cfg.Problems = slices.DeleteFunc(cfg.Problems, unset)
	for _, server := range cfg.Servers {
		server.Problems = slices.DeleteFunc(server.Problems, unset)
	}
	return cfg
}
