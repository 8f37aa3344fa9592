package store

import "gateway/approval"

// SetTask names the request whose approval covers the rest of a turn.
func (tx *Tx) SetTask(turn int64, request string) error {
	return tx.exec(`UPDATE inbox SET task = $2 WHERE id = $1`, turn, request)
}

// Task returns what [Tx.SetTask] has set, or "".
func (r Reader) Task(turn int64) (string, error) {
	return value[string](r, `SELECT coalesce((SELECT task FROM inbox WHERE id = $1), '')`, turn)
}

// TasksUnderWay returns the requests whose approval covers a turn that has not finished, oldest first.
func (r Reader) TasksUnderWay() ([]approval.Request, error) {
	return r.requests(`id IN (SELECT task FROM inbox WHERE state <> 'done' AND task <> '') ORDER BY seq`)
}
