package transcripts

import (
	"context"
	"database/sql"
	"strings"
	"time"
)

// Address is what a writer says of a session.
type Address struct {
	// Key ignores case, and is kept in lower case.
	Key   string
	Agent string
	Kind  string
	// Route is fixed by the first message that has one.
	Route Route
	// Name is for display. An empty one leaves the last in place.
	Name string
}

// Route is where replies go. The zero value is no route.
type Route struct {
	Channel, To, Thread string
}

// Session describes one transcript.
type Session struct {
	Address
	// ID tells apart the sessions that have had one key.
	ID string
	// Title and Preview are the summaries of the first and last message.
	Title, Preview string
	UpdatedAt      time.Time
}

// Query selects sessions. Its zero fields, other than Limit, select all.
type Query struct {
	Limit, Offset       int
	Key, Agent, Channel string
	Kinds               []string
	// Routed leaves out the sessions that have no route.
	Routed bool
	// Search is looked for in keys and names, ignoring case. It has no index.
	Search string
	Since  time.Time
	// Summaries fills Title and Preview.
	Summaries bool
}

func (q Query) sql() (string, []any) {
	summaries := "'', ''"
	if q.Summaries {
		summaries = `coalesce((SELECT summary FROM messages WHERE session = s.id ORDER BY seq LIMIT 1), ''),
			coalesce((SELECT summary FROM messages WHERE session = s.id ORDER BY seq DESC LIMIT 1), '')`
	}
	text := "SELECT key, uid, agent, kind, channel, recipient, thread, name, updated_at, " + summaries + " FROM sessions s WHERE true"
	var args []any
	where := func(applies bool, condition string, values ...any) {
		if applies {
			text += " AND " + condition
			args = append(args, values...)
		}
	}
	kinds := make([]any, len(q.Kinds))
	for i, kind := range q.Kinds {
		kinds[i] = kind
	}
	search := strings.ToLower(q.Search)
	where(q.Key != "", "key = ?", strings.ToLower(q.Key))
	where(q.Agent != "", "agent = ?", q.Agent)
	where(q.Channel != "", "channel = ?", q.Channel)
	where(len(kinds) > 0, "kind IN (NULL"+strings.Repeat(", ?", len(kinds))+")", kinds...)
	where(q.Routed, "recipient != ''")
	where(search != "", "(instr(key, ?) OR instr(folded_name, ?))", search, search)
	where(!q.Since.IsZero(), "updated_at >= ?", q.Since.UnixMicro())
	return text + " ORDER BY updated_at DESC, id DESC LIMIT ? OFFSET ?", append(args, max(q.Limit, 0), q.Offset)
}

// Sessions returns the sessions that match, last updated first.
func (s *Store) Sessions(ctx context.Context, q Query) ([]Session, error) {
	var found []Session
	text, args := q.sql()
	err := s.read(ctx, func(rows *sql.Rows) (bool, error) {
		var (
			row     Session
			updated int64
		)
		err := rows.Scan(&row.Key, &row.ID, &row.Agent, &row.Kind, &row.Route.Channel, &row.Route.To, &row.Route.Thread,
			&row.Name, &updated, &row.Title, &row.Preview)
		row.UpdatedAt = time.UnixMicro(updated)
		found = append(found, row)
		return true, err
	}, text, args...)
	return found, err
}

// Session returns one session with its summaries, or ErrNotFound.
func (s *Store) Session(ctx context.Context, key string) (Session, error) {
	if key == "" {
		return Session{}, ErrNotFound
	}
	found, err := s.Sessions(ctx, Query{Key: key, Limit: 1, Summaries: true})
	if err != nil {
		return Session{}, err
	}
	if len(found) == 0 {
		return Session{}, ErrNotFound
	}
	return found[0], nil
}
