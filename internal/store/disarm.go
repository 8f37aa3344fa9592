package store

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"math"
	"slices"
	"time"

	"gateway/approval"
	"gateway/routing"
)

// Restoration is what a restore did about the work that was in hand in the backup.
type Restoration struct {
	Halted  int64 `json:"halted_turns"`
	Pending int   `json:"pending_requests"`
	Grants  int64 `json:"ended_grants"`
	// Unpaired is how many of the backup's people had been revoked since, and stay so.
	Unpaired int `json:"unpaired,omitempty"`
	// Tokens names the backup's tokens that have ended, because the replaced store did not have them.
	Tokens []string `json:"ended_tokens,omitempty"`
	// Unchecked is how many of the pending requests the replaced store had no record of, so that they may have run.
	Unchecked int `json:"unchecked_requests,omitempty"`
	// ReplacedHead is the newest audit hash of the store that was replaced, so that the logs can be matched.
	ReplacedHead string `json:"replaced_audit_head,omitempty"`
}

// Disarm makes b safe to resume. Whatever it had in hand may have been done
// since, so none of that is done without a person's new decision. later is the
// store that b replaces, which knows what has happened, unless it was lost and is empty.
func (b *Backup) Disarm(ctx context.Context, later *Store) (done Restoration, err error) {
	err = later.db.snapshot(ctx, func(later Reader) error {
		return b.Write(ctx, func(tx *Tx) (err error) {
			done, err = tx.disarm(later)
			return err
		})
	})
	return done, err
}

func (tx *Tx) disarm(later Reader) (done Restoration, err error) {
	if err := errors.Join(tx.skipIDs(later), tx.adoptOpenTurns(later), tx.learnKeys(later), tx.learnUsage(later)); err != nil {
		return done, err
	}
	if done.Unchecked, err = tx.disarmRequests(later); err != nil {
		return done, err
	}
	if done.Unpaired, err = tx.repeatRevocations(later); err != nil {
		return done, err
	}
	if done.Tokens, err = tx.adoptTokens(later); err != nil {
		return done, err
	}
	// A transaction that has failed refuses all that follows, so the last step reports for these.
	done.Halted, _ = tx.change(`UPDATE inbox SET halt = 'restored' WHERE state <> 'done' AND halt = ''
		AND id NOT IN (SELECT turn_id FROM requests WHERE state = 'pending' AND parent = '')`)
	done.Grants, _ = tx.change(`DELETE FROM grants WHERE expires_at > $1`, time.Now().UnixMilli()) // they may have been revoked
	_ = tx.exec(`UPDATE inbox SET task = '' WHERE state <> 'done'`)                                // and tasks stopped
	_ = tx.exec(`UPDATE hook_events SET halt = 'restored' WHERE work <> ''`)
	// Old notes would have schedules fire again, ended logins and used codes work again, and messages fetched again.
	_ = tx.exec(`DELETE FROM notes WHERE scope IN ('schedule', 'login', 'claim') OR scope LIKE 'channel:%'`)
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
	return append(p.turn.columns(), p.place.columns()...)
}

// adoptOpenTurns takes in the messages that came after the backup and were
// never answered. They are then halted like the rest, so their senders are told.
func (tx *Tx) adoptOpenTurns(later Reader) error {
	turns, err := all(later, (*placedTurn).columns, `SELECT i.id, i.channel, message_key, 0, sender, '', '', '',
		remembered, received_at, via, message, FALSE, c.channel, chat, thread, agent
		FROM inbox i JOIN conversations c ON c.id = conversation_id WHERE state <> 'done' AND halt <> 'stopped' ORDER BY i.id`)
	if err != nil {
		return err
	}
	for _, p := range turns {
		c, err := tx.Enter(p.place, time.Now())
		if err != nil {
			return err
		}
		p.turn.Conversation = c.ID
		if err := tx.Enqueue(&p.turn); err != nil && !errors.Is(err, ErrDuplicate) {
			return err
		}
	}
	return nil
}

// receivedKey is the key of a message, and when it came.
type receivedKey struct {
	id, at       int64
	channel, key string
}

func (s *receivedKey) columns() []any { return []any{&s.id, &s.at, &s.channel, &s.key} }

// learnKeys has the messages that came after the backup count as received, should their platform send them again.
func (tx *Tx) learnKeys(later Reader) error {
	const recent = `SELECT id, received_at, channel, message_key FROM inbox WHERE received_at > $1 ORDER BY id`
	since := time.Now().Add(-redeliveryWindow).UnixMilli()
	// Most rows are in both stores. Walking the two side by side finds those without a look-up for each.
	next, stop := iter.Pull2(each(tx.Reader, (*receivedKey).columns, recent, since))
	defer stop()
	ours, _, more := next() // if this read fails, Accept finds the duplicates instead
	for theirs, err := range each(later, (*receivedKey).columns, recent, since) {
		for more && ours.id < theirs.id {
			ours, _, more = next()
		}
		if err == nil && theirs != ours {
			at := time.UnixMilli(theirs.at)
			err = tx.Accept(&Turn{Channel: theirs.channel, Key: theirs.key, Via: approval.ViaChat, State: Done, Received: at})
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
		// Approved is also how an earlier restore has left one that ran.
		mayHaveRun := []approval.State{approval.Approved, approval.Started, approval.Finished, approval.Unknown}
		switch {
		case slices.Contains(mayHaveRun, since.State):
			r.State, r.Approvals = approval.Approved, since.Approvals // in a halted turn, that makes it unknown
		case r.Backend == approval.Webhook:
			r.Backend = approval.Queue // a webhook would repeat its answer, with no person asked
		}
		if err := tx.SaveRequest(&r, approval.Pending); err != nil {
			return 0, err
		}
	}
	return unchecked, nil
}

// repeatRevocations unpairs the people who were unpaired after the backup, and returns how many.
// Whoever has stopped being an owner since then is no owner here either.
func (tx *Tx) repeatRevocations(later Reader) (removed int, err error) {
	ours, err := tx.Pairings("")
	theirs, theirErr := later.Pairings("")
	revocations, auditErr := later.AuditList(AuditFilter{Kind: "unpaired"}, math.MaxInt32)
	if err := errors.Join(err, theirErr, auditErr); err != nil {
		return 0, err
	}
	type person struct{ channel, user string }
	today, revoked := map[person]routing.Pairing{}, map[person]AuditEntry{}
	for _, p := range theirs {
		today[person{p.Channel, p.User}] = p
	}
	for _, e := range slices.Backward(revocations) {
		var p routing.Pairing
		if json.Unmarshal(e.Detail, &p) == nil {
			revoked[person{p.Channel, p.User}] = e
		}
	}
	for _, p := range ours {
		now, known := today[person{p.Channel, p.User}]
		switch revocation, wasRevoked := revoked[person{p.Channel, p.User}]; {
		case p.Code != "":
		case known && now.Code == "":
			p.Owner = p.Owner && now.Owner
			err = errors.Join(err, tx.SavePairing(p))
		case wasRevoked && !revocation.At.Before(p.Created):
			// The entry goes into this chain too, for the next restore to find.
			_, removing := tx.RemovePairing(p.Channel, p.User)
			err = errors.Join(err, removing, tx.Audit(revocation, revocation.Detail))
			removed++
		}
	}
	return removed, err
}
