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
	_ "modernc.org/sqlite" // the driver for OpenClaw's databases

	"github.com/openclaw-go/openclaw-mcp/spec"
)

const walSuffix = "-wal"

// profileDatabase is one of OpenClaw's databases, with the queries that give its profile documents.
type profileDatabase struct {
	path    string
	queries []string
}

func (s Store) mayBorrow(cfg spec.OAuth) bool {
	return cfg.AuthProfileID != "" && s.OpenClawStateDir != "" && !browserless(cfg)
}

func (s Store) profileDatabases() []profileDatabase {
	// Which table holds the shared profiles depends on OpenClaw's release.
	all := []profileDatabase{{filepath.Join(s.OpenClawStateDir, "state", "openclaw.sqlite"), []string{
		"SELECT value_json FROM config_machine_state WHERE state_key = 'authProfiles.store'",
		"SELECT store_json FROM auth_profile_stores",
	}}}
	agents := filepath.Join(s.OpenClawStateDir, "agents")
	entries, _ := os.ReadDir(agents)
	for _, agent := range entries {
		path := filepath.Join(agents, agent.Name(), "agent", "openclaw-agent.sqlite")
		all = append(all, profileDatabase{path, []string{"SELECT store_json FROM auth_profile_store"}})
	}
	return all
}

// borrow returns the access token of OpenClaw's profile, from the copy that
// lasts longest, or a zero token. The refresh token is OpenClaw's to spend, and is left unread.
func (s Store) borrow(cfg spec.OAuth) token {
	var best token
	if !s.mayBorrow(cfg) {
		return best
	}
	for _, db := range s.profileDatabases() {
		for _, document := range db.documents() {
			found := profileToken(document, cfg.AuthProfileID)
			if found.Access != "" && (best.Access == "" || found.ExpiresAt.After(best.ExpiresAt)) {
				best = found
			}
		}
	}
	return best
}

func profileToken(document []byte, id string) token {
	var (
		store struct {
			Profiles map[string]jsontext.Value `json:"profiles"`
		}
		profile struct {
			Type    string  `json:"type"`
			Access  string  `json:"access"`
			Expires float64 `json:"expires"`
		}
	)
	if json.Unmarshal(document, &store) != nil || json.Unmarshal(store.Profiles[id], &profile) != nil || profile.Type != "oauth" {
		return token{}
	}
	found := token{Access: profile.Access}
	if profile.Expires > 0 {
		found.ExpiresAt = time.UnixMilli(int64(profile.Expires))
	}
	return found
}

// documents returns what the queries find. A database or table that cannot be read holds none.
func (d profileDatabase) documents() [][]byte {
	if _, err := os.Stat(d.path); err != nil {
		return nil
	}
	options := "mode=ro&_pragma=busy_timeout(1000)"
	if _, err := os.Stat(d.path + walSuffix); err != nil {
		// Even a reader would otherwise create the log files beside a closed database.
		options += "&immutable=1"
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: d.path, RawQuery: options}).String())
	if err != nil {
		return nil
	}
	defer db.Close()
	var documents [][]byte
	for _, query := range d.queries {
		if found, err := column(db, query); err == nil {
			documents = append(documents, found...)
		}
	}
	return documents
}

func column(db *sql.DB, query string) ([][]byte, error) {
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
