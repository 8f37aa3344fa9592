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

// maxExportLine is far above the longest entry, and bounds what a file that is no export can cost.
const maxExportLine = 64 << 20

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
