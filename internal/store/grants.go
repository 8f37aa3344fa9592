package store

import (
	"encoding/json"
	"time"

	"gateway/approval"
)

// AddGrant stores g under a new ID, and drops the grants that have run out.
func (tx *Tx) AddGrant(g *approval.Grant) error {
	if err := tx.exec(`DELETE FROM grants WHERE expires_at <= $1`, g.Created.UnixMilli()); err != nil {
		return err
	}
	g.ID = newID("grt-")
	body, err := json.Marshal(g)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO grants (id, channel, agent, requester, expires_at, body) VALUES ($1, $2, $3, $4, $5, $6)`,
		g.ID, g.Channel, g.Agent, g.User, g.Expires.UnixMilli(), string(body))
}

// Grants returns the grants in force. An empty channel or user stands for any.
func (r Reader) Grants(channel, user string, now time.Time) ([]approval.Grant, error) {
	return all(r, document[approval.Grant], `SELECT body FROM grants
		WHERE ($1 = '' OR channel = $1) AND ($2 = '' OR requester = $2) AND expires_at > $3 ORDER BY expires_at`,
		channel, user, now.UnixMilli())
}

// RemoveGrant ends a grant and returns it. An empty channel or user stands for any.
func (tx *Tx) RemoveGrant(id, channel, user string) (approval.Grant, error) {
	return one(tx.Reader, document[approval.Grant], `DELETE FROM grants
		WHERE id = $1 AND ($2 = '' OR channel = $2) AND ($3 = '' OR requester = $3) RETURNING body`, id, channel, user)
}
