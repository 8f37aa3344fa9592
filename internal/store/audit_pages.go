package store

import "iter"

// AuditPage is the most entries that are read, or indexed, at once.
const AuditPage = 500

// auditBetween streams the entries from first to last. It reads in pages, so that a slow consumer holds no connection.
func (r Reader) auditBetween(first, last int64) iter.Seq2[AuditEntry, error] {
	return func(yield func(AuditEntry, error) bool) {
		for next := first; ; {
			page, err := r.auditPage(next, last)
			if err != nil {
				yield(AuditEntry{}, err)
			}
			if len(page) == 0 {
				return
			}
			for _, e := range page {
				if !yield(e, nil) {
					return
				}
			}
			next = page[len(page)-1].Seq + 1
		}
	}
}

// auditPage returns the next entries from first to last: as many as are quick to handle, however long they are.
func (r Reader) auditPage(first, last int64) (page []AuditEntry, _ error) {
	room := 4 << 20
	for e, err := range each(r, (*AuditEntry).columns, selectAudit+` WHERE seq BETWEEN $1 AND $2 ORDER BY seq LIMIT $3`,
		first, last, AuditPage) {
		if err != nil {
			return nil, err
		}
		page = append(page, e)
		if room -= len(e.Detail); room < 0 {
			break
		}
	}
	return page, nil
}

// auditSpan returns the first and the last entry of a period, or zeros. Since times need
// not rise with seq, it takes them from among the given number of entries at each end.
func (r Reader) auditSpan(p Period, among int64) (first, last int64, _ error) {
	const within = `SELECT seq FROM audit WHERE at >= $1 AND at < $2 ORDER BY at`
	since, until := p.millis()
	query, args := `SELECT (SELECT coalesce(min(seq), 0) FROM (`+within+` LIMIT $3) earliest),
		(SELECT coalesce(max(seq), 0) FROM (`+within+` DESC LIMIT $3) latest)`, []any{since, until, among}
	if p == (Period{}) {
		query, args = `SELECT coalesce((SELECT min(seq) FROM audit), 0), coalesce((SELECT max(seq) FROM audit), 0)`, nil
	}
	span, err := one(r, pair[int64], query, args...)
	return span[0], span[1], err
}
