package secrets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/openclaw-go/openclaw-mcp/runtime/secrets/lockfile"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

// MaxNameBytes limits the name of a secret in the vault.
const MaxNameBytes = 128

// nameCharacters are those that the name of a secret may contain.
const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/:@"

const (
	vaultFile    = "vault.json"
	vaultVersion = 1
)

// Vault is our own store of secrets: one file that only its owner can read.
// Any number of processes may use it at once.
type Vault struct {
	State statedir.Dir
}

// Entry describes a secret without revealing it.
type Entry struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// storedSecret is a secret as the vault's file holds it.
type storedSecret struct {
	Value     string    `json:"value"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// vaultContents holds the secrets by name.
type vaultContents = map[string]storedSecret

// CheckName returns an error unless name can name a secret in the vault.
func CheckName(name string) error {
	if !isValidName(name) {
		// The error does not quote the name, since the user may have typed NAME=VALUE by mistake.
		return fmt.Errorf("a secret's name is 1 to %d letters, digits or ._-/:@ and does not start with a dash",
			MaxNameBytes)
	}
	return nil
}

func isValidName(name string) bool {
	if name == "" || len(name) > MaxNameBytes || name[0] == '-' {
		return false
	}
	return !strings.ContainsFunc(name, func(r rune) bool { return !strings.ContainsRune(nameCharacters, r) })
}

// Set stores a value, replacing any of that name.
func (v Vault) Set(ctx context.Context, name, value string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if value == "" || !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
		return errors.New("a secret must be UTF-8 text, not empty and with no NUL byte; encode binary data as base64")
	}
	return v.update(ctx, func(contents vaultContents) error {
		contents[name] = storedSecret{Value: value, UpdatedAt: time.Now().UTC().Truncate(time.Second)}
		return nil
	})
}

// Unset removes a value. It fails if there is none of that name.
func (v Vault) Unset(ctx context.Context, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return v.update(ctx, func(contents vaultContents) error {
		if _, ok := contents[name]; !ok {
			return fmt.Errorf("the vault has no secret %q; see openclaw secrets list", name)
		}
		delete(contents, name)
		return nil
	})
}

// List returns the entries in the byte order of their names.
func (v Vault) List() ([]Entry, error) {
	contents, err := v.load()
	entries := make([]Entry, 0, len(contents))
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		entries = append(entries, Entry{Name: name, UpdatedAt: contents[name].UpdatedAt})
	}
	return entries, err
}

func (v Vault) get(name string) (string, error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	contents, err := v.load()
	if err != nil {
		return "", err
	}
	value := contents[name].Value
	if value == "" {
		return "", fmt.Errorf("it is not in the vault; run: openclaw secrets set %s", name)
	}
	return value, nil
}

// load reads the vault, which is empty if there is no file. It needs no lock, since writes are atomic.
func (v Vault) load() (vaultContents, error) {
	contents, err := statedir.Load[vaultContents](v.State, vaultFile, vaultVersion)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	if contents == nil {
		contents = vaultContents{}
	}
	return contents, nil
}

// update reads, changes and writes the vault under its lock. If change fails, nothing is written.
func (v Vault) update(ctx context.Context, change func(vaultContents) error) error {
	unlock, err := lockfile.Lock(ctx, v.State, vaultFile)
	if err != nil {
		return err
	}
	defer unlock()
	contents, err := v.load()
	if err != nil {
		return err
	}
	if err := change(contents); err != nil {
		return err
	}
	return statedir.Save(v.State, vaultFile, vaultVersion, contents)
}
