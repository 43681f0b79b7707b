package transcripts

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxReadBytes limits the total size of the bodies that one read returns. The newest message is always returned.
	MaxReadBytes = 4 << 20
	// MaxSummary is the length, in characters, at which a title or preview is cut.
	MaxSummary = 120
	// pruneBatch limits the rows that one transaction deletes, so that pruning does not hold up other writers.
	pruneBatch = 200
)

// ErrDuplicate means that the session already has a message with that role and id.
var ErrDuplicate = errors.New("the message is already recorded")

// Message is one entry of a transcript.
type Message struct {
	ID   string
	Role string
	// Seq numbers a session's messages from one. Append sets it.
	Seq  int64
	Time time.Time
	// Body is the rest of the message, which the Store does not read.
	Body jsontext.Value
}

// upsertSession creates a session, or counts one more message in an existing one. A session keeps the first route
// that it is given, and the last name that is not empty.
const upsertSession = `
	INSERT INTO sessions (key, uid, agent, kind, channel, recipient, thread, name, folded_name, updated_at, last_seq)
	VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)
	ON CONFLICT (key) DO UPDATE SET
		last_seq = last_seq + 1,
		updated_at = max(updated_at, excluded.updated_at),
		channel = iif(recipient = '', excluded.channel, channel),
		thread = iif(recipient = '', excluded.thread, thread),
		recipient = iif(recipient = '', excluded.recipient, recipient),
		name = iif(excluded.name = '', name, excluded.name),
		folded_name = iif(excluded.name = '', folded_name, excluded.folded_name)
	RETURNING id, last_seq`

const insertMessage = `
	INSERT INTO messages (session, seq, id, role, created_at, summary, body)
	VALUES (?, ?, ?, ?, ?, ?, ?)
	ON CONFLICT (session, id, role) DO NOTHING`

// Append adds a message to a session, which it creates if necessary, and returns the message's Seq. Once it has
// returned, the message survives the death of the process. The session's title and preview are cut from text.
func (s *Store) Append(ctx context.Context, to Address, message Message, text string) (int64, error) {
	createdAt := message.Time.UnixMicro()
	err := s.write(ctx, createIfMissing, func(ctx context.Context, tx *sql.Tx) error {
		row := tx.QueryRowContext(ctx, upsertSession,
			strings.ToLower(to.Key), rand.Text(), to.Agent, to.Kind,
			to.Route.Channel, to.Route.To, to.Route.Thread,
			to.Name, strings.ToLower(to.Name), createdAt)
		var sessionID int64
		if err := row.Scan(&sessionID, &message.Seq); err != nil {
			return err
		}
		added, err := execAndCount(ctx, tx, insertMessage,
			sessionID, message.Seq, message.ID, message.Role, createdAt, summarize(text), []byte(message.Body))
		if err != nil {
			return err
		}
		if added == 0 {
			return ErrDuplicate
		}
		return nil
	})
	return message.Seq, err
}

// summarize returns the start of a text on one line.
func summarize(text string) string {
	start := fmt.Sprintf("%.*s", MaxSummary, strings.TrimSpace(text))
	return strings.Join(strings.Fields(start), " ")
}

// execAndCount runs a statement, and returns the number of rows that it changed.
func execAndCount(ctx context.Context, tx *sql.Tx, statement string, args ...any) (int64, error) {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// The queries whose rows scanMessage reads.
const (
	selectMessages = `
		SELECT id, role, seq, created_at, body FROM messages
		WHERE session = (SELECT id FROM sessions WHERE key = ?)`
	selectNewestMessages = selectMessages + " ORDER BY seq DESC LIMIT ?"
	selectMessageByID    = selectMessages + " AND id = ? AND ? IN ('', role) LIMIT 1"
)

func scanMessage(rows *sql.Rows) (Message, error) {
	var (
		message   Message
		createdAt int64
	)
	err := rows.Scan(&message.ID, &message.Role, &message.Seq, &createdAt, (*[]byte)(&message.Body))
	message.Time = time.UnixMicro(createdAt)
	return message, err
}

// Messages returns the last messages of a session, oldest first. An unknown session has none.
// Truncated reports that MaxReadBytes was reached before the limit.
func (s *Store) Messages(ctx context.Context, key string, limit int) (messages []Message, truncated bool, err error) {
	size := 0
	collect := func(rows *sql.Rows) (more bool, err error) {
		message, err := scanMessage(rows)
		if err != nil {
			return false, err
		}
		size += len(message.Body)
		if size > MaxReadBytes && len(messages) > 0 {
			truncated = true
			return false, nil
		}
		messages = append(messages, message)
		return true, nil
	}
	err = s.read(ctx, collect, selectNewestMessages, strings.ToLower(key), max(limit, 0))
	slices.Reverse(messages)
	return messages, truncated, err
}

// Message returns the message with an id, or ErrNotFound. An empty role matches any.
func (s *Store) Message(ctx context.Context, key, role, id string) (Message, error) {
	var message Message
	takeFirst := func(rows *sql.Rows) (more bool, err error) {
		message, err = scanMessage(rows)
		return false, err
	}
	if err := s.read(ctx, takeFirst, selectMessageByID, strings.ToLower(key), id, role); err != nil {
		return Message{}, err
	}
	// Stored messages are numbered from one, so zero means that there was no row.
	if message.Seq == 0 {
		return Message{}, ErrNotFound
	}
	return message, nil
}

// The statements that delete one batch of old rows.
const (
	deleteOldMessages = "DELETE FROM messages WHERE rowid IN (SELECT rowid FROM messages WHERE created_at < ? LIMIT ?)"
	deleteOldSessions = "DELETE FROM sessions WHERE id IN (SELECT id FROM sessions WHERE updated_at < ? LIMIT ?)"
)

// Prune deletes the messages from before a time, and the sessions that this leaves empty.
func (s *Store) Prune(ctx context.Context, before time.Time) error {
	for _, statement := range []string{deleteOldMessages, deleteOldSessions} {
		err := s.deleteInBatches(ctx, statement, before)
		if errors.Is(err, ErrNotFound) {
			// There is no database yet.
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteInBatches repeats a statement, each time in its own transaction, until it deletes less than a full batch.
func (s *Store) deleteInBatches(ctx context.Context, statement string, before time.Time) error {
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		var deleted int64
		err := s.write(ctx, failIfMissing, func(ctx context.Context, tx *sql.Tx) (err error) {
			deleted, err = execAndCount(ctx, tx, statement, before.UnixMicro(), pruneBatch)
			return err
		})
		if err != nil || deleted < pruneBatch {
			return err
		}
	}
}
