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
	// MaxReadBytes bounds the bodies that one read returns, beyond the newest.
	MaxReadBytes = 4 << 20
	// MaxSummary is the length, in characters, at which a title or preview is cut.
	MaxSummary = 120
	// pruneBatch bounds the rows that one transaction deletes, so that writers get their turn.
	pruneBatch = 200
)

// ErrDuplicate is a message whose session already has one of that role and id.
var ErrDuplicate = errors.New("the message is already recorded")

// Message is one entry of a transcript.
type Message struct {
	ID, Role string
	// Seq counts a session's messages from one. Append sets it.
	Seq  int64
	Time time.Time
	// Body is the rest of the message, which the Store does not read.
	Body jsontext.Value
}

// Append adds a message, and its session if that is new, and returns its Seq. The message then
// survives the death of the process. Text is what the session's title and preview are cut from.
func (s *Store) Append(ctx context.Context, to Address, message Message, text string) (int64, error) {
	err := s.write(ctx, true, func(ctx context.Context, tx *sql.Tx) error {
		var session int64
		err := tx.QueryRowContext(ctx, `
			INSERT INTO sessions (key, uid, agent, kind, channel, recipient, thread, name, folded_name, updated_at, last_seq)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)
			ON CONFLICT (key) DO UPDATE SET last_seq = last_seq + 1, updated_at = max(updated_at, excluded.updated_at),
				channel = iif(recipient = '', excluded.channel, channel),
				thread = iif(recipient = '', excluded.thread, thread),
				recipient = iif(recipient = '', excluded.recipient, recipient),
				name = iif(excluded.name = '', name, excluded.name),
				folded_name = iif(excluded.name = '', folded_name, excluded.folded_name)
			RETURNING id, last_seq`,
			strings.ToLower(to.Key), rand.Text(), to.Agent, to.Kind, to.Route.Channel, to.Route.To, to.Route.Thread,
			to.Name, strings.ToLower(to.Name), message.Time.UnixMicro()).Scan(&session, &message.Seq)
		if err != nil {
			return err
		}
		added, err := affected(tx.ExecContext(ctx, "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (session, id, role) DO NOTHING",
			session, message.Seq, message.ID, message.Role, message.Time.UnixMicro(), summarize(text), []byte(message.Body)))
		if err == nil && added == 0 {
			return ErrDuplicate
		}
		return err
	})
	return message.Seq, err
}

// summarize returns the start of a text on one line.
func summarize(text string) string {
	return strings.Join(strings.Fields(fmt.Sprintf("%.*s", MaxSummary, strings.TrimSpace(text))), " ")
}

func affected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

const selectMessages = "SELECT id, role, seq, created_at, body FROM messages WHERE session = (SELECT id FROM sessions WHERE key = ?) "

func scanMessage(rows *sql.Rows) (Message, error) {
	var (
		message Message
		created int64
	)
	err := rows.Scan(&message.ID, &message.Role, &message.Seq, &created, (*[]byte)(&message.Body))
	message.Time = time.UnixMicro(created)
	return message, err
}

// Messages returns the last messages of a session, oldest first; an unknown session has none.
// Truncated reports that MaxReadBytes was reached before the limit.
func (s *Store) Messages(ctx context.Context, key string, limit int) (messages []Message, truncated bool, err error) {
	size := 0
	err = s.read(ctx, func(rows *sql.Rows) (bool, error) {
		message, err := scanMessage(rows)
		size += len(message.Body)
		if truncated = size > MaxReadBytes && len(messages) > 0; !truncated {
			messages = append(messages, message)
		}
		return !truncated, err
	}, selectMessages+"ORDER BY seq DESC LIMIT ?", strings.ToLower(key), max(limit, 0))
	slices.Reverse(messages)
	return messages, truncated, err
}

// Message returns the message with an id, or ErrNotFound. An empty role matches any.
func (s *Store) Message(ctx context.Context, key, role, id string) (Message, error) {
	var message Message
	err := s.read(ctx, func(rows *sql.Rows) (more bool, err error) {
		message, err = scanMessage(rows)
		return false, err
	}, selectMessages+"AND id = ? AND ? IN ('', role) LIMIT 1", strings.ToLower(key), id, role)
	if err == nil && message.Seq == 0 {
		err = ErrNotFound
	}
	return message, err
}

// Prune deletes the messages from before a time, and the sessions that this leaves empty.
func (s *Store) Prune(ctx context.Context, before time.Time) error {
	for _, statement := range []string{
		"DELETE FROM messages WHERE rowid IN (SELECT rowid FROM messages WHERE created_at < ? LIMIT ?)",
		"DELETE FROM sessions WHERE id IN (SELECT id FROM sessions WHERE updated_at < ? LIMIT ?)",
	} {
		for deleted := int64(pruneBatch); deleted == pruneBatch; {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := s.write(ctx, false, func(ctx context.Context, tx *sql.Tx) (err error) {
				deleted, err = affected(tx.ExecContext(ctx, statement, before.UnixMicro(), pruneBatch))
				return err
			})
			if errors.Is(err, ErrNotFound) {
				return nil
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
