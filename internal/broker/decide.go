package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gateway/channels"
	"gateway/internal/store"
)

const maxReason = 1000

// Decision is an answer to a request, by whatever route it came.
type Decision struct {
	Request string
	Choice  channels.Choice
	Reason  string
	By      store.Decider

	// For an answer in chat: who gave it, and the policy of their channel.
	Person Person
	Policy Policy
}

// Decide applies d and returns the request as it then stands. If d has no
// effect, the error is a [Refusal].
func (b *Broker) Decide(ctx context.Context, d Decision) (r store.Request, err error) {
	err = b.store.Write(ctx, func(tx *store.Tx) (err error) {
		r, err = b.DecideIn(tx, d)
		return err
	})
	return r, err
}

// DecideIn is [Broker.Decide] within a transaction. A [Refusal] leaves tx as it was.
func (b *Broker) DecideIn(tx *store.Tx, d Decision) (store.Request, error) {
	r, err := tx.LockRequest(d.Request)
	if errors.Is(err, store.ErrNotFound) {
		return r, ErrNoRequest
	} else if err != nil {
		return r, err
	}
	if err := d.check(&r, time.Now()); err != nil {
		return r, err
	}
	actor := d.By.Via
	if d.By.Via == ViaChat {
		actor = d.By.User
	}
	d.By.Name = channels.Cut(d.By.Name, maxField)
	if d.Choice == channels.Deny {
		r.DeniedBy, r.Reason = &d.By, channels.Cut(d.Reason, maxReason)
		return r, b.move(tx, &r, store.Denied, actor)
	}

	r.Approvals = append(r.Approvals, d.By)
	if d.By.Via == ViaChat && len(r.Approvals) < r.Quorum {
		return r, errors.Join(tx.SaveRequest(&r, store.Pending), b.record(tx, &r, "voted", actor), b.refreshCards(tx, &r))
	}
	if err := b.move(tx, &r, store.Approved, actor); err != nil || d.Choice != channels.ApproveHour {
		return r, err
	}
	return r, grant(tx, &r, d.By, actor)
}

func (d Decision) check(r *store.Request, now time.Time) error {
	approve := d.Choice == channels.Approve || d.Choice == channels.ApproveHour
	if d.By.Via == ViaChat {
		if err := d.Policy.MayDecide(r, d.Person, d.By, approve); err != nil {
			return err
		}
	}
	switch {
	case r.State != store.Pending:
		return fmt.Errorf("%w: %s", ErrSettled, Status(r))
	case !now.Before(r.Deadline):
		return fmt.Errorf("%w: %s", ErrSettled, Status(&store.Request{State: store.TimedOut}))
	case !approve && d.Choice != channels.Deny, d.Choice == channels.ApproveHour && !r.Grantable:
		return ErrNoGrant
	case approve && slices.ContainsFunc(r.Approvals, func(by store.Decider) bool { return by.User == d.By.User }):
		return ErrCounted
	}
	return nil
}
