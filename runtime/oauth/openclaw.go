package oauth

import (
	"context"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	_ "modernc.org/sqlite" // Registers the driver for OpenClaw's databases.

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// walSuffix ends the name of a database's write-ahead log, which exists while the database is open.
const walSuffix = "-wal"

// profileDatabase is one of OpenClaw's databases, with the queries that return its JSON documents of profiles.
type profileDatabase struct {
	path    string
	queries []string
}

// mayBorrow reports whether an entry may use the token that OpenClaw has stored for the entry's profile.
func (s Store) mayBorrow(cfg spec.OAuth) bool {
	return cfg.AuthProfileID != "" && s.OpenClawStateDir != "" && !browserless(cfg)
}

// profileDatabases lists OpenClaw's shared database, and that of each of its agents.
func (s Store) profileDatabases() []profileDatabase {
	databases := []profileDatabase{{
		path: filepath.Join(s.OpenClawStateDir, "state", "openclaw.sqlite"),
		// Which table holds the shared profiles depends on OpenClaw's release.
		queries: []string{
			"SELECT value_json FROM config_machine_state WHERE state_key = 'authProfiles.store'",
			"SELECT store_json FROM auth_profile_stores",
		},
	}}
	agentsFolder := filepath.Join(s.OpenClawStateDir, "agents")
	agents, _ := os.ReadDir(agentsFolder)
	for _, agent := range agents {
		databases = append(databases, profileDatabase{
			path:    filepath.Join(agentsFolder, agent.Name(), "agent", "openclaw-agent.sqlite"),
			queries: []string{"SELECT store_json FROM auth_profile_store"},
		})
	}
	return databases
}

// borrowToken returns the access token that OpenClaw has stored for the entry's profile, or a zero token. Of several
// copies it takes the one that expires last. The refresh token is never read, since only OpenClaw may use it.
func (s Store) borrowToken(cfg spec.OAuth) token {
	if !s.mayBorrow(cfg) {
		return token{}
	}
	var best token
	for _, db := range s.profileDatabases() {
		for _, document := range db.documents() {
			found := profileToken(document, cfg.AuthProfileID)
			if found.Access == "" {
				continue
			}
			if best.Access == "" || found.ExpiresAt.After(best.ExpiresAt) {
				best = found
			}
		}
	}
	return best
}

// profileStore is OpenClaw's store of auth profiles. The profiles stay raw, so that one in an unknown format does
// not make the others unreadable.
type profileStore struct {
	Profiles map[string]jsontext.Value `json:"profiles"`
}

type authProfile struct {
	Type      string  `json:"type"`
	Access    string  `json:"access"`
	ExpiresMs float64 `json:"expires"`
}

// profileToken returns the access token of an OAuth profile in a document, or a zero token.
func profileToken(data []byte, profileID string) token {
	var document profileStore
	if err := json.Unmarshal(data, &document); err != nil {
		return token{}
	}
	var profile authProfile
	if err := json.Unmarshal(document.Profiles[profileID], &profile); err != nil || profile.Type != "oauth" {
		return token{}
	}
	found := token{Access: profile.Access}
	if profile.ExpiresMs > 0 {
		found.ExpiresAt = time.UnixMilli(int64(profile.ExpiresMs))
	}
	return found
}

// documents returns what the queries find. It skips a database or table that cannot be read.
func (d profileDatabase) documents() [][]byte {
	db, err := d.openReadOnly()
	if err != nil {
		return nil
	}
	defer db.Close()
	var documents [][]byte
	for _, query := range d.queries {
		if found, err := queryColumn(db, query); err == nil {
			documents = append(documents, found...)
		}
	}
	return documents
}

func (d profileDatabase) openReadOnly() (*sql.DB, error) {
	if _, err := os.Stat(d.path); err != nil {
		return nil, err
	}
	source := url.URL{
		Scheme:   "file",
		Path:     d.path,
		RawQuery: "mode=ro&_pragma=busy_timeout(1000)",
	}
	if _, err := os.Stat(d.path + walSuffix); err != nil {
		// OpenClaw has closed the database. Without this option, even a reader would create log files beside it.
		source.RawQuery += "&immutable=1"
	}
	return sql.Open("sqlite", source.String())
}

// queryColumn returns the values of a query that selects one column.
func queryColumn(db *sql.DB, query string) ([][]byte, error) {
	rows, err := db.QueryContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values [][]byte
	for rows.Next() {
		var value []byte
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
