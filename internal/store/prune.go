package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// redeliveryWindow is how long a platform may send a message again. Its key
// must outlive that, however short the retention.
const redeliveryWindow = 8 * 24 * time.Hour

// Prune removes the conversations, turns, settled requests and audited questions that are
// older than retention. It works in small transactions, so that turns go on meanwhile.
func (s *Store) Prune(ctx context.Context, now time.Time, retention time.Duration) error {
	old := now.Add(-retention).UnixMilli()
	veryOld := now.Add(-max(retention, redeliveryWindow)).UnixMilli()
	if err := s.blankTurns(ctx, old); err != nil {
		return err
	}
	for _, step := range []struct {
		query  string
		before any
	}{
		// Ids rise with time, so only the first rows need looking at.
		{`DELETE FROM inbox WHERE id IN (SELECT id FROM inbox WHERE state = 'done' ORDER BY id LIMIT 500)
			AND received_at < $1 AND message = ''`, veryOld},
		{`DELETE FROM requests WHERE seq IN (SELECT seq FROM requests WHERE state NOT IN ('pending', 'approved', 'started') ORDER BY seq LIMIT 500)
			AND created_at < $1 AND NOT EXISTS (SELECT 1 FROM inbox WHERE inbox.id = turn_id AND inbox.state <> 'done')`, old},
		{`DELETE FROM conversations WHERE active_at < $1 AND id IN (SELECT id FROM conversations c WHERE active_at < $1
			AND NOT EXISTS (SELECT 1 FROM inbox WHERE conversation_id = c.id AND state <> 'done') LIMIT 500)`, old},
		{`DELETE FROM audit_questions WHERE entry IN (SELECT entry FROM audit_questions ORDER BY entry LIMIT 500)
			AND kept_at < $1`, old},
		{`DELETE FROM hook_events WHERE received_at < $1 AND work = ''`, now.Add(-time.Hour).UnixMilli()},
		{`DELETE FROM hook_events WHERE received_at < $1`, veryOld},
		{`DELETE FROM hook_posts WHERE heard_at < $1 AND due_at = 0 AND NOT sending
			AND id NOT IN (SELECT post_id FROM hook_events WHERE work <> '')`, old},
		{`DELETE FROM hook_posts WHERE heard_at < $1`, veryOld},
		{`DELETE FROM console_messages WHERE created_at < $1`, old},
		{`DELETE FROM outbox WHERE created_at < $1`, veryOld},
		{`DELETE FROM usage WHERE day < $1`, Day(now.Add(-retention))},
	} {
		for n := int64(1); n > 0; {
			err := s.Write(ctx, func(tx *Tx) (err error) {
				n, err = tx.change(step.query, step.before)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return s.sweepFiles(ctx, now)
}

// blankTurns empties old turns, whose keys may have to stay longer.
// Each batch starts after the last one's ids, so that no row is scanned twice.
func (s *Store) blankTurns(ctx context.Context, before int64) error {
	const query = `UPDATE inbox SET message = '', remembered = FALSE WHERE received_at < $1
		AND id IN (SELECT id FROM inbox WHERE id > $2 AND state = 'done' AND message <> '' ORDER BY id LIMIT 500) RETURNING id`
	for ids := []int64{0}; len(ids) > 0; {
		after := slices.Max(ids)
		err := s.Write(ctx, func(tx *Tx) (err error) {
			ids, err = all(tx.Reader, cell[int64], query, before, after)
			return errors.Join(err, tx.dropTranscripts(ids))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
