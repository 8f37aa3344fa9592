package store

import (
	"slices"
)

const (
	// A search by date misses nothing if the clock was set back by no more than clockSlack entries.
	clockSlack = 1000
	// maxLooks bounds the entries that one search goes through, to find a page of rows.
	maxLooks = 2000
)

// AuditRow is all the entries of one request, oldest first, or else one entry. Its time and place are its last entry's.
type AuditRow []AuditEntry

// Last returns the row's newest entry.
func (r AuditRow) Last() AuditEntry { return r[len(r)-1] }

// rowKey is the request whose row e belongs to, or "" if it has a row to itself. A grant outlives its request.
func (e *AuditEntry) rowKey() string {
	if e.Kind == "granted" {
		return ""
	}
	return e.Request
}

// AuditSearch selects rows. Its zero fields match anything.
type AuditSearch struct {
	Period
	Words   string // each must be in the row, as a whole word in any case
	Request string
	Before  int64 // a Seq
	// Channel and Person together keep to the rows in which that person asked, decided or logged in.
	Channel, Person string
}

// AuditRows returns up to limit of the rows that match, newest first. If there may be more, older
// is the Before that finds them. A search by words or person needs [Store.IndexAudit] to have caught up.
func (r Reader) AuditRows(s AuditSearch, limit int) (rows []AuditRow, older int64, _ error) {
	first, last, err := r.auditSpan(s.Period, clockSlack)
	if err != nil {
		return nil, 0, err
	}
	if s.Before != 0 {
		last = min(last, s.Before-1)
	}
	known := map[int64]AuditRow{}
	for looks := 0; looks < maxLooks; {
		candidates, err := r.auditCandidates(s, first, last)
		if len(candidates) == 0 {
			return rows, 0, err
		}
		for _, seq := range candidates {
			if known[seq] == nil {
				if err := r.loadAuditRows(seq, known); err != nil {
					return nil, 0, err
				}
			}
			if row := known[seq]; row != nil && row.Last().Seq == seq && s.matches(row) {
				if len(rows) == limit {
					return rows, seq + 1, nil
				}
				rows = append(rows, row)
			}
			looks, last = looks+1, seq-1
		}
	}
	return rows, last + 1, nil
}

// auditCandidates returns the newest entries from first to last that may be the end of a row that matches.
func (r Reader) auditCandidates(s AuditSearch, first, last int64) ([]int64, error) {
	const most = 250
	words := searchWords(s.Words + " " + s.Person)
	switch {
	case words == "" && s.Words != "":
		return nil, nil // nothing but punctuation
	case s.Request != "" && s.Words == "":
		return all(r, cell[int64], `SELECT seq FROM audit WHERE request_id = $1 AND seq BETWEEN $2 AND $3
			ORDER BY seq DESC LIMIT $4`, s.Request, first, last, most)
	case words != "":
		return all(r, cell[int64], r.q.dialect().findWords, searchWords(words+" "+s.Request), first, last, most)
	}
	return all(r, cell[int64], `SELECT seq FROM audit WHERE seq BETWEEN $1 AND $2 ORDER BY seq DESC LIMIT $3`, first, last, most)
}

func (s AuditSearch) matches(row AuditRow) bool {
	since, until := s.millis()
	at := row.Last().At.UnixMilli()
	acted := func(e AuditEntry) bool { // stopping a request gives no right to read it
		return e.Channel == s.Channel && e.Actor == s.Person && e.Kind != "cancelled" && e.Kind != "stopped"
	}
	return since <= at && at < until && (s.Request == "" || s.Request == row.Last().Request) &&
		(s.Channel == "" || s.Person != "" && slices.ContainsFunc(row, acted))
}

// loadAuditRows files the row of an entry under the seq of each entry in it.
func (r Reader) loadAuditRows(seq int64, known map[int64]AuditRow) error {
	entries, err := all(r, (*AuditEntry).columns, selectAudit+` WHERE seq IN (SELECT CAST($1 AS BIGINT) UNION
		SELECT seq FROM audit WHERE request_id = (SELECT nullif(request_id, '') FROM audit WHERE seq = $1)) ORDER BY seq`, seq)
	var row AuditRow
	for _, e := range entries {
		if e.rowKey() == "" {
			known[e.Seq] = AuditRow{e}
			continue
		}
		if row.endsBefore(e) {
			row = nil
		}
		row = append(row, e)
		for _, member := range row {
			known[member.Seq] = row
		}
	}
	return err
}

// endsBefore reports whether e begins another request. Ids are short, and one is free again once its request is pruned.
func (r AuditRow) endsBefore(e AuditEntry) bool {
	has := func(kinds ...string) bool {
		return slices.ContainsFunc(r, func(earlier AuditEntry) bool { return slices.Contains(kinds, earlier.Kind) })
	}
	return e.Kind == "requested" ||
		(e.Kind == "started" || e.Kind == "denied") && has("started", "finished", "unknown", "denied", "timed_out", "cancelled")
}
