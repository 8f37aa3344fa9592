package broker

import (
	"context"
	"errors"
	"slices"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/store"
)

// Decide applies d to a request, and returns that as it then stands. If d has no effect,
// the error is an [approval.Refusal]. Only a decision in chat needs its channel's policy.
func (b *Broker) Decide(ctx context.Context, id string, p approval.Policy, d approval.Decision) (r approval.Request, err error) {
	err = b.store.Write(ctx, func(tx *store.Tx) (err error) {
		r, err = b.DecideIn(tx, id, p, d)
		return err
	})
	return r, err
}

// DecideIn is [Broker.Decide] within a transaction. A refusal leaves tx as it was.
func (b *Broker) DecideIn(tx *store.Tx, id string, p approval.Policy, d approval.Decision) (r approval.Request, err error) {
	switch d.Choice {
	case channels.Stop:
		r, err = b.stopTask(tx, id, p, d.By)
	case channels.Again:
		r, err = b.askAgain(tx, id, p, d.By)
	default:
		r, err = b.decide(tx, id, p, d)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = approval.ErrNoRequest
	}
	return r, err
}

func (b *Broker) decide(tx *store.Tx, id string, p approval.Policy, d approval.Decision) (approval.Request, error) {
	r, err := tx.LockRequest(id)
	if err != nil {
		return r, err
	}
	now, actor := time.Now(), d.By.Actor()
	if err := p.Decide(&r, d, now); err != nil {
		return r, err
	}
	if r.State == approval.Pending {
		return r, errors.Join(tx.SaveRequest(&r, approval.Pending), b.record(tx, &r, "voted", actor), b.refreshCards(tx, &r))
	}
	if err := b.moved(tx, &r, approval.Pending, actor); err != nil {
		return r, err
	}
	switch d.Choice {
	case channels.ApproveTask:
		err = b.beginTask(tx, &r)
	case channels.ApproveHour:
		err = grant(tx, &r, actor, now)
	}
	return r, err
}

// Await returns a request once it is no longer pending.
func (b *Broker) Await(ctx context.Context, id string) (approval.Request, error) {
	changes := b.store.Watch(store.RequestChanged)
	defer changes.Close()
	for {
		select {
		case <-changes.C:
		case <-ctx.Done():
			return approval.Request{}, ctx.Err()
		}
		if ids, everything := changes.Take(); !everything && !slices.Contains(ids, id) {
			continue
		}
		if r, err := b.store.Read(ctx).Request(id); err != nil || r.State != approval.Pending {
			return r, err
		}
	}
}
