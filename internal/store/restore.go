package store

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// ErrNotEmpty reports that a store already holds something.
var ErrNotEmpty = errors.New("the database is not empty")

// OpenBackup checks a backup, and opens a private copy of it in a new folder under scratch.
// A store that was copied by hand has its newest commits in a log, which is nil otherwise.
func OpenBackup(ctx context.Context, file, log *os.File, scratch string) (*Store, error) {
	dir, err := os.MkdirTemp(scratch, scratchPrefix)
	if err != nil {
		return nil, err
	}
	private := filepath.Join(dir, "backup.db")
	if err := copyFile(private, file); err != nil {
		return nil, err
	}
	if log != nil {
		if err := copyFile(private+"-wal", log); err != nil {
			return nil, err
		}
	}
	switch found, err := inspectSQLite(ctx, private, nil, "integrity_check"); {
	case err != nil:
		return nil, err
	case found.Format == 0:
		return nil, errors.New("it is not a backup of a gateway")
	}
	return openSQLite(ctx, private, url.Values{"_pragma": {"synchronous(OFF)"}})
}

func copyFile(to string, source io.Reader) error {
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// Restoration is what a restore did about the work that was in hand in the backup.
type Restoration struct {
	Halted  int64 `json:"halted_turns"`
	Pending int   `json:"pending_requests"`
	Grants  int64 `json:"ended_grants"`
	// Unchecked is how many of the pending requests the replaced store had no record of, so that they may have run.
	Unchecked int `json:"unchecked_requests,omitempty"`
	// ReplacedHead is the newest audit hash of the store that was replaced, so that the logs can be matched.
	ReplacedHead string `json:"replaced_audit_head,omitempty"`
}

// Restore replaces all that s holds with a backup from [OpenBackup], in one
// transaction. It first calls keep, once nothing else can change s.
//
// Whatever the backup had in hand may have been done since, so none of it is
// done without a person's new decision.
func (s *Store) Restore(ctx context.Context, backup *Store, keep func(context.Context) error) (done Restoration, err error) {
	err = s.db.alone(ctx, func(ctx context.Context) error {
		if err := keep(ctx); err != nil {
			return err
		}
		err := s.db.snapshot(ctx, func(later Reader) error {
			return backup.Write(ctx, func(tx *Tx) (err error) {
				done, err = tx.disarm(later)
				return err
			})
		})
		if err != nil {
			return err
		}
		return s.copyFrom(ctx, backup)
	})
	return done, err
}

// Import copies a store that has stopped into s, or fails with [ErrNotEmpty].
// Its work goes on as after a restart.
func (s *Store) Import(ctx context.Context, from *Store) error {
	return s.db.alone(ctx, func(ctx context.Context) error {
		if empty, err := s.Read(ctx).Empty(); err != nil {
			return err
		} else if !empty {
			return ErrNotEmpty
		}
		return s.copyFrom(ctx, from)
	})
}

// Empty reports whether the store has yet to see a message or a person.
func (r Reader) Empty() (bool, error) {
	return value[bool](r, `SELECT NOT EXISTS (SELECT 1 FROM inbox) AND NOT EXISTS (SELECT 1 FROM pairings) AND NOT EXISTS (SELECT 1 FROM audit_ends WHERE head_seq > 0)`)
}

// disarm makes a backup safe to resume. later is the store that it replaces,
// which knows what has happened since, unless it has been lost and is empty.
func (tx *Tx) disarm(later Reader) (done Restoration, err error) {
	if err := errors.Join(tx.skipIDs(later), tx.adoptOpenTurns(later), tx.learnKeys(later)); err != nil {
		return done, err
	}
	if done.Unchecked, err = tx.disarmRequests(later); err != nil {
		return done, err
	}
	// A transaction that has failed refuses all that follows, so the last step reports for these.
	done.Halted, _ = tx.change(`UPDATE inbox SET halt = 'restored' WHERE state <> 'done' AND halt = ''
		AND id NOT IN (SELECT turn_id FROM requests WHERE state = 'pending')`)
	done.Grants, _ = tx.change(`DELETE FROM grants WHERE expires_at > $1`, time.Now().UnixMilli()) // they may have been revoked
	// Old notes would have schedules fire again, ended logins work again, and messages fetched again.
	_ = tx.exec(`DELETE FROM notes WHERE scope IN ('schedule', 'login') OR scope LIKE 'channel:%'`)
	backlog, _ := tx.Backlog()
	ends, err := later.AuditEnds()
	if err != nil {
		return done, err
	}
	done.Pending, done.ReplacedHead = backlog.Pending, ends.HeadHash
	return done, tx.Audit(AuditEntry{Kind: "restored", Actor: "control"}, done)
}

// placedTurn is a turn with the place of its conversation.
type placedTurn struct {
	turn  Turn
	place Place
}

func (p *placedTurn) columns() []any {
	return append(p.turn.columns(), &p.place.Channel, &p.place.Chat, &p.place.Thread, &p.place.Agent)
}

// adoptOpenTurns takes in the messages that came after the backup and were
// never answered. They are then halted like the rest, so their senders are told.
func (tx *Tx) adoptOpenTurns(later Reader) error {
	turns, err := all[placedTurn](later, `SELECT i.id, i.channel, message_key, 0, sender, 'ready', '', '', remembered, received_at, message, '', c.channel, chat, thread, agent
		FROM inbox i JOIN conversations c ON c.id = conversation_id WHERE state <> 'done' AND halt <> 'stopped' ORDER BY i.id`)
	if err != nil {
		return err
	}
	for _, p := range turns {
		c, err := tx.Enter(p.place, time.Now())
		ahead, aheadErr := tx.OpenTurns(c.ID)
		if err := errors.Join(err, aheadErr); err != nil {
			return err
		}
		if p.turn.Conversation = c.ID; len(ahead) > 0 {
			p.turn.State = Queued
		}
		if err := tx.Accept(&p.turn); err != nil && !errors.Is(err, ErrDuplicate) {
			return err
		}
	}
	return nil
}

// learnKeys has the messages that came after the backup count as received, should their platform send them again.
func (tx *Tx) learnKeys(later Reader) error {
	for t, err := range each[Turn](later, `SELECT id, channel, message_key, 0, sender, 'done', '', '', FALSE, received_at, '', '' FROM inbox
		WHERE received_at > $1 ORDER BY id`, time.Now().Add(-redeliveryWindow).UnixMilli()) {
		if err == nil {
			err = tx.Accept(&t)
		}
		if err != nil && !errors.Is(err, ErrDuplicate) {
			return err
		}
	}
	return nil
}

// disarmRequests returns how many of the pending requests later knows nothing of.
func (tx *Tx) disarmRequests(later Reader) (unchecked int, err error) {
	pending, err := tx.PendingRequests()
	if err != nil {
		return 0, err
	}
	for _, r := range pending {
		since, err := later.Request(r.ID)
		if errors.Is(err, ErrNotFound) {
			unchecked++
		} else if err != nil {
			return 0, err
		}
		switch {
		// Approved is also how an earlier restore has left one that ran.
		case since.State == Approved, since.State == Started, since.State == Finished, since.State == Unknown:
			r.State, r.Approvals = Approved, since.Approvals // in a halted turn, that makes it unknown
		case r.Backend == "webhook":
			r.Backend = "queue" // a webhook would repeat its answer, with no person asked
		}
		if err := tx.SaveRequest(&r, Pending); err != nil {
			return 0, err
		}
	}
	return unchecked, nil
}
