// Package broker keeps requests in the store, and puts the pending ones to those who decide.
//
// Start at [Broker.Open] and [Broker.Decide]. Each change to a request is a
// compare-and-swap, committed with its audit entry and its cards. Package
// approval says which changes are right; package execute makes the calls.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/config"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
)

// MaxPending is how many of one person's requests may wait at once.
const MaxPending = 20

// Courier queues messages in the transaction that causes them.
type Courier interface {
	// Tell writes plain text to the place where a request was made.
	Tell(tx *store.Tx, r *approval.Request, text string) error
	// ShowWaiting has the requester shown who is being asked.
	ShowWaiting(tx *store.Tx, r *approval.Request) error
	// ShowCard has one copy of a request's card posted, or brought up to date.
	ShowCard(tx *store.Tx, r *approval.Request, card approval.Posting) error
}

// Broker carries requests through their life. Each change to a request passes
// through it, and leaves an audit entry in the same transaction.
type Broker struct {
	store   *store.Store
	courier Courier
	config  func() *config.Config
	log     *zap.Logger
}

// New returns a Broker that follows the newest config.
func New(s *store.Store, courier Courier, newest func() *config.Config, log *zap.Logger) *Broker {
	return &Broker{store: s, courier: courier, config: newest, log: log}
}

// Open stores a new request as its verdict has it: started, denied, or pending and announced.
func (b *Broker) Open(tx *store.Tx, p approval.Policy, v approval.Verdict, r *approval.Request) error {
	p.Open(r, v, time.Now())
	if err := cmp.Or(checkLock(tx, r), checkRoom(tx, r)); err != nil {
		return err
	}
	if err := tx.AddRequest(r); err != nil {
		return err
	}
	if r.Under != "" {
		if err := b.changeTask(tx, r.Under, func(t *approval.Task) { t.Add(r) }); err != nil {
			return err
		}
	}
	if r.State != approval.Pending {
		return b.record(tx, r, string(r.State), r.Source.From.ID)
	}
	if v.Advice != "" { // which may name the request, so it comes after the id
		var err error
		if r.Advice, err = advise(tx, p, v, r); err != nil {
			return err
		}
		if err := tx.SaveRequest(r, r.State); err != nil {
			return err
		}
	}
	return errors.Join(b.courier.ShowWaiting(tx, r), b.record(tx, r, "requested", r.Source.From.ID), b.announce(tx, r))
}

// BusyError reports that a request cannot be made or started until others have ended.
type BusyError string

func (e BusyError) Error() string { return string(e) }

func checkRoom(tx *store.Tx, r *approval.Request) error {
	if r.State != approval.Pending {
		return nil
	}
	if n, err := tx.CountPending(r.Source.Channel, r.Source.From.ID); err != nil || n < MaxPending {
		return err
	}
	return BusyError(fmt.Sprintf("you already have %d requests waiting for approval; have some decided, or stop them", MaxPending))
}

func checkLock(tx *store.Tx, r *approval.Request) error {
	if r.Limits.Lock == "" || r.State == approval.Denied {
		return nil
	}
	holder, err := tx.LockHolder(r.Limits.Lock)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return BusyError(fmt.Sprintf("/%s is already running, for %s, and one copy runs at a time", holder.Action.Tool, holder.Source.From))
}

// announce updates r's cards, and tells approval_notify_url.
func (b *Broker) announce(tx *store.Tx, r *approval.Request) error {
	return errors.Join(b.refreshCards(tx, r), b.queueNotification(tx, r))
}

func (b *Broker) move(tx *store.Tx, r *approval.Request, to approval.State, actor string) error {
	from := r.State
	r.State = to
	return b.moved(tx, r, from, actor)
}

// moved stores and announces a request that has left the state from.
func (b *Broker) moved(tx *store.Tx, r *approval.Request, from approval.State, actor string) error {
	to := r.State
	if err := tx.SaveRequest(r, from); err != nil {
		return err
	}
	if from == approval.Pending {
		tx.After(func() { metrics.Decided(string(to), time.Since(r.Created)) })
	}
	if from == approval.Pending || to == approval.Cancelled {
		if err := b.announce(tx, r); err != nil {
			return err
		}
	}
	return b.record(tx, r, string(to), actor)
}

// Start marks an approved request as started, and returns it as stored. The
// call may be made once the transaction has been committed, and never again.
func (b *Broker) Start(tx *store.Tx, id string) (approval.Request, error) {
	r, err := tx.LockRequest(id)
	if err != nil {
		return r, err
	}
	if r.State != approval.Approved {
		return r, store.ErrRequestMoved
	}
	if err := checkLock(tx, &r); err != nil {
		return r, err
	}
	if r.Limits.Background {
		if err := cmp.Or(tx.LockJobs(r.Source.Channel, r.Source.From.ID), CheckJobs(tx.Reader, &r)); err != nil {
			return r, err
		}
	}
	err = b.move(tx, &r, approval.Started, r.Source.From.ID)
	return r, err
}

// Finish records how a started request ended; with a nil result, that is unknown. It closes the request's children,
// except that a card about a host stays until [Broker.EndConnections], so that the turn can run the command again.
func (b *Broker) Finish(tx *store.Tx, id string, result *approval.Result) error {
	r, err := tx.LockRequest(id)
	if err != nil || r.State != approval.Started && r.State != approval.Approved {
		return err
	}
	children, err := tx.Children(id)
	for _, child := range children {
		stays := child.Kind == approval.Connection && child.State == approval.Pending && r.MayBeRetried() && result != nil
		if !stays {
			err = cmp.Or(err, b.endChild(tx, child.ID))
		}
	}
	if err != nil {
		return err
	}
	if len(r.Target.Servers) > 0 {
		if err := cmp.Or(tx.DropServerProgress(id), tx.SetTail(id, "")); err != nil {
			return err
		}
	}
	if r.Result = result; result.Unsure() {
		return cmp.Or(tx.SetTail(id, ""), b.move(tx, &r, approval.Unknown, r.Source.From.ID))
	}
	return b.move(tx, &r, approval.Finished, r.Source.From.ID)
}

// Cancel withdraws a request, unless it has started or is settled.
func (b *Broker) Cancel(tx *store.Tx, id, actor, reason string) error {
	r, err := tx.LockRequest(id)
	if err != nil || r.State != approval.Pending && r.State != approval.Approved {
		return err
	}
	r.Reason = reason
	return b.move(tx, &r, approval.Cancelled, actor)
}

// Expire times out requests at their deadlines, until ctx ends.
func (b *Broker) Expire(ctx context.Context) {
	b.store.Follow(ctx, store.RequestAsked, func([]string, bool) (time.Time, error) {
		id, deadline, err := b.store.Read(ctx).MostUrgent()
		if errors.Is(err, store.ErrNotFound) {
			return time.Time{}, nil
		}
		if err != nil || time.Now().Before(deadline) {
			return deadline, err
		}
		return deadline, b.store.Write(ctx, func(tx *store.Tx) error {
			r, err := tx.LockRequest(id)
			if err != nil || r.State != approval.Pending {
				return err
			}
			return b.move(tx, &r, approval.TimedOut, "")
		})
	})
}
