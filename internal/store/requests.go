package store

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"gateway/approval"
)

// ErrRequestMoved reports that a request was no longer in the state that a change assumed.
var ErrRequestMoved = errors.New("the request has changed meanwhile")

// AddRequest stores r under a new ID.
func (tx *Tx) AddRequest(r *approval.Request) error {
	var callIndex any // the index on it keeps a call from having two requests
	if r.Turn != 0 && r.Parent == "" {
		callIndex = r.CallIndex
	}
	for {
		r.ID = newID("apr-")
		body, err := json.Marshal(r)
		if err != nil {
			return err
		}
		n, err := tx.change(`INSERT INTO requests
			(id, turn_id, call_index, parent, channel, requester, state, solo, created_at, deadline, body)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (id) DO NOTHING`,
			r.ID, r.Turn, callIndex, r.Parent, r.Source.Channel, r.Source.From.ID, string(r.State), r.Limits.Lock,
			r.Created.UnixMilli(), r.Deadline.UnixMilli(), string(body))
		if err != nil {
			return err
		}
		if n == 1 { // ids are short enough to type, so they can collide
			tx.signal(RequestChanged, r.ID)
			if r.State == approval.Pending {
				tx.signal(RequestAsked, r.ID)
			}
			return nil
		}
	}
}

// SaveRequest stores r if it is still in the state from. Once it is no longer
// pending, its turn is woken. A request that has a parent wakes nothing, since no turn waits for it.
func (tx *Tx) SaveRequest(r *approval.Request, from approval.State) error {
	if from != r.State && !from.LeadsTo(r.State) {
		return fmt.Errorf("request %s cannot go from %s to %s", r.ID, from, r.State)
	}
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	n, err := tx.change(`UPDATE requests SET state = $3, body = $4 WHERE id = $1 AND state = $2`,
		r.ID, string(from), string(r.State), string(body))
	switch {
	case err != nil:
		return err
	case n == 0:
		return ErrRequestMoved
	}
	tx.signal(RequestChanged, r.ID)
	if from == approval.Pending && r.State != approval.Pending && r.Parent == "" {
		return tx.wakeTurn(r.Turn)
	}
	return nil
}

// requests returns those that meet an SQL condition, which may end with an order and a limit.
func (r Reader) requests(where string, args ...any) ([]approval.Request, error) {
	return all(r, document[approval.Request], `SELECT body FROM requests WHERE `+where, args...)
}

// request is [Reader.requests] for just one, or [ErrNotFound].
func (r Reader) request(where string, args ...any) (approval.Request, error) {
	return one(r, document[approval.Request], `SELECT body FROM requests WHERE `+where, args...)
}

// LockRequest returns a request that the transaction means to change.
func (tx *Tx) LockRequest(id string) (approval.Request, error) {
	return tx.request(`id = $1`+tx.forUpdate, id)
}

// Request returns the request with the given id.
func (r Reader) Request(id string) (approval.Request, error) {
	return r.request(`id = $1`, id)
}

// LastRequest returns the request of the newest call of a turn that has one.
func (r Reader) LastRequest(turn int64) (approval.Request, error) {
	return r.request(`turn_id = $1 AND call_index IS NOT NULL ORDER BY call_index DESC LIMIT 1`, turn)
}

// TurnRequests returns up to limit of a turn's newest requests, oldest first, and how many it has in all.
func (r Reader) TurnRequests(turn int64, limit int) (requests []approval.Request, total int, err error) {
	requests, err = r.requests(`seq IN (SELECT seq FROM requests WHERE turn_id = $1 ORDER BY seq DESC LIMIT $2) ORDER BY seq DESC`, turn, limit)
	slices.Reverse(requests)
	if total = len(requests); err == nil && total == limit {
		total, err = value[int](r, `SELECT count(*) FROM requests WHERE turn_id = $1`, turn)
	}
	return requests, total, err
}

// Children returns the requests that a request has raised, oldest first.
func (r Reader) Children(parent string) ([]approval.Request, error) {
	return r.requests(`parent <> '' AND parent = $1 ORDER BY seq`, parent)
}

// RequestsWithHosts returns the requests of a turn whose cards named a host, oldest first.
func (r Reader) RequestsWithHosts(turn int64) ([]approval.Request, error) {
	return r.requests(`turn_id = $1
		AND (parent <> '' OR body LIKE '%"hosts":[%') ORDER BY seq`, turn)
}

// PendingRequests returns the requests that wait for a decision, the most urgent first.
func (r Reader) PendingRequests() ([]approval.Request, error) {
	return r.requests(`state = 'pending' ORDER BY deadline, seq`)
}

// PendingPage returns up to limit of [Reader.PendingRequests], after leaving out skip of them.
func (r Reader) PendingPage(skip, limit int) ([]approval.Request, error) {
	return r.requests(`state = 'pending' ORDER BY deadline, seq LIMIT $1 OFFSET $2`, limit, skip)
}

// settledBefore is the condition for the requests that are not pending, and older than $1 if that is a request's id.
const settledBefore = `state <> 'pending' AND seq < coalesce((SELECT seq FROM requests WHERE id = $1), 9223372036854775807)`

// SettledRequests returns, newest first, up to limit of the requests that are
// not pending. If before is a request's id, it starts below that one.
func (r Reader) SettledRequests(before string, limit int) ([]approval.Request, error) {
	return r.requests(settledBefore+` ORDER BY seq DESC LIMIT $2`, before, limit)
}

// SettledFor is [Reader.SettledRequests] for those of a channel that may concern a user: their own and,
// if they are an approver, all that anyone was asked about.
func (r Reader) SettledFor(channel, user string, approver bool, before string) iter.Seq2[approval.Request, error] {
	return each(r, document[approval.Request], `SELECT body FROM requests WHERE `+settledBefore+`
		AND channel = $2 AND (requester = $3 OR $4 AND deadline > 0) ORDER BY seq DESC`, before, channel, user, approver)
}

// CountPending returns how many of one person's requests wait for a decision. Until the commit, no other can add to them.
func (tx *Tx) CountPending(channel, requester string) (int, error) {
	if err := tx.serialise("pending " + channel + " " + requester); err != nil {
		return 0, err
	}
	return value[int](tx.Reader, `SELECT count(*) FROM requests WHERE state = 'pending' AND channel = $1 AND requester = $2`,
		channel, requester)
}

// MostUrgent returns the id and the deadline of the pending request that runs out first.
func (r Reader) MostUrgent() (string, time.Time, error) {
	columns := func(q *approval.Request) []any { return []any{&q.ID, fromMillis{&q.Deadline}} }
	first, err := one(r, columns, `SELECT id, deadline FROM requests WHERE state = 'pending' ORDER BY deadline LIMIT 1`)
	return first.ID, first.Deadline, err
}

// LockHolder returns the started request that holds a lock. Until the commit, no other can take it.
func (tx *Tx) LockHolder(lock string) (approval.Request, error) {
	if err := tx.serialise("lock " + lock); err != nil {
		return approval.Request{}, err
	}
	return tx.request(`state = 'started' AND solo <> '' AND solo = $1`, lock)
}

func newID(prefix string) string {
	var b [4]byte
	rand.Read(b[:])
	return prefix + hex.EncodeToString(b[:])
}
