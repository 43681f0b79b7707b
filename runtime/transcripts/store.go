// Package transcripts keeps sessions, their routes and their messages in one SQLite file.
package transcripts

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"sync/atomic"

	_ "modernc.org/sqlite" // Registers the driver.

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

const (
	// File is the database's name in the state folder.
	File = "transcripts.sqlite"
	// schemaVersion is kept in the file's user_version.
	schemaVersion = 1
	// maxConnections bounds the readers and the one writer together.
	maxConnections = 4
)

// A message's body comes last in its row, so that reading the other columns never walks through it.
const schema = `
CREATE TABLE sessions (
	id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, uid TEXT NOT NULL, agent TEXT NOT NULL, kind TEXT NOT NULL,
	channel TEXT NOT NULL, recipient TEXT NOT NULL, thread TEXT NOT NULL, name TEXT NOT NULL, folded_name TEXT NOT NULL,
	updated_at INTEGER NOT NULL, last_seq INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_by_time ON sessions (updated_at);
CREATE INDEX sessions_by_channel ON sessions (channel, updated_at);
CREATE INDEX sessions_by_agent ON sessions (agent, updated_at);
CREATE TABLE messages (
	session INTEGER NOT NULL, seq INTEGER NOT NULL, id TEXT NOT NULL, role TEXT NOT NULL,
	created_at INTEGER NOT NULL, summary TEXT NOT NULL, body BLOB NOT NULL,
	UNIQUE (session, seq), UNIQUE (session, id, role)
) STRICT;
CREATE INDEX messages_by_time ON messages (created_at);
`

// ErrNotFound is an unknown session or message.
var ErrNotFound = errors.New("not found")

// Store is the database of one controller. The file is opened on first use, and created by the first write.
type Store struct {
	dir      statedir.Dir
	revision atomic.Uint64
	// writing queues writers here, where they wake at once, and not in SQLite, where they would poll.
	writing sync.Mutex

	mu     sync.Mutex // guards the fields below
	db     *sql.DB
	closed bool
}

// New returns the Store of a state folder, without touching it.
func New(dir statedir.Dir) *Store { return &Store{dir: dir} }

// Revision grows with each write, so that what was read at one revision can be reused while it lasts.
func (s *Store) Revision() uint64 { return s.revision.Load() }

// Close waits for the write in progress and closes the file. Later calls fail.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}

// open returns the database. Without create, a missing file is ErrNotFound. A failure is tried again by the next call.
func (s *Store) open(ctx context.Context, create bool) (*sql.DB, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, os.ErrClosed
	}
	if s.db != nil {
		return s.db, nil
	}
	if _, err := os.Stat(s.dir.Path(File)); errors.Is(err, os.ErrNotExist) {
		if !create {
			return nil, ErrNotFound
		}
		// SQLite would let everyone read a file of its own making. Its journals copy this one's mode.
		if err := s.dir.WriteFile(File, nil); err != nil {
			return nil, err
		}
	}
	// With a write-ahead log, NORMAL loses no commit when the process dies, and waits for the disk only at checkpoints.
	source := url.URL{Scheme: "file", Path: s.dir.Path(File), OmitHost: true, RawQuery: url.Values{
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(NORMAL)", "secure_delete(ON)"},
	}.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	if err := transact(ctx, db, func(tx *sql.Tx) error { return migrate(ctx, tx) }); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.db = db
	return db, nil
}

func migrate(ctx context.Context, tx *sql.Tx) error {
	var version int
	if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil || version == schemaVersion {
		return err
	}
	if version != 0 {
		return fmt.Errorf("it has schema %d, and this release reads schema %d; use the release that wrote it", version, schemaVersion)
	}
	_, err := tx.ExecContext(ctx, fmt.Sprintf("%s PRAGMA user_version = %d", schema, schemaVersion))
	return err
}

func transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

// write runs change in a transaction. Once begun it is not canceled, so that its caller always learns the outcome.
func (s *Store) write(ctx context.Context, create bool, change func(context.Context, *sql.Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	s.writing.Lock()
	defer s.writing.Unlock()
	db, err := s.open(ctx, create)
	if err == nil {
		err = transact(ctx, db, func(tx *sql.Tx) error { return change(ctx, tx) })
		s.revision.Add(1)
	}
	return s.explain(err)
}

// read calls each for the rows of a query until it returns false. A missing file has no rows.
func (s *Store) read(ctx context.Context, each func(*sql.Rows) (bool, error), query string, args ...any) error {
	db, err := s.open(ctx, false)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return s.explain(err)
	}
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return s.explain(err)
	}
	defer rows.Close()
	for more := true; more && rows.Next(); {
		if more, err = each(rows); err != nil {
			return s.explain(err)
		}
	}
	return s.explain(rows.Err())
}

func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("transcripts in %s: %w", s.dir.Path(File), err)
}
