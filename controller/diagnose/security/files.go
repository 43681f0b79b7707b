package security

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

const (
	othersWrite fs.FileMode = 0o022
	othersRead  fs.FileMode = 0o044
	worldWrite  fs.FileMode = 0o002
	worldRead   fs.FileMode = 0o004
)

// secrecy is how much it matters that others can read a file. That they can write it always matters.
type secrecy int

const (
	public secrecy = iota
	mayHoldSecrets
	holdsSecrets
)

// files maps each path to the greatest secrecy noted for it.
type files map[string]secrecy

func (f files) note(level secrecy, paths ...string) {
	for _, path := range paths {
		if path != "" {
			f[path] = max(f[path], level)
		}
	}
}

func (a *auditor) checkFiles() {
	cfg, found := a.Config, files{}
	found.note(public, cfg.Inputs...)
	found.note(public, a.StateDir, filepath.Dir(cfg.Path))
	found.note(mayHoldSecrets, cfg.Path)
	found.note(holdsSecrets, filepath.Join(a.StateDir, ".env"))
	a.noteState(found)

	values := []spec.Value{cfg.Gateway.Auth.Token, cfg.Gateway.Auth.Password, cfg.Gateway.Remote.Token, cfg.Gateway.Remote.Password}
	if cfg.Webhook != nil {
		values = append(values, cfg.Webhook.Secret)
	}
	if cfg.Gateway.TLS != nil {
		found.note(holdsSecrets, cfg.Gateway.TLS.KeyPath)
	}
	for _, server := range cfg.Servers {
		values = append(values, upstream.References(server.Launch)...)
		found.note(holdsSecrets, server.Launch.ClientKey)
		if len(server.Secrets) > 0 {
			found.note(mayHoldSecrets, server.Origin.File)
		}
	}
	for _, value := range values {
		if value.Ref != nil && value.Ref.Source == spec.FromFile {
			found.note(holdsSecrets, a.resolver.Files(value)...)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		a.checkMode(path, found[path])
	}
}

// noteState takes in the controller's own folder. What cannot be listed is another user's, and is passed over.
func (a *auditor) noteState(found files) {
	_ = fs.WalkDir(os.DirFS(string(a.resolver.State)), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			found.note(mayHoldSecrets, a.resolver.State.Path(name))
		default:
			found.note(holdsSecrets, a.resolver.State.Path(name))
		}
		return nil
	})
}

func (a *auditor) checkMode(path string, level secrecy) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return
	}
	mode := info.Mode().Perm()
	// In a sticky folder, such as /tmp, nobody can replace another's file.
	if info.IsDir() && info.Mode()&fs.ModeSticky != 0 {
		mode &^= othersWrite
	}
	// Access for the group alone is a warning, since many systems give each user a group of their own.
	severity, change := control.SeverityWarn, "go-rwx"
	if mode&worldWrite != 0 || level == holdsSecrets && mode&worldRead != 0 {
		severity = control.SeverityCritical
	}
	if level == public {
		change = "go-w"
	}
	subject, remedy := fmt.Sprintf("%q has mode %04o", path, info.Mode().Perm()), "chmod "+change+" "+spec.ShellQuote(path)
	switch {
	case mode&othersWrite != 0:
		a.add("file.writable", severity, subject+", so others can change what the controller runs or trusts", remedy)
	case mode&othersRead != 0 && level != public:
		a.add("file.readable", severity, subject+", so others can read any secrets in it", remedy)
	}
}
