package control

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/openclaw-go/openclaw-mcp/runtime/process"
)

// Workspace is the project and the environment of a caller on this machine, as they cross the socket.
// They are bytes, because a path or a variable need not be valid UTF-8.
//
// It holds the whole environment, since an edit may add to an entry's inheritEnv while the caller runs.
// The controller keeps it in memory only, and passes on only what a server is due.
type Workspace struct {
	Project []byte   `json:"project"`
	Env     [][]byte `json:"env"`
}

// OwnWorkspace returns the environment of this process, with a folder as the project.
// An empty folder stands for the working directory.
func OwnWorkspace(folder string) (*Workspace, error) {
	project, err := filepath.Abs(folder)
	if err == nil {
		// One folder has one name, whichever links lead to it.
		project, err = filepath.EvalSymlinks(project)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the project folder: %w; name one that exists with --project", err)
	}
	if info, err := os.Stat(project); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the project %s is not a folder; name one with --project", project)
	}
	workspace := &Workspace{Project: []byte(project)}
	for _, pair := range os.Environ() {
		workspace.Env = append(workspace.Env, []byte(pair))
	}
	return workspace, nil
}

// Open returns the workspace in the form that servers are started from. The receiver may be nil.
func (w *Workspace) Open() *process.Workspace {
	if w == nil {
		return nil
	}
	environ := make([]string, len(w.Env))
	for i, pair := range w.Env {
		environ[i] = string(pair)
	}
	return process.NewWorkspace(string(w.Project), environ)
}
