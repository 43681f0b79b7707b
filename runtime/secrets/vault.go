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

const (
	vaultFile    = "vault.json"
	vaultVersion = 1
)

// Vault is our own store of secrets: one file that only its owner can read. Any number of processes may use it at once.
type Vault struct{ State statedir.Dir }

// Entry describes a secret without revealing it.
type Entry struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updatedAt"`
}

type stored struct {
	Value     string    `json:"value"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// CheckName returns an error unless name can name a secret in the vault.
func CheckName(name string) error {
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-/:@", r)
	}
	if name == "" || len(name) > MaxNameBytes || name[0] == '-' || strings.ContainsFunc(name, foreign) {
		// The name is not quoted, as it may be a mistaken NAME=VALUE.
		return fmt.Errorf("a secret's name is 1 to %d letters, digits or ._-/:@ and does not start with a dash", MaxNameBytes)
	}
	return nil
}

// Set stores a value, replacing any of that name.
func (v Vault) Set(ctx context.Context, name, value string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if value == "" || !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
		return errors.New("a secret must be UTF-8 text, not empty and with no NUL byte; encode binary data as base64")
	}
	return v.update(ctx, func(all map[string]stored) error {
		all[name] = stored{Value: value, UpdatedAt: time.Now().UTC().Truncate(time.Second)}
		return nil
	})
}

// Unset removes a value. It fails if there is none of that name.
func (v Vault) Unset(ctx context.Context, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return v.update(ctx, func(all map[string]stored) error {
		if _, ok := all[name]; !ok {
			return fmt.Errorf("the vault has no secret %q; see openclaw secrets list", name)
		}
		delete(all, name)
		return nil
	})
}

// List returns the entries in the byte order of their names.
func (v Vault) List() ([]Entry, error) {
	all, err := v.load()
	entries := make([]Entry, 0, len(all))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		entries = append(entries, Entry{Name: name, UpdatedAt: all[name].UpdatedAt})
	}
	return entries, err
}

func (v Vault) get(name string) (string, error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	all, err := v.load()
	if err == nil && all[name].Value == "" {
		err = fmt.Errorf("it is not in the vault; run: openclaw secrets set %s", name)
	}
	return all[name].Value, err
}

func (v Vault) load() (map[string]stored, error) {
	all, err := statedir.Load[map[string]stored](v.State, vaultFile, vaultVersion)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	if all == nil {
		all = map[string]stored{}
	}
	return all, nil
}

func (v Vault) update(ctx context.Context, change func(map[string]stored) error) error {
	unlock, err := lockfile.Lock(ctx, v.State, vaultFile)
	if err != nil {
		return err
	}
	defer unlock()
	all, err := v.load()
	if err != nil {
		return err
	}
	if err := change(all); err != nil {
		return err
	}
	return statedir.Save(v.State, vaultFile, vaultVersion, all)
}
