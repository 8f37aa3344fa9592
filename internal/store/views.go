package store

import (
	"iter"

	"gateway/approval"
)

// TasksUnderWay returns the requests whose approval covers a turn that has not finished, oldest first.
func (r Reader) TasksUnderWay() ([]approval.Request, error) {
	return all(r, document[approval.Request], `SELECT body FROM requests
		WHERE id IN (SELECT task FROM inbox WHERE state <> 'done' AND task <> '') ORDER BY seq`)
}

// SettledAround yields, newest first, the settled requests of a channel that may concern a user: their own and,
// if they are an approver, those that anyone was asked about. If before is a request's id, it starts below that one.
func (r Reader) SettledAround(channel, user string, approver bool, before string) iter.Seq2[approval.Request, error] {
	return each(r, document[approval.Request], `SELECT body FROM requests
		WHERE channel = $1 AND (requester = $2 OR $3 AND deadline > 0) AND state <> 'pending'
		AND seq < coalesce((SELECT seq FROM requests WHERE id = $4), 9223372036854775807) ORDER BY seq DESC`,
		channel, user, approver, before)
}

// StatusMessages returns the turns of a channel by the ids of their status messages.
func (r Reader) StatusMessages(channel string) (map[string]int64, error) {
	type status struct {
		id   string
		turn int64
	}
	rows, err := all(r, func(s *status) []any { return []any{&s.id, &s.turn} },
		`SELECT status_id, id FROM inbox WHERE channel = $1 AND status_id <> ''`, channel)
	turns := make(map[string]int64, len(rows))
	for _, row := range rows {
		turns[row.id] = row.turn
	}
	return turns, err
}
