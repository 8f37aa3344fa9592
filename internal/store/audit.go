package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"
)

// AuditGrew is the topic of new audit entries. It has no keys.
const AuditGrew Topic = "audit"

// AuditEntry is one link of the audit chain.
type AuditEntry struct {
	Seq     int64           `json:"seq"`
	At      time.Time       `json:"at"`
	Kind    string          `json:"kind"`
	Channel string          `json:"channel"`
	Actor   string          `json:"actor"`
	Request string          `json:"request_id"`
	Detail  json.RawMessage `json:"detail"`
	Hash    string          `json:"hash"`
	// Question is what the person asked. The chain holds only its [QuestionDigest], in
	// Detail as question_sha256, so that the text can go when its conversation does.
	Question string `json:"question,omitempty"`
}

// QuestionDigest returns the hex SHA-256 of a question, or "" if there is none.
func QuestionDigest(question string) string {
	if question == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(storable(question)))
	return hex.EncodeToString(sum[:])
}

const (
	auditColumns = `seq, at, kind, channel, actor, request_id, detail, hash`
	selectAudit  = `SELECT ` + auditColumns + `, coalesce(question, '') FROM audit LEFT JOIN audit_questions ON entry = seq`
)

func (e *AuditEntry) columns() []any {
	return []any{&e.Seq, fromMillis{&e.At}, &e.Kind, &e.Channel, &e.Actor, &e.Request, (*[]byte)(&e.Detail), &e.Hash, &e.Question}
}

// digest chains e to the entry before it. Each field is preceded by its length and a colon.
func (e *AuditEntry) digest(previous string) string {
	buf := make([]byte, 0, 1024)
	for _, field := range []string{previous, strconv.FormatInt(e.Seq, 10), strconv.FormatInt(e.At.UnixMilli(), 10),
		e.Kind, e.Channel, e.Actor, e.Request, string(e.Detail)} {
		buf = append(append(strconv.AppendInt(buf, int64(len(field)), 10), ':'), field...)
	}
	sum := sha256.Sum256(buf)
	return hex.EncodeToString(sum[:])
}

// AuditEnds are the last entry that was pruned, and the newest.
type AuditEnds struct {
	PrunedSeq  int64  `json:"pruned_seq"`
	PrunedHash string `json:"pruned_hash"`
	HeadSeq    int64  `json:"head_seq"`
	HeadHash   string `json:"head_hash"`
}

const selectAuditEnds = `SELECT pruned_seq, pruned_hash, head_seq, head_hash FROM audit_ends`

func (a *AuditEnds) columns() []any {
	return []any{&a.PrunedSeq, &a.PrunedHash, &a.HeadSeq, &a.HeadHash}
}

// AuditEnds returns where the chain begins and ends.
func (r Reader) AuditEnds() (AuditEnds, error) { return one(r, (*AuditEnds).columns, selectAuditEnds) }

// Audit has e appended to the chain when the transaction ends, with detail as its JSON.
func (tx *Tx) Audit(e AuditEntry, detail any) (err error) {
	if e.Detail, err = json.Marshal(detail); err != nil {
		return err
	}
	// The digest must be of what will be read back.
	e.Kind, e.Channel, e.Actor, e.Request = storable(e.Kind), storable(e.Channel), storable(e.Actor), storable(e.Request)
	e.Detail = json.RawMessage(storable(string(e.Detail)))
	tx.audited = append(tx.audited, e)
	tx.signal(AuditGrew, "")
	return tx.check()
}

// insertAudit runs at the end of a transaction. Every writer needs the chain's lock,
// so none may hold it while it waits for a conversation or a request.
func (tx *Tx) insertAudit() error {
	if len(tx.audited) == 0 {
		return nil
	}
	ends, err := one(tx.Reader, (*AuditEnds).columns, selectAuditEnds+tx.forUpdate)
	if err != nil {
		return err
	}
	seq, hash := ends.HeadSeq, ends.HeadHash
	for _, e := range tx.audited {
		e.Seq, e.At = seq+1, time.Now()
		seq, hash = e.Seq, e.digest(hash)
		err := tx.exec(`INSERT INTO audit (`+auditColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
			seq, e.At.UnixMilli(), e.Kind, e.Channel, e.Actor, e.Request, string(e.Detail), hash)
		if err == nil && e.Question != "" {
			err = tx.exec(`INSERT INTO audit_questions (entry, kept_at, question) VALUES ($1, $2, $3)`, seq, e.At.UnixMilli(), e.Question)
		}
		if err != nil {
			return err
		}
	}
	return tx.exec(`UPDATE audit_ends SET head_seq = $1, head_hash = $2`, seq, hash)
}

// Period is a span of time that includes Since and not Until. An end that is zero is open.
type Period struct{ Since, Until time.Time }

// millis returns both ends as the store writes times.
func (p Period) millis() (since, until int64) {
	if p.Until.IsZero() {
		return p.Since.UnixMilli(), math.MaxInt64
	}
	return p.Since.UnixMilli(), p.Until.UnixMilli()
}

// AuditFilter selects entries. Its zero fields match anything.
type AuditFilter struct {
	Kind, Channel, Actor, Request string
	Period
	Before int64 // a Seq
}

// AuditList returns up to limit of the entries that match, newest first.
func (r Reader) AuditList(f AuditFilter, limit int) ([]AuditEntry, error) {
	query, args := selectAudit+` WHERE TRUE`, []any{limit}
	and := func(wanted bool, test string, arg any) {
		if wanted {
			args = append(args, arg)
			query += fmt.Sprintf(" AND %s $%d", test, len(args))
		}
	}
	and(f.Kind != "", "kind =", f.Kind)
	and(f.Channel != "", "channel =", f.Channel)
	and(f.Actor != "", "actor =", f.Actor)
	and(f.Request != "", "request_id =", f.Request)
	// Adding 0 stops the planner from using the index on at, after which it would have to sort every row.
	and(!f.Since.IsZero(), "at + 0 >=", f.Since.UnixMilli())
	and(!f.Until.IsZero(), "at + 0 <", f.Until.UnixMilli())
	and(f.Before != 0, "seq <", f.Before)
	return all(r, (*AuditEntry).columns, query+` ORDER BY seq DESC LIMIT $1`, args...)
}

// PruneAudit removes the oldest entries, up to the first that was made at or
// after the given time, and returns how many. What remains still verifies.
func (tx *Tx) PruneAudit(before time.Time) (int64, error) {
	if err := tx.serialise(wordsLock); err != nil {
		return 0, err
	}
	ends, err := one(tx.Reader, (*AuditEnds).columns, selectAuditEnds+tx.forUpdate)
	if err != nil {
		return 0, err
	}
	last, err := value[int64](tx.Reader, `SELECT coalesce((SELECT seq - 1 FROM audit WHERE at + 0 >= $1 ORDER BY seq LIMIT 1), $2)`,
		before.UnixMilli(), ends.HeadSeq)
	if err != nil || last <= ends.PrunedSeq {
		return 0, err
	}
	for _, statement := range []string{
		`UPDATE audit_ends SET pruned_seq = $1, pruned_hash = (SELECT hash FROM audit WHERE seq = $1)`,
		`DELETE FROM audit_questions WHERE entry <= $1`,
		`DELETE FROM audit_words WHERE rowid <= $1`,
	} {
		if err := tx.exec(statement, last); err != nil {
			return 0, err
		}
	}
	return tx.change(`DELETE FROM audit WHERE seq <= $1`, last)
}
