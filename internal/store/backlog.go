package store

// Backlog is how much work is stored and not yet done.
type Backlog struct {
	Queued   int `json:"queued"`
	Running  int `json:"running"`
	Pending  int `json:"pending_approvals"`
	Outgoing int `json:"outgoing"`
}

func (b *Backlog) columns() []any { return []any{&b.Queued, &b.Running, &b.Pending, &b.Outgoing} }

// Backlog counts the work in hand.
func (r Reader) Backlog() (Backlog, error) {
	return one(r, (*Backlog).columns, `SELECT
		(SELECT count(*) FROM inbox WHERE state <> 'done' AND state IN ('queued', 'ready')),
		(SELECT count(*) FROM inbox WHERE state <> 'done' AND state = 'running'),
		(SELECT count(*) FROM requests WHERE state = 'pending'),
		(SELECT count(*) FROM outbox)`)
}
