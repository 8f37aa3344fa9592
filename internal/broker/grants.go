package approval

import (
	"time"

	"gateway/internal/store"
)

const grantLife = time.Hour

func grant(tx *store.Tx, r *store.Request, by store.Decider, actor string) error {
	now := time.Now()
	g := store.Grant{
		Channel: r.Origin.Channel, Agent: r.Origin.Agent, User: r.Origin.User,
		Tool: r.Action.Tool, Command: r.Action.Script, Dir: r.Action.Dir, Fence: r.Action.Fence,
		Approver: by, Created: now, Expires: now.Add(grantLife),
	}
	if err := tx.AddGrant(&g); err != nil {
		return err
	}
	return tx.Audit(store.AuditEntry{Kind: "granted", Channel: g.Channel, Actor: actor, Request: r.ID}, g)
}

// Revoke ends a grant. A channel or user that is not empty must be the
// grant's, or the error is [store.ErrNotFound].
func Revoke(tx *store.Tx, id, channel, user, actor string) (store.Grant, error) {
	g, err := tx.RemoveGrant(id, channel, user)
	if err != nil {
		return g, err
	}
	return g, tx.Audit(store.AuditEntry{Kind: "revoked", Channel: g.Channel, Actor: actor}, g)
}
