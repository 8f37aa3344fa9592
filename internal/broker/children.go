package broker

import (
	"context"
	"errors"

	"gateway/approval"
	"gateway/internal/store"
)

// Raise opens a request on behalf of its parent, which must still be running.
func (b *Broker) Raise(ctx context.Context, p approval.Policy, v approval.Verdict, r *approval.Request) error {
	return b.store.Write(ctx, func(tx *store.Tx) error {
		parent, err := tx.LockRequest(r.Parent)
		if err != nil {
			return err
		}
		if parent.State != approval.Started {
			return store.ErrRequestMoved
		}
		return b.Open(tx, p, v, r)
	})
}

// EndConnections closes the requests for connections that a turn has left open. Those of its jobs end with the jobs.
func (b *Broker) EndConnections(tx *store.Tx, turn int64) error {
	requests, err := tx.RequestsWithHosts(turn)
	for _, r := range requests {
		if err != nil || r.Kind != approval.Connection {
			continue
		}
		var parent approval.Request
		if parent, err = tx.Request(r.Parent); err == nil && parent.Job == 0 {
			err = b.endChild(tx, r.ID)
		}
	}
	return err
}

// endChild closes a request whose parent has ended.
func (b *Broker) endChild(tx *store.Tx, id string) error {
	r, err := tx.LockRequest(id)
	switch {
	case err != nil:
		return err
	case r.State == approval.Pending:
		return b.Cancel(tx, id, "", "the command that asked has ended")
	case r.State != approval.Approved:
		return nil
	}
	// It ran nothing of its own, so the parent's audit entry says all that came of it.
	r.State = approval.Started
	err = tx.SaveRequest(&r, approval.Approved)
	r.State, r.Result = approval.Finished, &approval.Result{Ending: "allowed"}
	return errors.Join(err, tx.SaveRequest(&r, approval.Started))
}
