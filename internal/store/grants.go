package store

import (
	"encoding/json"
	"time"
)

// Grant lets one person repeat one command without asking, for a time.
type Grant struct {
	ID       string    `json:"id"`
	Channel  string    `json:"channel"`
	Agent    string    `json:"agent"`
	User     string    `json:"user"`
	Tool     string    `json:"tool"`
	Command  string    `json:"command"`
	Dir      string    `json:"dir"`
	Fence    string    `json:"fence"` // as [Action.Fence]
	Approver Decider   `json:"approver"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires"`
}

func (g *Grant) columns() []any { return []any{fromJSON{g}} }

// AddGrant stores g under a new ID, and drops the grants that have run out.
func (tx *Tx) AddGrant(g *Grant) error {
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
func (r Reader) Grants(channel, user string, now time.Time) ([]Grant, error) {
	return all[Grant](r, `SELECT body FROM grants WHERE ($1 = '' OR channel = $1) AND ($2 = '' OR requester = $2) AND expires_at > $3 ORDER BY expires_at`,
		channel, user, now.UnixMilli())
}

// RemoveGrant ends a grant and returns it. An empty channel or user stands for any.
func (tx *Tx) RemoveGrant(id, channel, user string) (Grant, error) {
	return one[Grant](tx.Reader, `DELETE FROM grants WHERE id = $1 AND ($2 = '' OR channel = $2) AND ($3 = '' OR requester = $3) RETURNING body`, id, channel, user)
}
