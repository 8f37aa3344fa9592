package store

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"
)

// ErrRequestMoved reports that a request was no longer in the state that a change assumed.
var ErrRequestMoved = errors.New("the request has changed meanwhile")

func (r *Request) columns() []any { return []any{fromJSON{r}} }

func (r *Request) solo() string {
	if r.Action.Named {
		return r.Action.Tool
	}
	return ""
}

// AddRequest stores r under a new ID.
func (tx *Tx) AddRequest(r *Request) error {
	for {
		r.ID = newID("apr-")
		body, err := json.Marshal(r)
		if err != nil {
			return err
		}
		n, err := tx.change(`INSERT INTO requests (id, turn_id, call_index, channel, requester, state, solo, created_at, deadline, body)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (id) DO NOTHING`,
			r.ID, r.Turn, r.CallIndex, r.Origin.Channel, r.Origin.User, string(r.State), r.solo(), r.Created.UnixMilli(), r.Deadline.UnixMilli(), string(body))
		if err != nil {
			return err
		}
		if n == 1 { // ids are short enough to type, so they can collide
			tx.signal(RequestChanged, r.ID)
			if r.State == Pending {
				tx.signal(RequestAsked, r.ID)
			}
			return nil
		}
	}
}

// SaveRequest stores r if it is still in the state from. Once it is no longer
// pending, its turn is woken.
func (tx *Tx) SaveRequest(r *Request, from RequestState) error {
	if !from.leadsTo(r.State) {
		return fmt.Errorf("request %s cannot go from %s to %s", r.ID, from, r.State)
	}
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	n, err := tx.change(`UPDATE requests SET state = $3, body = $4 WHERE id = $1 AND state = $2`, r.ID, string(from), string(r.State), string(body))
	switch {
	case err != nil:
		return err
	case n == 0:
		return ErrRequestMoved
	}
	tx.signal(RequestChanged, r.ID)
	if from == Pending && r.State != Pending {
		return tx.wakeTurn(r.Turn)
	}
	return nil
}

// LockRequest returns a request that the transaction means to change.
func (tx *Tx) LockRequest(id string) (Request, error) {
	return one[Request](tx.Reader, `SELECT body FROM requests WHERE id = $1`+tx.forUpdate, id)
}

// Request returns the request with the given id.
func (r Reader) Request(id string) (Request, error) {
	return one[Request](r, `SELECT body FROM requests WHERE id = $1`, id)
}

// LastRequest returns the newest request of a turn.
func (r Reader) LastRequest(turn int64) (Request, error) {
	return one[Request](r, `SELECT body FROM requests WHERE turn_id = $1 ORDER BY call_index DESC LIMIT 1`, turn)
}

// PendingRequests returns the requests that wait for a decision, the most urgent first.
func (r Reader) PendingRequests() ([]Request, error) {
	return all[Request](r, `SELECT body FROM requests WHERE state = 'pending' ORDER BY deadline`)
}

// EachPending yields up to limit of the pending requests, the most urgent first,
// after leaving out skip of them. It has read them all before it decodes the
// first, so a slow consumer holds no connection.
func (r Reader) EachPending(skip, limit int) iter.Seq2[Request, error] {
	return func(yield func(Request, error) bool) {
		bodies, err := values[string](r, `SELECT body FROM requests WHERE state = 'pending' ORDER BY deadline, seq LIMIT $1 OFFSET $2`, limit, skip)
		if err != nil {
			yield(Request{}, err)
		}
		for _, body := range bodies {
			var request Request
			if err := (fromJSON{&request}).Scan(body); !yield(request, err) {
				return
			}
		}
	}
}

// SettledRequests returns, newest first, up to limit of the requests that are
// not pending. If before is a request's id, it starts below that one.
func (r Reader) SettledRequests(before string, limit int) ([]Request, error) {
	return all[Request](r, `SELECT body FROM requests WHERE state <> 'pending'
		AND seq < coalesce((SELECT seq FROM requests WHERE id = $1), 9223372036854775807) ORDER BY seq DESC LIMIT $2`, before, limit)
}

// CountPending returns how many of one person's requests wait for a decision.
func (r Reader) CountPending(channel, requester string) (int, error) {
	return value[int](r, `SELECT count(*) FROM requests WHERE state = 'pending' AND channel = $1 AND requester = $2`, channel, requester)
}

// CountPending is [Reader.CountPending], and keeps others from adding to the count until the commit.
func (tx *Tx) CountPending(channel, requester string) (int, error) {
	if err := tx.serialise("pending " + channel + " " + requester); err != nil {
		return 0, err
	}
	return tx.Reader.CountPending(channel, requester)
}

// MostUrgent returns the id and the deadline of the pending request that runs out first.
func (r Reader) MostUrgent() (string, time.Time, error) {
	u, err := one[urgent](r, `SELECT id, deadline FROM requests WHERE state = 'pending' ORDER BY deadline LIMIT 1`)
	return u.id, u.deadline, err
}

type urgent struct {
	id       string
	deadline time.Time
}

func (u *urgent) columns() []any { return []any{&u.id, fromMillis{&u.deadline}} }

// RunningCopy returns the request under which a named command is running.
func (r Reader) RunningCopy(name string) (Request, error) {
	return one[Request](r, `SELECT body FROM requests WHERE state = 'started' AND solo <> '' AND solo = $1`, name)
}

func newID(prefix string) string {
	var b [4]byte
	rand.Read(b[:])
	return prefix + hex.EncodeToString(b[:])
}
