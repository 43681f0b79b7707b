package oauth

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Unused is a stored login that no entry uses, since its entry was removed or has another URL, profile or auth.
type Unused struct {
	// Server is the name that a logout takes.
	Server string
	// Profile is its authProfileId, if it has one.
	Profile string

	file string
}

func (u Unused) String() string {
	if u.Profile != "" {
		return fmt.Sprintf("the login of auth profile %q is still stored, and no entry uses it", u.Profile)
	}
	return fmt.Sprintf("a login for %q is still stored, and no entry uses it", u.Server)
}

// Unused lists the stored tokens that no entry of cfg uses. An invalid entry is taken to use those of its name.
func (s Store) Unused(cfg *spec.Config) []Unused {
	var used []string
	for _, server := range cfg.Servers {
		if launch := server.Launch; launch.OAuth != nil {
			used = append(used, recordFile(server.Name, launch.URL, *launch.OAuth))
		}
	}
	var unused []Unused
	entries, _ := os.ReadDir(s.State.Path(folder)) // What cannot be read cannot be used either.
	for _, entry := range entries {
		file := folder + entry.Name()
		if !strings.HasSuffix(file, ".json") || slices.Contains(used, file) {
			continue
		}
		rec, err := slot{dir: s.State, file: file}.load()
		if err != nil || rec.Session == nil || rec.Session.Token.Access == "" {
			continue
		}
		if server := cfg.Servers[rec.Server]; server == nil || len(server.Problems) == 0 {
			unused = append(unused, Unused{Server: rec.Server, Profile: rec.Session.Config.AuthProfileID, file: file})
		}
	}
	return unused
}
