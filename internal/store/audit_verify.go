package store

import (
	"bytes"
	"fmt"
	"math"
)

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
