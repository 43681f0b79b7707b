// Package secrets looks up the values behind secret references, and keeps the vault.
// No error of this package contains a secret's value.
package secrets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// MaxValueBytes limits a secret that is read from a file, a program or stdin.
const MaxValueBytes = 1 << 20

var (
	errTooLarge = tooLarge(MaxValueBytes)
	errEmpty    = errors.New("the value is empty; provide one")
)

func tooLarge(limit int) error {
	return fmt.Errorf("it is larger than %d bytes; a secret should be just the value", limit)
}

// Resolver looks up secret references. It caches nothing.
type Resolver struct {
	State statedir.Dir
	// Env holds the config's own variables. The process environment wins over it.
	Env map[string]string
}

// Resolve returns the text of a value. A reference never resolves to an empty string.
func (r Resolver) Resolve(ctx context.Context, value spec.Value) (string, error) {
	if value.Ref == nil {
		return value.Text, nil
	}
	text, err := r.lookUp(ctx, *value.Ref)
	if err != nil {
		return "", fmt.Errorf("%s secret %q: %w", value.Ref.Source, value.Ref.ID, err)
	}
	return text, nil
}

// Files returns the files to watch for a change of the value. They need not exist.
func (r Resolver) Files(value spec.Value) []string {
	switch {
	case value.Ref == nil:
		return nil
	case value.Ref.Provider != nil:
		return []string{value.Ref.Provider.Path}
	case value.Ref.Source == spec.FromFile:
		return []string{value.Ref.ID}
	case value.Ref.Source == spec.FromVault:
		return []string{r.State.Path(vaultFile)}
	}
	return nil
}

func (r Resolver) lookUp(ctx context.Context, ref spec.SecretRef) (string, error) {
	if ref.Provider != nil {
		text, err := r.askProvider(ctx, ref.Provider, ref.ID)
		if err != nil {
			return "", fmt.Errorf("secrets.providers.%s: %w", ref.Provider.Name, err)
		}
		return text, nil
	}
	switch ref.Source {
	case spec.FromEnv:
		if text := cmp.Or(os.Getenv(ref.ID), r.Env[ref.ID]); text != "" {
			return text, nil
		}
		return "", errors.New("the variable is unset or empty; export it, or add it to .env in the state folder")
	case spec.FromFile:
		return readFile(ref.ID)
	case spec.FromExec:
		return r.run(ctx, ref, ExecTimeout)
	case spec.FromVault:
		return Vault{State: r.State}.get(ref.ID)
	}
	return "", errors.New("unknown source; use env, file, exec or vault")
}

func readFile(path string) (string, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		// Unwrapping leaves out the path, which Resolve adds.
		return "", fmt.Errorf("%w; create the file, and let this user read it", errors.Unwrap(err))
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file; name the file that holds the value")
	}
	return readValue(file)
}

// readValue reads all of its input as one secret, without the trailing line ends.
func readValue(from io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(from, MaxValueBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxValueBytes {
		return "", errTooLarge
	}
	text := strings.TrimRight(string(data), "\r\n")
	if text == "" {
		return "", errEmpty
	}
	return text, nil
}
