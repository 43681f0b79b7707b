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
	if info.IsDir() {
		return readManifests(path)
	}
	return readConfigFile(path)
}

func readManifests(dir string) (control.CandidateConfig, error) {
	cfg, contents := load.Snapshot(load.Sources{Config: os.DevNull, Manifests: []string{dir}})
	if len(cfg.Problems) > 0 {
		return control.CandidateConfig{}, errors.New(spec.Describe(cfg.Problems))
	}
	return newCandidate(dir, "", contents)
}

func readConfigFile(path string) (control.CandidateConfig, error) {
	if err := checkConfigFile(path); err != nil {
		return control.CandidateConfig{}, err
	}
	_, contents := load.Snapshot(load.Sources{Config: path})
	return newCandidate(filepath.Dir(path), filepath.Base(path), contents)
}

// newCandidate returns a candidate of the files in contents, which holds them by absolute path.
func newCandidate(dir, mainFile string, contents map[string][]byte) (control.CandidateConfig, error) {
	candidate := control.CandidateConfig{
		Dir:   dir,
		Main:  mainFile,
		Files: map[string][]byte{},
	}
	for path, content := range contents {
		if path == os.DevNull {
			continue
		}
		relative, err := filepath.Rel(dir, path)
		if err != nil {
			return control.CandidateConfig{}, err
		}
		candidate.Files[relative] = content
	}
	return candidate, nil
}

// checkConfigFile refuses a file that would be mistaken for a config with no servers,
// since the diff would then say that every server stops.
func checkConfigFile(path string) error {
	root, problems := load.Merged(path, nil)
	switch {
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

// isFragment reports whether a file is meant to be included as mcp, or as mcp.servers.
func isFragment(root *document.Node) bool {
	if root.Get("mcp") != nil || root.Get("mcpServers") != nil {
		return false
	}
	return root.Get("servers") != nil || slices.ContainsFunc(root.Children, isServerEntry)
}

func isServerEntry(node *document.Node) bool {
	return node.Get("command") != nil || node.Get("url") != nil
}

func isManifestFolder(candidate control.CandidateConfig) bool {
	return candidate.Dir != "" && candidate.Main == ""
}

// Load reads the sources as they would be once the candidate has replaced the config file or the manifest folder
// among them. Relative paths in the candidate therefore resolve as they will after it is deployed.
func Load(src load.Sources, candidate control.CandidateConfig) (*spec.Config, error) {
	if candidate.Dir == "" {
		return load.Load(src), nil
	}
	overlay := map[string][]byte{}
	var deployDir string
	if isManifestFolder(candidate) {
		if len(src.Manifests) != 1 {
			return nil, fmt.Errorf("the folder %s stands in for the --manifests folder, but there are %d of those; "+
				"give a config file, or compare two folders with --base", candidate.Dir, len(src.Manifests))
		}
		deployDir = src.Manifests[0]
		// An overlay entry for the folder itself hides the manifests that are in it now.
		overlay[deployDir] = nil
	} else {
		deployDir = filepath.Dir(src.Config)
		src.Config = filepath.Join(deployDir, candidate.Main)
	}
	for file, content := range candidate.Files {
		overlay[filepath.Join(deployDir, file)] = content
	}

	cfg := load.With(src, overlay)
	restorePaths(cfg.Problems, candidate, deployDir)
	for _, server := range cfg.Servers {
		restorePaths(server.Problems, candidate, deployDir)
	}
	return cfg, nil
}

// restorePaths makes problems name the candidate's own files, where the user can correct them,
// instead of the places under deployDir at which those files were loaded.
func restorePaths(problems []spec.Problem, candidate control.CandidateConfig, deployDir string) {
	for i, problem := range problems {
		file := strings.TrimPrefix(problem.File, deployDir+string(filepath.Separator))
		if _, inCandidate := candidate.Files[file]; inCandidate {
			problems[i].File = filepath.Join(candidate.Dir, file)
		}
	}
}
