package transcripts

import (
	"context"
	"database/sql"
	"strings"
	"time"
)

// Address identifies and describes the session that a message is appended to.
type Address struct {
	// Key is case-insensitive, and is stored in lower case.
	Key   string
	Agent string
	Kind  string
	// Route is fixed by the first message that has one.
	Route Route
	// Name is for display. If it is empty, the session keeps the name that it has.
	Name string
}

// Route is where replies go. The zero value is no route.
type Route struct {
	Channel string
	To      string
	Thread  string
}

// Session describes one transcript.
type Session struct {
	Address
	// ID is unique, even if a pruned session had the same key.
	ID string
	// Title is the summary of the first message.
	Title string
	// Preview is the summary of the last message.
	Preview   string
	UpdatedAt time.Time
}

// Query selects sessions. A filter that has its zero value matches every session.
type Query struct {
	// Limit is the most sessions to return. Zero returns none.
	Limit   int
	Offset  int
	Key     string
	Agent   string
	Channel string
	Kinds   []string
	// Routed leaves out the sessions that have no route.
	Routed bool
	// Search is looked for in keys and names, ignoring case. It has no index.
	Search string
	// Since leaves out the sessions that were last updated before it.
	Since time.Time
	// Summaries fills Title and Preview.
	Summaries bool
}

// The columns that scanSession reads: sessionColumns, and then one of the other two.
const (
	sessionColumns = "key, uid, agent, kind, channel, recipient, thread, name, updated_at"
	summaryColumns = `
		coalesce((SELECT summary FROM messages WHERE session = s.id ORDER BY seq LIMIT 1), ''),
		coalesce((SELECT summary FROM messages WHERE session = s.id ORDER BY seq DESC LIMIT 1), '')`
	emptySummaryColumns = "'', ''"
)

// sql returns the SELECT statement for the query, and its arguments.
func (q Query) sql() (string, []any) {
	summaries := emptySummaryColumns
	if q.Summaries {
		summaries = summaryColumns
	}
	where, args := q.whereClause()
	statement := "SELECT " + sessionColumns + ", " + summaries + " FROM sessions s " + where +
		" ORDER BY updated_at DESC, id DESC LIMIT ? OFFSET ?"
	return statement, append(args, max(q.Limit, 0), q.Offset)
}

// whereClause returns the WHERE clause for the query's filters, and its arguments.
func (q Query) whereClause() (clause string, args []any) {
	clause = "WHERE true"
	if q.Key != "" {
		clause += " AND key = ?"
		args = append(args, strings.ToLower(q.Key))
	}
	if q.Agent != "" {
		clause += " AND agent = ?"
		args = append(args, q.Agent)
	}
	if q.Channel != "" {
		clause += " AND channel = ?"
		args = append(args, q.Channel)
	}
	if len(q.Kinds) > 0 {
		// NULL matches nothing, and lets every placeholder follow a comma.
		clause += " AND kind IN (NULL" + strings.Repeat(", ?", len(q.Kinds)) + ")"
		for _, kind := range q.Kinds {
			args = append(args, kind)
		}
	}
	if q.Routed {
		clause += " AND recipient != ''"
	}
	if search := strings.ToLower(q.Search); search != "" {
		clause += " AND (instr(key, ?) OR instr(folded_name, ?))"
		args = append(args, search, search)
	}
	if !q.Since.IsZero() {
		clause += " AND updated_at >= ?"
		args = append(args, q.Since.UnixMicro())
	}
	return clause, args
}

func scanSession(rows *sql.Rows) (Session, error) {
	var (
		session   Session
		updatedAt int64
	)
	err := rows.Scan(
		&session.Key, &session.ID, &session.Agent, &session.Kind,
		&session.Route.Channel, &session.Route.To, &session.Route.Thread,
		&session.Name, &updatedAt, &session.Title, &session.Preview)
	session.UpdatedAt = time.UnixMicro(updatedAt)
	return session, err
}

// Sessions returns the sessions that match, last updated first.
func (s *Store) Sessions(ctx context.Context, q Query) ([]Session, error) {
	var sessions []Session
	collect := func(rows *sql.Rows) (more bool, err error) {
		session, err := scanSession(rows)
		if err != nil {
			return false, err
		}
		sessions = append(sessions, session)
		return true, nil
	}
	statement, args := q.sql()
	err := s.read(ctx, collect, statement, args...)
	return sessions, err
}

// Session returns one session with its summaries, or ErrNotFound.
func (s *Store) Session(ctx context.Context, key string) (Session, error) {
	if key == "" {
		return Session{}, ErrNotFound
	}
	found, err := s.Sessions(ctx, Query{
		Key:       key,
		Limit:     1,
		Summaries: true,
	})
	if err != nil {
		return Session{}, err
	}
	if len(found) == 0 {
		return Session{}, ErrNotFound
	}
	return found[0], nil
}
