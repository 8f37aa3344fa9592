package broker

import (
	"time"

	"gateway/approval"
	"gateway/internal/store"
)

// grant stores what `Approve for 1 h` leaves.
func grant(tx *store.Tx, r *approval.Request, actor string, now time.Time) error {
	g := approval.GrantFor(r, r.Approvals[len(r.Approvals)-1], now)
	if err := tx.AddGrant(&g); err != nil {
		return err
	}
	return tx.Audit(store.AuditEntry{Kind: "granted", Channel: g.Channel, Actor: actor, Request: r.ID}, g)
}

// Revoke ends a grant. A channel or user that is not empty must be the
// grant's, or the error is [store.ErrNotFound].
func Revoke(tx *store.Tx, id, channel, user, actor string) (approval.Grant, error) {
	g, err := tx.RemoveGrant(id, channel, user)
	if err != nil {
		return g, err
	}
	return g, tx.Audit(store.AuditEntry{Kind: "revoked", Channel: g.Channel, Actor: actor}, g)
}
