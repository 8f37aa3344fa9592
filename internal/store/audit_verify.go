package store

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// AuditPage is the most entries that are read, or indexed, at once.
const AuditPage = 500

// maxExportLine is far above the longest entry, and bounds what a file that is no export can cost.
const maxExportLine = 64 << 20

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

// ExportedEntry is an entry that can be checked by itself. As JSON, it is a line of an export.
type ExportedEntry struct {
	AuditEntry
	// Previous is the hash of the entry before. Entry 1 has none, and 0.1.0 exported none.
	Previous string `json:"previous_hash,omitempty"`
}

// ExportAudit streams the chain from the first entry of a period to its last. If a clock
// was set back, some between them are of another time; without those, it would not verify.
func (r Reader) ExportAudit(p Period) iter.Seq2[ExportedEntry, error] {
	return func(yield func(ExportedEntry, error) bool) {
		first, last, err := r.auditSpan(p, math.MaxInt64)
		var previous string
		if err == nil {
			previous, err = value[string](r, `SELECT coalesce((SELECT hash FROM audit WHERE seq = $1), pruned_hash) FROM audit_ends`, first-1)
		}
		if err != nil {
			yield(ExportedEntry{}, err)
			return
		}
		for e, err := range r.auditBetween(first, last) {
			if !yield(ExportedEntry{e, previous}, err) {
				return
			}
			previous = e.Hash
		}
	}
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
	span, err := one(r, func(s *[2]int64) []any { return []any{&s[0], &s[1]} }, query, args...)
	return span[0], span[1], err
}

// BrokenChainError names the first audit entry that does not hold.
type BrokenChainError struct {
	Seq     int64
	Problem string
}

func (e *BrokenChainError) Error() string { return fmt.Sprintf("audit entry %d %s", e.Seq, e.Problem) }

// follows returns nil if e is the link that comes after the given one.
func (e *AuditEntry) follows(seq int64, hash string) error {
	switch {
	case e.Seq > seq+1:
		return &BrokenChainError{seq + 1, "is missing"}
	case e.Seq <= seq:
		return &BrokenChainError{e.Seq, "is repeated or out of place"}
	case e.Hash != e.digest(hash):
		return &BrokenChainError{e.Seq, "was edited or moved"}
	// No value in the detail can pose as this, since its quotes would be escaped.
	case e.Question != "" && !bytes.Contains(e.Detail, []byte(`"question_sha256":"`+QuestionDigest(e.Question)+`"`)):
		return &BrokenChainError{e.Seq, "has a question that was edited"}
	}
	return nil
}

// VerifyAudit recomputes the chain as it stood when called, and returns its
// ends. A chain that does not hold gives a [*BrokenChainError].
func (r Reader) VerifyAudit() (AuditEnds, error) {
	ends, err := r.AuditEnds()
	if err != nil {
		return ends, err
	}
	seq, hash := ends.PrunedSeq, ends.PrunedHash
	for e, err := range r.auditBetween(1, math.MaxInt64) {
		if err == nil {
			err = e.follows(seq, hash)
		}
		if err != nil {
			return ends, err
		}
		if e.Seq == ends.HeadSeq && e.Hash != ends.HeadHash {
			return ends, &BrokenChainError{e.Seq, "is not the recorded head"}
		}
		seq, hash = e.Seq, e.Hash
	}
	if seq < ends.HeadSeq {
		return ends, &BrokenChainError{seq + 1, "is missing"}
	}
	return ends, nil
}

// VerifyExport recomputes the chain in lines of [ExportedEntry], and returns the entry before those that
// it has checked, and the last. A chain that does not hold gives a [*BrokenChainError].
//
// Where the first line does not say what came before it, the check can only begin after it. Its seq is then unchecked.
func VerifyExport(file io.Reader) (ends AuditEnds, unchecked int64, _ error) {
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxExportLine)
	number := 0
	for lines.Scan() {
		number++
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		e, err := readExported(line)
		switch {
		case err != nil:
		case ends.HeadSeq == 0 && e.Seq > 1 && e.Previous == "":
			ends.PrunedSeq, ends.PrunedHash, unchecked = e.Seq, e.Hash, e.Seq
		case ends.HeadSeq == 0:
			ends.PrunedSeq, ends.PrunedHash = e.Seq-1, e.Previous
			err = e.follows(e.Seq-1, e.Previous)
		default:
			if err = e.follows(ends.HeadSeq, ends.HeadHash); err == nil && e.Previous != "" && e.Previous != ends.HeadHash {
				err = &BrokenChainError{e.Seq, "was edited or moved"}
			}
		}
		if err != nil {
			return ends, unchecked, fmt.Errorf("line %d: %w", number, err)
		}
		ends.HeadSeq, ends.HeadHash = e.Seq, e.Hash
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return ends, unchecked, fmt.Errorf("line %d: %w", number+1, errNoEntry)
	case err == nil && ends.HeadSeq == unchecked:
		return ends, unchecked, errors.New("it has no entry that can be checked")
	default:
		return ends, unchecked, err
	}
}

var errNoEntry = errors.New("this is not a whole audit entry; only what `gateway audit export --format jsonl` wrote can be checked")

// readExported takes a line only as the export writes it. With a key added or
// repeated, another program could show something that the hash does not cover.
func readExported(line []byte) (e ExportedEntry, _ error) {
	if json.Unmarshal(line, &e) != nil || e.Seq < 1 {
		return e, errNoEntry
	}
	e.At = e.At.Truncate(time.Millisecond)
	if written, err := json.Marshal(&e); err != nil || !bytes.Equal(written, line) {
		return e, &BrokenChainError{e.Seq, "was edited, or written anew by another program"}
	}
	return e, nil
}
